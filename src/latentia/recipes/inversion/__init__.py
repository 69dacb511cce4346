"""Encoders for a frozen generator."""
