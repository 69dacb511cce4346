"""The cells of a table, however a spreadsheet saved it."""

import csv
import io
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from pathlib import Path
from zipfile import BadZipFile

from python_calamine import CalamineError, CalamineWorkbook

from latentia.core.errors import LatentiaError
from latentia.core.limits import TABLE_BYTES, require_modest_zip, require_size
from latentia.io.images.formats import SUFFIXES
from latentia.io.tables.cells import SEPARATORS, CsvReader, Rows, declared_encoding

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def read_table(path: Path, *columns: str) -> tuple[int, list[str], Rows]:
    """The header's line number, its cells and the rows below it.

    The header is the fullest row with one of `columns` and more, so titles above it do no harm.
    """
    try:
        require_size(path, TABLE_BYTES, "a table of labels")
        require_modest_zip(path)
        sheets = _sheets(path) if path.suffix.lower() in _WORKBOOKS else [_csv(path, columns)]
    except OSError as error:
        raise LatentiaError(f"{path} could not be opened: {error.strerror or error}.") from error
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        raise LatentiaError(
            f"Line {line} of {path} is not in the UTF-8 encoding, so names could be misread. "
            'Save the table as "CSV UTF-8", or as .xlsx.'
        ) from error
    except (CalamineError, csv.Error, BadZipFile) as error:
        raise LatentiaError(f"{path} is not a table ({error}). Save it as CSV.") from error
    for rows in sheets:
        lines = [n for n, row in enumerate(rows, 1) if _could_be_header(row, columns)]
        if lines:
            line = max(lines, key=lambda n: sum(map(bool, rows[n - 1])))
            return line, rows[line - 1], rows[line:]
    names = max((row for rows in sheets for row in rows[:2]), key=_wordiness, default=[])
    if not any(any(map(any, rows)) for rows in sheets):
        raise LatentiaError(f"{path} is empty. It needs a header, and a row for each image.")
    wanted = " or ".join(map(repr, columns[:12]))
    raise LatentiaError(f"{path} has no column {wanted}. {choices(columns[0], names)}")


def choices(wanted: str, found: Iterable[str]) -> str:
    """Advice on a misspelt word: the nearest of those `found`, and the first few."""
    words = {word.casefold(): word for word in found if word}
    nearest = [words[word] for word in get_close_matches(wanted.casefold(), words, 1)]
    listed = ", ".join(list(words.values())[:12])[:400] + ", …" * (len(words) > 12)
    return f"Did you mean {nearest[0]!r}? It has: {listed}" if nearest else f"It has: {listed}"


def _could_be_header(row: list[str], columns: Sequence[str]) -> bool:
    cells = [cell.casefold() for cell in row if cell]
    named = len(cells) > 1 and any(column.casefold() in cells for column in columns)
    return named and not any(cell.endswith(tuple(SUFFIXES)) for cell in cells)


def _wordiness(row: list[str]) -> int:
    return sum(cell.isidentifier() for cell in row)


def _sheets(path: Path) -> list[Rows]:
    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    sheets = (
        book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
        for name in book.sheet_names
    )
    return [[[str(cell).strip().removesuffix(".0") for cell in row] for row in s] for s in sheets]


def _csv(path: Path, columns: Sequence[str]) -> Rows:
    text = path.read_bytes().decode(declared_encoding(path))
    if "\0" in text:
        raise LatentiaError(f'{path} is not text in the UTF-8 encoding. Save it as "CSV UTF-8".')

    def fitness(head: Rows) -> tuple[bool, int]:
        """The right separator gives a header or, if a column is misspelt, most names."""
        found = any(_could_be_header(row, columns) for row in head)
        return found, 0 if found else max(map(_wordiness, head[:2]), default=0)

    # Titles and names have spaces too, so those set columns apart only where nothing else could.
    separators = "".join(x for x in SEPARATORS if x in text) or " "
    reader = CsvReader(io.StringIO(text, ""), fitness, separators, head=1000)
    rows = list(reader.rows())
    if reader.separator == " ":
        # CelebA's header leaves the first column unnamed.
        width = max(map(len, rows), default=0)
        header = next((x for x in rows if len(x) >= width - 1 and not "".join(x).isdigit()), [])
        if len(header) == width - 1:
            header.insert(0, "file")
    return rows
