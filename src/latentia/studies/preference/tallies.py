"""Each image's votes, from a study's file or from a table of counts."""

from collections import Counter
from pathlib import Path

from latentia.core.errors import LatentiaError
from latentia.io.store.votes import Votes, is_votes_file
from latentia.io.tables.table import read_table
from latentia.studies.preference.report import Tally


def read_tallies(path: Path) -> tuple[dict[str, Tally], list[str], str | None, int | None]:
    """The tallies, the two sides' names, and any question and number of voters."""
    if is_votes_file(path):
        study = Votes(path)
        votes = study.all()
        n = Counter((image, choice) for _, image, choice in votes)
        tallies = {x: (n[x, "first"], n[x, "second"], n[x, "same"]) for x, _ in n}
        names, question, voters = study.names, study.question, len({x for x, _, _ in votes})
    else:
        (names, tallies), question, voters = _read_counts(path), None, None
    if not tallies:
        raise LatentiaError(f"{path} holds no votes yet.")
    return tallies, names, question, voters


def _read_counts(path: Path) -> tuple[list[str], dict[str, Tally]]:
    line, header, rows = read_table(path, "same")
    named = [column for column, cell in enumerate(header) if cell or not column]
    if len(named) != 4 or header[named[-1]].casefold() != "same":
        raise LatentiaError(f"{path} needs four columns in this order: image, two methods, same.")
    tallies: dict[str, Tally] = {}
    for number, row in enumerate(rows, line + 1):
        if not any(row):
            continue
        name, *counts = ((row + [""] * len(header))[n] for n in named)
        counts = [count.removesuffix(".0") for count in counts]
        if not all(count.isdecimal() and len(count) < 10 for count in counts):
            raise LatentiaError(f"Line {number} of {path} needs three whole numbers of votes.")
        if name in tallies or name.casefold() in ("", "total", "sum", "all"):
            raise LatentiaError(
                f"Line {number} of {path} names no new image. Give each one row, and no total."
            )
        tallies[name] = int(counts[0]), int(counts[1]), int(counts[2])
    return [header[column] for column in named[1:3]], tallies
