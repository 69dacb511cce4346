"""Defaults and choices that `--help` shows, apart from the configs, which are slow to import."""

from typing import Literal

DEFAULT_MODEL = "faces256"

PriorKind = Literal["gaussian", "kmeans", "mixture", "flow", "standard"]
