"""Latentia's own files, and importers for foreign ones."""
