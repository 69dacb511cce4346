"""A table of codes, one to a row, as spreadsheets, pandas and NumPy save it."""

import csv
import re
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from charset_normalizer import from_bytes
from numpy.typing import NDArray
from torch import Tensor

from latentia.errors import LatentiaError

_HEAD_LINES, _HEAD_BYTES, _CHUNK_VALUES = 30, 1 << 16, 1 << 21
_NOT_CODES = re.compile(r"file(_?name)?|name|image|id|index|label|class|target|unnamed: 0", re.I)
_SUMMARY = r"(?i)\s*(total|sum|mean|average):?\s*"


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def _numeric(row: Sequence[str]) -> int:
    return sum(_number(cell) is not None for cell in row)


def read_code_table(path: Path, note: Callable[[str], None]) -> Tensor:
    """The numeric columns, without any that number or label the rows."""
    with path.open("rb") as file:
        start = file.read(_HEAD_BYTES)
    # Numbers read the same in every encoding of one family, so only the family matters.
    match = from_bytes(start, cp_isolation=["utf_8", "utf_16", "latin_1"], threshold=1).best()
    encoding = "utf-8-sig" if match is None or match.encoding == "utf_8" else match.encoding
    try:
        with path.open(encoding=encoding, errors="replace") as text:
            head = list(islice(text, _HEAD_LINES))
        separator, rows = _split(head)
        first, names = _layout(rows)
        body = [cell for row in rows[first:] for cell in row if _number(cell) is not None]
        columns = list(zip(*(row for row in rows[first:] if any(row)), strict=False))
        numeric = [index for index, cells in enumerate(columns) if _numeric(cells)]
        with pd.read_csv(
            path,
            sep=r"\s+" if separator == " " else separator,
            decimal="," if any("," in cell for cell in body) else ".",
            header=None,
            skiprows=first,
            skipinitialspace=True,
            encoding=encoding,
            encoding_errors="replace",
            dtype={n: "float64" if n in numeric else "str" for n in range(len(columns))},
            chunksize=max(1, _CHUNK_VALUES // len(columns)),
        ) as chunks:
            parts, empty, places = [], 0, set(numeric)
            for chunk in chunks:
                parts.append(chunk[numeric].dropna(how="all").to_numpy(float))
                if any(chunk[n].str.fullmatch(_SUMMARY).any() for n in chunk if n not in places):
                    raise LatentiaError(f"{path} has a row of totals or means. Take it out.")
                empty += len(chunk) - len(parts[-1])
    except (ValueError, csv.Error) as error:
        cause = str(error).strip().removeprefix("Error tokenizing data. C error: ")
        raise LatentiaError(
            f"{path} is not a table of numbers ({cause}). Give each code one row of equal length."
        ) from error
    if empty:
        note(f"In {path}, rows that are empty or all NaN are left out: {empty}.")
    named = dict(enumerate(names))
    kept = [
        place
        for place, index in enumerate(numeric)
        if not _is_bookkeeping(np.concatenate([x[:, place] for x in parts]), named.get(index))
    ]
    filled = {index for index, cells in enumerate(columns) if any(cells)}
    if left := sorted(filled - {numeric[place] for place in kept}):
        listed = ", ".join(named.get(index) or f"column {index + 1}" for index in left[:8])
        note(f"In {path}, these name or number the rows, and are left out: {listed}.")
    # One part at a time, so that the table is never in memory twice.
    codes, end = np.empty((sum(map(len, parts)), len(kept))), sum(map(len, parts))
    while parts:
        part = parts.pop()
        codes[end - len(part) : end], end = part[:, kept], end - len(part)
    return torch.from_numpy(codes)


def _split(lines: list[str]) -> tuple[str, list[list[str]]]:
    """The separator under which the lines hold most numbers."""
    readings = {
        separator: [
            [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]
            for line in lines
        ]
        for separator in "\t;|,"
    } | {" ": [line.split() for line in lines]}

    def fitness(separator: str) -> tuple[bool, int]:
        rows = [row for row in readings[separator] if any(row)][-5:]
        # Cutting at decimal commas leaves pieces such as "5;-0".
        torn = any(re.fullmatch(r"[\d.eE+-]+[;|\s]+[\d.eE+-]+", x) for row in rows for x in row)
        return not torn, sum(map(_numeric, rows))

    separator = max(readings, key=fitness)
    return separator, readings[separator]


def _layout(rows: list[list[str]]) -> tuple[int, list[str]]:
    """The first line of codes, and the header if there is one."""
    counts = [_numeric(row) for row in rows]
    if not any(counts):
        raise ValueError("its first lines hold none")
    usual = max(set(counts) - {0}, key=lambda count: (counts.count(count), count))
    first = next(line for line, count in enumerate(counts) if 2 * count > usual)
    numbers = [_number(cell) for cell in rows[first] if _number(cell) is not None]
    # pandas and spreadsheets head unnamed columns with their numbers.
    counting = numbers in (list(range(len(numbers))), list(range(1, len(numbers) + 1)))
    if counting and all(cell.isdecimal() or _number(cell) is None for cell in rows[first]):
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
