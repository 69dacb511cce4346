"""Scores of reconstructions, edits and samples. `register` adds one."""

from latentia.metrics.registry import register

__all__ = ["register"]
