"""Preference studies."""

from latentia.studies.preference.poll import Poll, Side

__all__ = ["Poll", "Side"]
