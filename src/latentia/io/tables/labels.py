"""Labels from a table, matched to images by file name."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray

from latentia.core.errors import LatentiaError
from latentia.io.images.formats import SUFFIXES
from latentia.io.tables.cells import BLANKS, Rows, is_formula_error, parse_number
from latentia.io.tables.table import choices, read_table

_WORDS = {"true": 1.0, "yes": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "n": 0.0}
_NAME_HEADERS = {"file", "filename", "file name", "file_name", "image", "image_id", "name", "path"}


def read_labels(table: Path, attribute: str, names: Sequence[str]) -> NDArray[np.float64]:
    """One value for each image name, or NaN where the table has none.

    Args:
        attribute: A column of numbers or of yes and no; or `column:value` for a column of words.
    """
    column, _, category = attribute.partition(":")
    return LabelTable(table, [column], names).values(column, category)


class LabelTable:
    """A table with at least one of `columns`, whose rows are matched to the images of `names`.

    Attributes:
        columns: All in its header but that of the names, in lower case.
        strays: The names in the rows that match no image.
    """

    def __init__(self, table: Path, columns: Collection[str], names: Sequence[str]) -> None:
        first_line, header, rows = read_table(table, *columns)
        self._table, self._names, self._header = table, names, [x.casefold() for x in header]
        name_at, matcher = _name_column(self._header, rows), _Matcher(names)
        self.columns = self._header[:name_at] + self._header[name_at + 1 :]
        self.strays, self._rows = list[str](), list[tuple[int, list[str], str]]()
        for line, row in enumerate(rows, first_line + 1):
            place, name = f"Line {line} of {table}", row[name_at] if name_at < len(row) else ""
            images = matcher.images(name, place)
            if images and any(row[len(header) :]):
                raise LatentiaError(
                    f"{place} has more cells than the header. Quote decimal commas."
                )
            self._rows += [(image, row, place) for image in images]
            if name and not images:
                self.strays.append(name)
        if not self._rows:
            raise LatentiaError(f"No row of {table} names one of the images, such as {names[0]}.")

    def values(self, column: str, category: str = "") -> NDArray[np.float64]:
        """As `read_labels` gives them."""
        table, names = self._table, self._names
        if self._header.count(column.casefold()) > 1:
            raise LatentiaError(f"{table} has two columns called {column!r}. Rename one.")
        at, cells = self._header.index(column.casefold()), dict[int, tuple[str, str]]()
        for image, row, place in self._rows:
            cell = row[at].casefold() if at < len(row) else ""
            if cells.setdefault(image, (cell, place))[0] != cell:
                raise LatentiaError(f"{place} labels {names[image]} again, differently. Keep one.")
        values, labelled = np.full(len(names), np.nan), list(cells.values())
        values[list(cells)] = (
            _is_word(labelled, category, f"The column {column} of {table}")
            if category
            else _numbers(labelled, column)
        )
        return values


def _is_word(cells: Sequence[tuple[str, str]], wanted: str, column: str) -> list[float]:
    words = [unicodedata.normalize("NFC", cell) for cell, _ in cells]
    word = unicodedata.normalize("NFC", wanted.strip().casefold())
    if word not in words:
        raise LatentiaError(
            f"{column} says {wanted!r} of none of the images. {choices(word, words)}"
        )
    return [float(each == word) if each else math.nan for each in words]


def _numbers(cells: Sequence[tuple[str, str]], column: str) -> list[float]:
    _refuse_thousands(cells)
    values = [math.nan if x in BLANKS else _WORDS.get(x, parse_number(x)) for x, _ in cells]
    numbers, filled = [], sum(cell not in BLANKS for cell, _ in cells)
    for value, (cell, place) in zip(values, cells, strict=True):
        if value is None or math.isinf(value):
            # Among numbers, a word is a slip.
            slip = is_formula_error(cell) or 2 * values.count(None) <= filled
            advice = f"For a column of words, name the one you want, as in {column}:{cell}."
            raise LatentiaError(
                f"{place} has {cell!r} under {column}, which is not a number, yes or no. "
                + ("Correct that cell, or empty it." if slip else advice)
            )
        numbers.append(value)
    return numbers


def _refuse_thousands(cells: Sequence[tuple[str, str]]) -> None:
    """1,250 or 1.250 could be either size, unless another cell shows that mark as a decimal one.

    A point is doubted only beside decimal commas, or beside whole numbers such as 980.
    """
    doubted = any(re.fullmatch(r"[-−]?(\d{3}|.*,.*)", cell) for cell, _ in cells)
    for mark in ",." if doubted else "":
        marked = [(cell, place) for cell, place in cells if mark in cell]
        if marked and all(re.fullmatch(r"[-−]?[1-9]\d{0,2}[,.]\d{3}", cell) for cell, _ in marked):
            cell, place = marked[0]
            raise LatentiaError(
                f"{place} has {cell}: thousands or decimals? Save it with no mark for thousands, "
                "or with another number of decimals."
            )


def _name_column(header: Sequence[str], rows: Rows) -> int:
    def evidence(at: int) -> tuple[bool, bool, bool]:
        cells = (row[at] for row in rows[:100] if at < len(row))
        pictures = any(_normal(cell).suffix in SUFFIXES for cell in cells)
        return pictures, header[at] in _NAME_HEADERS, bool(header[at])

    return max(range(len(header)), key=evidence)


def _normal(name: str) -> PurePosixPath:
    return PurePosixPath(unicodedata.normalize("NFC", name).casefold().replace("\\", "/"))


def _keys(name: str) -> Iterator[tuple[str, ...]]:
    """Ways to refer to a file, most exact first: by ever less of its path, then without its type.

    Spreadsheets drop the leading zeros of a bare number, so those do not count.
    """
    path = _normal(name)
    stem = path.stem if path.suffix in SUFFIXES else path.name
    for depth in range(len(path.parts)):
        folders = path.parts[depth:-1]
        if path.suffix in SUFFIXES:
            yield *folders, path.name
        yield *folders, (stem.lstrip("0") or "0") if stem.isdecimal() else stem


class _Matcher:
    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._images: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for image, name in enumerate(names):
            for key in _keys(name):
                self._images[key].append(image)

    def images(self, cell: str, place: str) -> list[int]:
        """The image that a cell names, if it is among ours."""
        wanted = _normal(cell).parts[:-1]
        for key in _keys(cell):
            # a/1.jpg must not take the label of b/1.jpg.
            found = [i for i in self._images.get(key, []) if self._same_folder(i, wanted)]
            exact = [i for i in found if _normal(self._names[i]) == _normal(cell)]
            if len(exact or found) > 1:
                first, second = (self._names[i] for i in (exact or found)[:2])
                raise LatentiaError(
                    f"{place} names {cell}, which could be {first} or {second}. Add its folder."
                )
            if found:
                return exact or found
        return []

    def _same_folder(self, image: int, wanted: Sequence[str]) -> bool:
        folders = _normal(self._names[image]).parts[:-1]
        return all(a == b for a, b in zip(reversed(folders), reversed(wanted), strict=False))
