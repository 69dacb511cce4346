"""The outcome of a preference study, from its votes or from a table of counts."""

from collections import Counter
from pathlib import Path
from typing import Any

from latentia.core.errors import LatentiaError
from latentia.io.store.votes import Votes, is_votes_file
from latentia.io.tables.table import read_table
from latentia.studies.preference.tests import Tally, preferences


def study_results(path: Path) -> dict[str, Any]:
    if is_votes_file(path):
        study = Votes(path)
        votes = study.all()
        counts: Counter[tuple[str, str]] = Counter((image, choice) for _, image, choice in votes)
        tallies = {x: Tally(*(counts[x, choice] for choice in Tally._fields)) for x, _ in counts}
        voters = len({voter for voter, _, _ in votes})
        facts = {"names": study.names, "question": study.question, "voters": voters}
    else:
        names, tallies = _read_counts(path)
        facts = {"names": names, "question": None, "voters": None}
    if not tallies:
        raise LatentiaError(f"{path} holds no votes yet.")
    return facts | preferences(tallies)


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
        tallies[name] = Tally(*map(int, counts))
    return [header[column] for column in named[1:3]], tallies


def summary(results: dict[str, Any]) -> list[str]:
    first, second = results["names"]
    votes, majorities = results["votes"], results["majorities"]
    lines = [f"{results['question']} Voters: {results['voters']}."] if results["question"] else []
    lines += [f"First: {first}", f"Second: {second}", ""]
    rows = [["Image", "First", "Second", "Same", "Second's share", "p", "p (Holm)"]]
    named = [*results["images"].items(), ("All votes", votes), ("Images won", majorities)]
    for name, found in named:
        share = f"{found['shares'][1]:.2%}" if found["shares"] else "-"
        tests = (f"{found[key]:.3g}" if key in found else "" for key in ("p", "p_holm"))
        rows.append([name, *(str(found[key]) for key in Tally._fields), share, *tests])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        padded = (cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True))
        lines.append("  ".join((name.ljust(widths[0]), *padded)).rstrip())
    if votes["shares"]:
        low, high = votes["interval"]
        lines += [
            "",
            f"Without 'same', {first} has {votes['shares'][0]:.2%} of the votes, and {second} "
            f"{votes['shares'][1]:.2%} (95% interval {low:.1%} to {high:.1%}).",
        ]
    return lines
