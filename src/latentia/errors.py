"""The error for failures that a user can mend."""


class LatentiaError(Exception):
    """An expected failure. Its message names the file, the cause and the mend."""
