"""Scores of reconstructions, edits and samples."""
