"""From a table's bytes to its cells, and from a cell to its number: for labels, votes and codes."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

SEPARATORS = "\t;|,"
BLANKS = {"", "-", "?", "na", "n/a", "#n/a", "<na>", "nan", "none", "null"}
_NUMBER = re.compile(r"([-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?))\s*(%?)")
_FORMULA_ERROR = re.compile(r"#[\w/]+[!?]|err:\d+", re.IGNORECASE)


def declared_encoding(path: Path) -> str:
    """UTF-8, unless the file says that it is UTF-16. No other encoding can be told for sure."""
    with path.open("rb") as file:
        return "utf-16" if file.read(2) in (codecs.BOM_LE, codecs.BOM_BE) else "utf-8-sig"


def split_rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """The cells of each row. A space as `separator` stands for any run of white space."""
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
