"""Codecs and decoders."""
