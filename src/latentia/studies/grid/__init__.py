"""Variants of a run, trained and scored over seeds."""
