"""Latentia's own file formats."""
