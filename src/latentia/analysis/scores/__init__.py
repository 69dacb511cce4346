"""Scores of images: pair by pair, and set against set."""
