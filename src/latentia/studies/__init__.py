"""Experiments that compare models."""
