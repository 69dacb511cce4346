"""Variants against a baseline over seeds, for a study and for any other runs."""
