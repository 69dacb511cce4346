"""Defaults that the command line and Python share."""

DEFAULT_MODEL = "faces64"
