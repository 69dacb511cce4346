"""The figures that an evaluation will give, known before there is a trained model to score."""

from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from itertools import chain, product

from latentia.analysis.diagnosis.diagnosis import FEWEST
from latentia.analysis.diagnosis.mardia import DIMENSIONS
from latentia.core.errors import LatentiaError
from latentia.metrics.config import Evaluation
from latentia.metrics.judges import SET_METRICS

_MARDIA = ("skewness", "excess_kurtosis", "z", "p_skewness", "p_kurtosis")


def _paths(*levels: Iterable[str]) -> list[str]:
    return [".".join(steps) for steps in product(*levels)]


def expected_figures(
    settings: Evaluation, encodes: bool, edits: Sequence[str], count: int, width: int
) -> set[str]:
    """Every path that `figures` can find in the scores, if all networks are at hand.

    Args:
        encodes: The model has an encoder, or is given one by refinement.
        edits: The round trips, each NAME=STRENGTH.
        count: The number of images.
        width: The number of values in a latent.
    """
    wants, parts = settings.wants, set(settings.parts)
    sets = wants(*chain(*SET_METRICS.values()))
    sets += _paths(["floor"], sets)
    found = []
    if "generation" in parts:
        references = [x for x in settings.against if encodes or "reconstructions" not in x]
        spaces = ["pixels", "dino"] if wants(*SET_METRICS["dino"]) else ["pixels"]
        nearest = _paths(wants("nearest"), spaces, ["median", "closer", "floor.median"])
        found += _paths(["generation"], _paths(references, sets) + nearest)
    if not encodes:
        return set(found)
    paired = wants("mse", "psnr", "ssim", "ms_ssim", "lpips", "identity")
    paired += _paths(["distribution"], sets)
    if parts & {"reconstruction", "editing"}:
        found += _paths(["reconstruction"], paired)
    if settings.mask:
        found += _paths(["masked"], paired)
    if "round_trip" in parts:
        beside = {"lpips": ["change_lpips"], "lec": ["lec", "recovered"], "mse": ["added_mse"]}
        own = ["change_mse", *(name for metric in wants(*beside) for name in beside[metric])]
        found += _paths(["round_trip", *_paths(["round_trips"], edits)], paired + own)
    if "editing" in parts:
        names = [edit.rpartition("=")[0].strip() for edit in edits]
        found += _paths(["editing"], names, [f"{x:g}" for x in settings.strengths], paired)
    if "latent" in parts and wants("gaussianity") and count >= FEWEST:
        tests = [f"mardia.{p}" for p in DIMENSIONS if p <= min(width, count - 2)]
        tests += ["all_dimensions"]
        whole = ["p_value", "greg", "offset", "effective_rank"]
        found += _paths(["latent"], whole + _paths(tests, _MARDIA))
    return set(found)


def require_columns(report: Sequence[str], expected: Collection[str]) -> None:
    for path in report:
        if path not in expected:
            close = ", ".join(get_close_matches(path, sorted(expected), cutoff=0))
            raise LatentiaError(
                f"report names {path}, which is not among the scores; the nearest are {close}. "
                "Mend it, or ask for that score under [evaluate]."
            )
