"""Preference studies: a `Poll` takes the votes, and `votes` counts them."""

from os import PathLike
from pathlib import Path

from latentia.studies.preference.poll import Poll, Side
from latentia.studies.preference.report import VotesReport, report_votes
from latentia.studies.preference.tallies import read_tallies

__all__ = ["Poll", "Side", "votes"]


def votes(file: str | PathLike[str] = "votes.sqlite") -> VotesReport:
    """Which side won, from a study's votes or a table of counts: image, two methods, same."""
    return report_votes(*read_tallies(Path(file)))
