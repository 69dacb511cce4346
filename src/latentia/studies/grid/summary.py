"""A study's comparison, with each variant's settings and runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from latentia.analysis.results import Result
from latentia.metrics.registry import better
from latentia.metrics.results import Evaluation
from latentia.studies.comparison.summary import (
    Compared,
    Comparison,
    by_figure,
    figures,
    footnotes,
    usual_columns,
)
from latentia.studies.grid.config import Study
from latentia.studies.grid.runs import Trial
from latentia.studies.intervals import LEVEL


@dataclass(frozen=True)
class RunSummary(Result):
    """One variant at one seed. Its `folder` starts from the study's."""

    seed: int
    folder: str
    scores: Evaluation


@dataclass(frozen=True)
class VariantSummary(Compared):
    """A variant's figures, with its settings and runs."""

    settings: dict[str, Any]
    runs: list[RunSummary]


@dataclass(frozen=True)
class StudySummary(Comparison):
    """A study's results. `missing` says why any metric could not be had."""

    variants: dict[str, VariantSummary]
    seeds_vary: str
    missing: dict[str, str]


def summarise(study: Study, trials: Sequence[Trial], results: Sequence[Evaluation]) -> StudySummary:
    runs: dict[str, list[RunSummary]] = {name: [] for name in study.variants}
    for trial, result in zip(trials, results, strict=True):
        runs[trial.variant].append(RunSummary(trial.seed, f"runs/{trial.run.folder.name}", result))
    values = {name: by_figure([run.scores.figures() for run in own]) for name, own in runs.items()}
    columns = list(study.report) or usual_columns(values)
    ways = {path: better(path) for path in {*columns}.union(*values.values())}
    variants = {}
    for name, variant in study.variants.items():
        against = study.baseline_of(name)
        settings = variant.model_dump(mode="json", exclude_defaults=True)
        own = figures(values, name, against, ways)
        variants[name] = VariantSummary(against, own, settings, runs[name])
    scores = [runs[study.baseline][0].scores, *results]
    return StudySummary(
        title=study.title,
        baseline=study.baseline,
        seeds=list(study.seeds),
        level=LEVEL,
        columns=columns,
        better={path: ways[path] for path in columns},
        notes=[*footnotes(scores, values[study.baseline], columns)],
        variants=variants,
        seeds_vary=study.seeds_vary,
        missing={name: cause for result in results for name, cause in result.missing.items()},
    )
