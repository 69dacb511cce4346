"""What the command line and Python both default to. It imports nothing, so `--help` is quick."""

DEFAULT_MODEL = "faces64"
