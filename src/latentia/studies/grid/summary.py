"""A study's scores over seeds, and each variant's difference from the baseline."""

from collections.abc import Sequence
from dataclasses import asdict
from statistics import fmean, stdev
from typing import Any

from latentia.metrics.evaluate import Result
from latentia.metrics.output import figures
from latentia.studies.grid.config import Study
from latentia.studies.grid.runs import Trial
from latentia.studies.intervals import LEVEL, Better, paired_difference

Summary = dict[str, Any]

_USUAL = (
    "reconstruction.mse",
    "reconstruction.ssim",
    "reconstruction.lpips",
    "round_trip.mse",
    "round_trip.change_mse",
    "generation.real.frechet",
    "generation.real.fid",
    "generation.reconstructions.frechet",
)
_LOWER = ("mse", "added_mse", "lpips", "lec", "frechet", "kernel", "fid", "skewness")
_HIGHER = ("psnr", "ssim", "ms_ssim", "identity", "precision", "recall", "inception_score")


def better(path: str) -> Better:
    """Which way a figure should go. Nothing is claimed for floors, or an edit's distance."""
    steps = path.split(".")
    if "floor" in steps or steps[0] == "editing" and "distribution" not in steps:
        return None
    if steps[-1] in ("excess_kurtosis", "z"):
        return "nearer zero"
    return "lower" if steps[-1] in _LOWER else "higher" if steps[-1] in _HIGHER else None


def summarise(study: Study, trials: Sequence[Trial], results: Sequence[Result]) -> Summary:
    runs: dict[str, list[dict[str, Any]]] = {name: [] for name in study.variants}
    for trial, result in zip(trials, results, strict=True):
        run = {"seed": trial.seed, "folder": f"runs/{trial.run.folder.name}"}
        runs[trial.variant].append(run | {"scores": result.scores})
    values = {name: _by_path([figures(r["scores"]) for r in own]) for name, own in runs.items()}
    missing = {k: v for result in results for k, v in result.scores["missing"].items()}
    variants = {
        name: {
            "settings": study.variants[name].model_dump(mode="json", exclude_defaults=True),
            "against": study.rival(name),
            "figures": {
                path: _figure(
                    path, seeds, None if name == study.rival(name) else values[study.rival(name)]
                )
                for path, seeds in values[name].items()
            },
            "runs": runs[name],
        }
        for name in study.variants
    }
    return {
        "title": study.title,
        "baseline": study.baseline,
        "seeds": list(study.seeds),
        "seeds_vary": study.seeds_vary,
        "level": LEVEL,
        "columns": _columns(study, {path for own in values.values() for path in own}),
        "missing": missing,
        "variants": variants,
    }


def _by_path(seeds: Sequence[dict[str, float]]) -> dict[str, list[float]]:
    return {path: [s[path] for s in seeds] for path in seeds[0] if all(path in s for s in seeds)}


def _figure(path: str, seeds: list[float], baseline: dict[str, list[float]] | None) -> Summary:
    figure: Summary = {"mean": fmean(seeds), "std": stdev(seeds) if seeds[1:] else None}
    if baseline and path in baseline:
        figure["difference"] = asdict(paired_difference(seeds, baseline[path], better(path)))
    return figure | {"values": seeds}


def _columns(study: Study, measured: set[str]) -> list[str]:
    return list(study.report) or [p for p in _USUAL if p in measured] or sorted(measured)[:6]
