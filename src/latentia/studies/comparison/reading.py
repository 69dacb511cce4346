"""Runs' scores from files: `evaluate`'s JSON, named after variant and seed, or one table."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from latentia.core.errors import LatentiaError
from latentia.core.limits import TABLE_BYTES, require_size
from latentia.io.tables.cells import BLANKS, parse_number
from latentia.io.tables.table import read_table
from latentia.metrics.results import Evaluation

# Variant → seed → one run's scores.
Runs = dict[str, dict[int, Any]]
# In the order tried. Other words may end in a number, as beta4 does.
_SEEDS = (r"seed[-_= ]?(\d+)", r"(?:(?<![a-z])s|run)?(?<![\d.])(\d+)(?!\D*\d)")
_BETWEEN = "/-_.=, "


def read_scores(path: Path) -> Evaluation | Mapping[str, Any]:
    """An evaluation, or anyone's JSON object. A folder stands for its scores.json."""
    path = path / "scores.json" if path.is_dir() else path
    try:
        require_size(path, TABLE_BYTES, "a file of scores")
        stored = dict(json.loads(path.read_bytes()))
        return Evaluation.from_dict(stored) if "preprocessing" in stored else stored
    except OSError as error:
        raise LatentiaError(f"{path} could not be opened: {error.strerror or error}.") from error
    except (ValueError, TypeError, RecursionError) as error:
        raise LatentiaError(
            f"{path} is not a JSON file of scores. Write it with `latentia evaluate --json`."
        ) from error


def find_runs(paths: Sequence[Path]) -> Runs:
    """A file's path gives its seed and, less the seed and what all paths share, its variant."""
    if len(paths) == 1 and paths[0].suffix.lower() != ".json" and not paths[0].is_dir():
        return _table(paths[0])
    files = {x.absolute(): (x, scores) for p in paths for x, scores in _inside(p)}
    root = os.path.commonpath([file.parent for file in files])
    names = [file.relative_to(root).with_suffix("").as_posix() for file in files]
    if len({Path(name).name for name in names}) == 1:
        names = [Path(name).parent.as_posix() for name in names]
    runs: Runs = {}
    seen: dict[tuple[str, int], Path] = {}
    for name, (file, scores) in zip(names, files.values(), strict=True):
        found = next(filter(None, (re.search(x, name, re.IGNORECASE) for x in _SEEDS)), None)
        sides = (name[: found.start()], name[found.end() :]) if found else (name,)
        variant = "/".join(filter(None, (side.strip(_BETWEEN) for side in sides)))
        key = variant or Path(root).name, int(found[1]) if found else 0
        if seen.setdefault(key, file) != file:
            raise LatentiaError(
                f"{seen[key]} and {file} are both seed {key[1]} of {key[0]}. Name each file or "
                "its folder after its variant and seed, as in plain-seed0."
            )
        runs.setdefault(key[0], {})[key[1]] = scores
    return runs


def _inside(path: Path) -> list[tuple[Path, Any]]:
    """Of a folder's files only the evaluations, as runs leave other JSON there too."""
    if not path.is_dir():
        return [(path, read_scores(path))]
    files = (x for x in sorted(path.rglob("*.json")) if x.is_file() and x.name[0] != ".")
    if found := [(x, read_scores(x)) for x in files if _is_evaluation(x)]:
        return found
    raise LatentiaError(f"{path} holds no scores of `latentia evaluate`. Name the files.")


def _is_evaluation(path: Path) -> bool:
    """By its first key, so that a damaged one is reported. Some shells redirect as UTF-16."""
    with path.open("rb") as file:
        start = file.read(200).replace(b"\0", b"")
    return bool(re.match(rb'\W*(software\W+Latentia\W+)?count"\s*:\s*\d+,\s*"[a-z_]+": ?{', start))


def _table(path: Path) -> Runs:
    """A row for each run: its seed, its scores, and its variant, by default in the first column."""
    first, header, rows = read_table(path, "seed")
    lines = {n: dict(zip(header, row, strict=False)) for n, row in enumerate(rows, first + 1)}
    lines = {n: line for n, line in lines.items() if any(line.values())}
    named = {name.casefold(): name for name in header if name}
    if len(named) < sum(map(bool, header)):
        raise LatentiaError(f"Two columns of {path} have one name. Rename one.")
    seed = named.pop("seed")
    variant = named.pop("variant" if "variant" in named else next(iter(named)))
    scores = [
        k for k in named.values() if any(_number(x.get(k)) is not None for x in lines.values())
    ]
    runs: Runs = {}
    for n, line in lines.items():
        if not (line.get(variant) and line.get(seed, "").isdecimal()):
            raise LatentiaError(f"Line {n} of {path} needs a {variant} and a whole-number seed.")
        own = runs.setdefault(line[variant], {})
        if int(line[seed]) in own:
            raise LatentiaError(f"Line {n} of {path} repeats a {variant} and seed. Remove one.")
        cells = {k: line[k] for k in scores if line.get(k, "").casefold() not in BLANKS - {"nan"}}
        if wrong := [k for k, cell in cells.items() if _number(cell) is None]:
            raise LatentiaError(f"Line {n} of {path} has no number under {wrong[0]}. Mend it.")
        own[int(line[seed])] = {k: _number(cell) for k, cell in cells.items()}
    return runs


def _number(cell: str | None) -> float | None:
    return parse_number(cell or "")
