"""Scoring a model on images, or one set of images against another."""
