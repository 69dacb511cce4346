"""The errors for failures that a user can mend."""


class LatentiaError(Exception):
    """An expected failure. Its message names the file, the cause and the mend."""


class Unavailable(LatentiaError):
    """A package or a network's weights are absent, and cannot be downloaded."""


class UnknownFamily(LatentiaError):
    """No family of models is registered under a name."""


class CannotEdit(LatentiaError):
    """A face would not look right after this edit. The message says why, as "its mouth is…"."""
