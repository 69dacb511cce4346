"""Each photo's own strengths, from a table with a column for each direction."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from latentia.core.edits import STRONGEST
from latentia.core.errors import LatentiaError
from latentia.core.reporter import Reporter
from latentia.io.images.sources import Source
from latentia.io.tables.labels import LabelTable


def read_strengths(
    path: Path, directions: Collection[str], sources: Sequence[Source], reporter: Reporter
) -> dict[Source, dict[str, float]]:
    """Those of the cells that are not empty. What matches nothing is noted, as it may be a slip."""
    # Files that were given one by one have no folder in their names.
    counts = Counter(source.name for source in sources)
    names = [x.name if counts[x.name] == 1 else x.path.absolute().as_posix() for x in sources]
    table = LabelTable(path, directions, names)
    strengths: dict[Source, dict[str, float]] = {source: {} for source in sources}
    for direction in (x for x in directions if x.casefold() in table.columns):
        for source, value in zip(sources, table.values(direction).tolist(), strict=True):
            if abs(value) > STRONGEST:
                raise LatentiaError(
                    f"{path} gives {source.name} {direction}={value:g}. "
                    f"Give -{STRONGEST} to {STRONGEST}."
                )
            if not math.isnan(value):
                strengths[source][direction] = value
    known = {"", *(direction.casefold() for direction in directions)}
    for kind, strays in (
        ("columns are not the model's directions", [x for x in table.columns if x not in known]),
        ("rows name none of the photos", table.strays),
    ):
        if strays:
            reporter.note(f"In {path}, these {kind}: {some(strays)}.")
    return strengths


def some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + f" and {len(names) - 3} more" * (len(names) > 3)
