"""A table of codes, one to a row, as spreadsheets, pandas and NumPy save it."""

import csv
import math
import re
from array import array
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from latentia.core.errors import LatentiaError
from latentia.io.tables.cells import (
    BLANKS,
    SEPARATORS,
    CsvReader,
    Rows,
    declared_encoding,
    is_formula_error,
    parse_number,
)

_NOT_CODES = re.compile(r"file(_?name)?|name|image|id|index|label|class|target|unnamed: 0", re.I)
_SUMMARY = re.compile(r"(total|sum|mean|average):?", re.I)


def _is_value(cell: str) -> bool:
    """A failed formula counts, lest its row be taken for a header or its column for names."""
    return parse_number(cell) is not None or is_formula_error(cell)


def _numeric(row: Sequence[str]) -> int:
    return sum(map(_is_value, row))


def read_code_table(path: Path, note: Callable[[str], None]) -> Tensor:
    """The numeric columns, without any that number or label the rows."""
    try:
        # Words are left out, so those in another encoding do no harm.
        with path.open(encoding=declared_encoding(path), errors="replace") as text:
            reader = CsvReader(text, _fitness, SEPARATORS + " ", head=30)
            first, names = _layout(reader.head)
            body = [row for row in reader.head[first:] if any(row)]
            columns = list(zip_longest(*body, fillvalue=""))[: len(body[0])]
            numeric = [index for index, cells in enumerate(columns) if _numeric(cells)]
            comma = any("," in cell and _is_value(cell) for row in body for cell in row)
            lines = enumerate(reader.rows(first), first + 1)
            table = _values(lines, numeric, len(columns), "." if comma else ",", path, note)
    except (ValueError, csv.Error) as error:
        raise LatentiaError(
            f"{path} is not a table of numbers ({error}). Give each code one row of equal length."
        ) from error
    named = dict(enumerate(names))
    kept = [n for n, x in enumerate(numeric) if not _is_bookkeeping(table[:, n], named.get(x))]
    filled = {index for index, cells in enumerate(columns) if any(cells)}
    if left := sorted(filled - {numeric[place] for place in kept}):
        listed = ", ".join(named.get(index) or f"column {index + 1}" for index in left[:8])
        note(f"In {path}, these name or number the rows, and are left out: {listed}.")
    # In place, so that the table is never in memory twice.
    places = np.array(kept, int)
    for row in table:
        row[: len(kept)] = row[places]
    return torch.from_numpy(table[:, : len(kept)])


def _values(
    lines: Iterable[tuple[int, list[str]]],
    numeric: Sequence[int],
    width: int,
    stray: str,
    path: Path,
    note: Callable[[str], None],
) -> NDArray[np.float64]:
    """The `numeric` columns of numbered rows. `stray` is the mark that is not their decimal one."""
    values, empty, words = array("d"), 0, set(range(width)) - set(numeric)
    for line, row in lines:
        place = f"Line {line} of {path}"
        if not row:
            continue
        if any(row[width:]):
            raise ValueError(f"line {line} has {len(row)} cells, and the first code {width}")
        row += [""] * (width - len(row))
        if any(_SUMMARY.fullmatch(row[n]) for n in words):
            raise LatentiaError(f"{place} is a row of totals or means. Take it out.")
        numbers = _numbers([row[n] for n in numeric] if words else row[:width], stray, place)
        if all(map(math.isnan, numbers)):
            empty += 1
        else:
            values.fromlist(numbers)
    if empty:
        note(f"In {path}, rows that are empty or all NaN are left out: {empty}.")
    return np.frombuffer(values).reshape(-1, len(numeric))


def _numbers(cells: Sequence[str], stray: str, place: str) -> list[float]:
    """One row's values, with NaN for a blank."""
    if stray not in "".join(cells):
        # Plain numbers, as nearly all are, are read several times faster this way.
        with suppress(ValueError):
            return list(map(float, cells))
    numbers = []
    for cell in cells:
        number = math.nan if cell.casefold() in BLANKS else parse_number(cell)
        if number is None:
            raise LatentiaError(
                f"{place} has {cell[:40]!r}, which is not a number. Correct it, or drop the row."
            )
        if stray in cell:
            raise LatentiaError(
                f"{place} has {cell}, though other numbers have another decimal mark. "
                "Save the table with one, and no mark for thousands."
            )
        numbers.append(number)
    return numbers


def _fitness(head: Rows) -> tuple[bool, int]:
    """The right separator gives most numbers."""
    rows = [row for row in head if any(row)][-5:]
    # Cutting at decimal commas leaves pieces such as "5;-0".
    torn = any(re.fullmatch(r"[\d.eE+−-]+[;|\s]+[\d.eE+−-]+", x) for row in rows for x in row)
    return not torn, sum(map(_numeric, rows))


def _layout(rows: Rows) -> tuple[int, list[str]]:
    """The first line of codes, and the header if there is one."""
    counts = [_numeric(row) for row in rows]
    if not any(counts):
        raise ValueError("its first lines hold none")
    usual = max(set(counts) - {0}, key=lambda count: (counts.count(count), count))
    first = next(line for line, count in enumerate(counts) if 2 * count > usual)
    numbers = [parse_number(cell) for cell in rows[first] if _is_value(cell)]
    # pandas and spreadsheets head unnamed columns with their numbers.
    counting = numbers in (list(range(len(numbers))), list(range(1, len(numbers) + 1)))
    if counting and all(cell.isdecimal() or not _is_value(cell) for cell in rows[first]):
        header = rows[first]
        return next((n for n in range(first + 1, len(rows)) if counts[n]), first), header
    above = [row for row in rows[:first] if any(row)]
    return first, above[-1] if above and len(above[-1]) == len(rows[first]) else []


def _is_bookkeeping(values: NDArray[np.float64], name: str | None) -> bool:
    """Whether a column counts or labels the rows."""
    if name and _NOT_CODES.fullmatch(name):
        return True
    whole = bool((values == values.round()).all())
    return whole and len(values) > 1 and (name == "" or bool((np.diff(values) > 0).all()))
