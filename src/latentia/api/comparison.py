"""A study's paired intervals for any runs."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, SupportsFloat, get_args

from latentia.core.config import leaves
from latentia.core.errors import LatentiaError
from latentia.families.load import Name
from latentia.io.files import MARK, atomic_write, protect_inputs, require_ours, require_writable
from latentia.io.tables.table import choices
from latentia.metrics import registry
from latentia.metrics.registry import Better
from latentia.metrics.results import Evaluation
from latentia.studies.comparison.reading import Runs, find_runs, read_scores
from latentia.studies.comparison.summary import (
    Compared,
    Comparison,
    by_figure,
    figures,
    footnotes,
    usual_columns,
)
from latentia.studies.comparison.tables import CSV_HEADER
from latentia.studies.intervals import LEVEL

Run = Evaluation | Mapping[str, Any] | SupportsFloat | Name
# What starts a file, and what fills it. A comment would spoil a CSV file, whose header marks it.
_FORMATS = {
    ".md": (f"<!-- {MARK} -->\n", Comparison.markdown),
    ".csv": ("", Comparison.csv),
    ".tex": (f"% {MARK}\n", Comparison.latex),
}


def compare(
    runs: Mapping[Any, Iterable[Run] | Mapping[int, Run]] | Name | Sequence[Name],
    *,
    baseline: str | None = None,
    report: Sequence[str] = (),
    better: Better | Mapping[str, Better] = None,
    title: str = "",
    out: Name | Sequence[Name] = (),
) -> Comparison:
    """Compare variants with a baseline by Student's intervals, paired by seed.

    Args:
        runs: For each variant, its runs in the seeds' order, or by their seeds. A run is an
            `Evaluation`, its JSON file, a dictionary of scores, or one number. Or else what the
            command takes: files and folders named after variant and seed, or one table.
        baseline: By default the first variant.
        report: The scores to show; by default an evaluation's usual ones, or all others.
        better: "lower", "higher" or "nearer zero", for scores whose names do not say; or a
            dictionary with that for any score.
        out: Files to write: .md, .csv or .tex.
    """
    targets, inputs = _paths(out), [] if isinstance(runs, Mapping) else _paths(runs)
    protect_inputs(targets, inputs)
    for path in targets:
        _check_target(path)
    found = _by_seed(runs) if isinstance(runs, Mapping) else find_runs(inputs) if inputs else {}
    baseline = next(iter(found), "") if baseline is None else str(baseline)
    seeds = _shared_seeds(found, baseline)
    each = {name: [_numbers(own[n], name, n) for n in seeds] for name, own in found.items()}
    values = {name: by_figure(own) for name, own in each.items()}
    paths = [*dict.fromkeys(path for own in values.values() for path in own)]
    everyone = (found[name][n] for name in dict.fromkeys([baseline, *found]) for n in seeds)
    scores = [run for run in everyone if isinstance(run, Evaluation)]
    columns = [report] if isinstance(report, str) else [*report]
    columns = columns or (usual_columns(values) if scores else paths)
    ways = _ways(paths, columns, better)
    _require_numbers(each, columns, seeds)
    # Any other figure that is not finite is of no account.
    values = {
        k: {p: x for p, x in own.items() if math.isfinite(sum(x))} for k, own in values.items()
    }
    comparison = Comparison(
        title=title,
        baseline=baseline,
        seeds=seeds,
        level=LEVEL,
        columns=columns,
        better={path: ways[path] for path in columns},
        notes=[*footnotes(scores, values[baseline], columns)] if scores else [],
        variants={x: Compared(baseline, figures(values, x, baseline, ways)) for x in found},
    )
    for path in targets:
        start, text = _FORMATS[path.suffix.lower()]
        with atomic_write(path) as file:
            file.write(f"{start}{text(comparison)}\n".encode())
    return comparison


def _paths(given: Name | Sequence[Name]) -> list[Path]:
    names = [given] if isinstance(given, str | PathLike) else given
    if not all(isinstance(name, str | PathLike) for name in names):
        raise LatentiaError('Give each variant\'s runs by its name: {"plain": […], "ours": […]}.')
    return [*map(Path, names)]


def _check_target(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise LatentiaError(f"{path} will be a table. End its name in {', '.join(_FORMATS)}.")
    require_writable(path)
    with suppress(FileNotFoundError), path.open("rb") as file:
        if file.readline(200) != f"{CSV_HEADER}\n".encode():
            require_ours(path)


def _by_seed(runs: Mapping[Any, Any]) -> Runs:
    found: Runs = {}
    for name, own in runs.items():
        if isinstance(own, str) or not isinstance(own, Iterable):
            raise LatentiaError(f"{name} needs a list of runs, one for each seed.")
        seeds = dict(own.items() if hasattr(own, "items") else enumerate(own))
        if not all(str(seed).isdecimal() for seed in seeds):
            raise LatentiaError(f"The keys of {name} must be seeds. Or give a list of its runs.")
        found[str(name)] = {
            int(seed): read_scores(Path(x)) if isinstance(x, str | PathLike) else x
            for seed, x in seeds.items()
        }
    return found


def _shared_seeds(runs: Runs, baseline: str) -> list[int]:
    if len(runs) < 2:
        only = f", and these are all runs of {baseline}" if runs else ""
        raise LatentiaError(f"A comparison needs two or more variants{only}. Give another's runs.")
    if baseline not in runs:
        raise LatentiaError(f"There is no variant {baseline!r}. {choices(baseline, runs)}")
    seeds = {seed for own in runs.values() for seed in own} or {0}
    for name, own in runs.items():
        if lacking := seeds - own.keys():
            raise LatentiaError(
                f"{name} has no run of seed {min(lacking)}, and runs are paired by seed. "
                "Add it, or leave that seed out of every variant."
            )
    return sorted(seeds)


def _numbers(run: Any, name: str, seed: int) -> dict[str, float]:
    if isinstance(run, Evaluation):
        return run.figures()
    found = {}
    for path, value in leaves(run if isinstance(run, Mapping) else {"score": run}).items():
        # A tensor's item, as a loss may still need its gradient.
        with suppress(TypeError, ValueError, RuntimeError):
            if path != "seed" and not isinstance(value, str | bool):
                found[path] = float(value.item() if hasattr(value, "item") else value)
    if not found:
        raise LatentiaError(f"Seed {seed} of {name} has no score. Give one number for each.")
    return found


def _ways(
    paths: list[str], columns: list[str], better: Better | Mapping[str, Better]
) -> dict[str, Better]:
    """Which way each figure should go."""
    stated = dict(better) if isinstance(better, Mapping) else {}
    usual = None if isinstance(better, Mapping) else better
    if not paths:
        raise LatentiaError("No score is in every seed of a variant. Score all runs alike.")
    if unknown := [path for path in (*columns, *stated) if path not in paths]:
        raise LatentiaError(
            f"No variant has {unknown[0]} at each seed. {choices(unknown[0], paths)}"
        )
    if not {usual, *stated.values()} <= {*get_args(Better)}:
        raise LatentiaError('A score is better if "lower", "higher" or "nearer zero". Say which.')
    return {path: registry.better(path.lower()) or usual for path in paths} | stated


def _require_numbers(
    runs: Mapping[str, list[dict[str, float]]], columns: list[str], seeds: list[int]
) -> None:
    for name, own in runs.items():
        for seed, scores in zip(seeds, own, strict=True):
            if faulty := [x for x in columns if not math.isfinite(scores.get(x, 0))]:
                raise LatentiaError(
                    f"Seed {seed} of {name} has {scores[faulty[0]]} for {faulty[0]}. Run it again, "
                    "or leave that seed out of every variant."
                )
