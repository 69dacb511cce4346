"""A study's scores over seeds, and each variant's difference from its baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any

from latentia.analysis.results import Result
from latentia.metrics.registry import added, better
from latentia.metrics.results import Evaluation, Unscored
from latentia.studies.grid import tables
from latentia.studies.grid.config import Study
from latentia.studies.grid.runs import Trial
from latentia.studies.intervals import LEVEL, Difference, paired_difference

_USUAL = (
    *("reconstruction.mse", "reconstruction.ssim", "reconstruction.lpips"),
    *("round_trip.mse", "round_trip.change_mse"),
    *("generation.real.frechet", "generation.real.fid", "generation.reconstructions.frechet"),
)


@dataclass(frozen=True, kw_only=True)
class Figure(Result):
    """One score over the seeds. One seed gives no `std`, and a baseline has no `difference`."""

    mean: float
    std: float | None
    difference: Difference | Unscored = None
    values: list[float]


@dataclass(frozen=True)
class RunSummary(Result):
    """One variant at one seed. Its `folder` starts from the study's."""

    seed: int
    folder: str
    scores: Evaluation


@dataclass(frozen=True)
class VariantSummary(Result):
    """A variant's `figures` by their paths, compared with those of the variant `against`."""

    settings: dict[str, Any]
    against: str
    figures: dict[str, Figure]
    runs: list[RunSummary]


@dataclass(frozen=True)
class StudySummary(Result):
    """A study's results, with intervals at the confidence `level`. Its table has `columns`."""

    title: str
    baseline: str
    seeds: list[int]
    seeds_vary: str
    level: float
    columns: list[str]
    missing: dict[str, str]
    variants: dict[str, VariantSummary]

    def markdown(self) -> str:
        """The tables that the command prints."""
        return tables.markdown(self)


def summarise(study: Study, trials: Sequence[Trial], results: Sequence[Evaluation]) -> StudySummary:
    runs: dict[str, list[RunSummary]] = {name: [] for name in study.variants}
    for trial, result in zip(trials, results, strict=True):
        runs[trial.variant].append(RunSummary(trial.seed, f"runs/{trial.run.folder.name}", result))
    values = {name: _by_path([run.scores.figures() for run in own]) for name, own in runs.items()}
    variants = {}
    for name, variant in study.variants.items():
        against = study.baseline_of(name)
        baseline = {} if name == against else values[against]
        figures = {path: _figure(path, seeds, baseline) for path, seeds in values[name].items()}
        settings = variant.model_dump(mode="json", exclude_defaults=True)
        variants[name] = VariantSummary(settings, against, figures, runs[name])
    measured = {path for own in values.values() for path in own}
    usual = [*_USUAL, *(f"{x}.{k}" for x in ("reconstruction", "generation.real") for k in added())]
    columns = list(study.report) or [p for p in usual if p in measured] or sorted(measured)[:6]
    missing = {name: cause for result in results for name, cause in result.missing.items()}
    seeds = list(study.seeds)
    return StudySummary(
        study.title, study.baseline, seeds, study.seeds_vary, LEVEL, columns, missing, variants
    )


def _by_path(seeds: Sequence[dict[str, float]]) -> dict[str, list[float]]:
    return {path: [s[path] for s in seeds] for path in seeds[0] if all(path in s for s in seeds)}


def _figure(path: str, seeds: list[float], baseline: Mapping[str, list[float]]) -> Figure:
    gap = paired_difference(seeds, baseline[path], better(path)) if path in baseline else None
    std = stdev(seeds) if seeds[1:] else None
    return Figure(mean=fmean(seeds), std=std, difference=gap, values=seeds)
