"""From a table's bytes to its cells, and from a cell to its number: for labels, votes and codes."""

import codecs
import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

Rows = list[list[str]]
# How well some lines, cut into cells, look like the table that is wanted.
Fitness = Callable[[Rows], tuple[int, ...]]
SEPARATORS = "\t;|,"
BLANKS = {"", "-", "?", "na", "n/a", "#n/a", "<na>", "nan", "none", "null"}
_NUMBER = re.compile(r"([-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?))\s*(%?)")
_FORMULA_ERROR = re.compile(r"#[\w/]+[!?]|err:\d+", re.IGNORECASE)


class CsvReader:
    """A text's cells, cut at whichever separator suits its first `head` lines.

    Of `separators` that fit equally well the first is taken. A space stands for any white space.
    """

    def __init__(
        self, text: Iterator[str], fitness: Fitness, separators: Iterable[str], head: int
    ) -> None:
        self._lines, self._rest = list(islice(text, head)), text
        readings = {}
        for separator in separators:
            # The wrong separator can leave a cell longer than `csv` allows.
            with suppress(csv.Error):
                # Line by line, since a quotation mark in a title may never close.
                readings[separator] = [next(_split([line], separator)) for line in self._lines]

        if not readings:
            raise csv.Error("a cell is too long")
        self.separator = max(readings, key=lambda separator: fitness(readings[separator]))
        self.head = readings[self.separator]

    def rows(self, start: int = 0) -> Iterator[list[str]]:
        """Every row from this one of the `head` on. They are read as they are needed, and once."""
        return _split(chain(self._lines[start:], self._rest), self.separator)


def declared_encoding(path: Path) -> str:
    """UTF-8, unless the file says that it is UTF-16. No other encoding can be told for sure."""
    with path.open("rb") as file:
        return "utf-16" if file.read(2) in (codecs.BOM_LE, codecs.BOM_BE) else "utf-8-sig"


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        return (line.split() for line in lines)
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return (list(map(str.strip, row)) for row in rows)


def parse_number(cell: str) -> float | None:
    """A number as spreadsheets write it: also with a typographic minus, a decimal comma or a %."""
    match = _NUMBER.fullmatch(cell.casefold().replace("−", "-").replace(",", ".").removeprefix("'"))
    return float(match[1]) / (100 if match[2] else 1) if match else None


def is_formula_error(cell: str) -> bool:
    """What a spreadsheet writes in place of a number, such as #DIV/0!."""
    return _FORMULA_ERROR.fullmatch(cell) is not None
