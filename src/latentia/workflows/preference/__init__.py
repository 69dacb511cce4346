"""Blind comparisons of two folders of results."""
