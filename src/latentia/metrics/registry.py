"""The one list of metrics, from which settings, results, tables and studies take them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal, TypeVar

from latentia.core.errors import LatentiaError

Better = Literal["lower", "higher", "nearer zero", None]
Compares = Literal["pairs", "sets"]
Network = Literal["vgg", "arcface", "dino", "inception"]
Function = TypeVar("Function", bound=Callable[..., Any])

# Metrics that need the model or its training images, so one part of the evaluation works them out.
PART_METRICS = ("lec", "nearest", "gaussianity")
_PART_FIGURES: dict[str, Better] = {
    **dict.fromkeys(("lec", "added_mse", "skewness"), "lower"),
    **dict.fromkeys(("excess_kurtosis", "z"), "nearer zero"),
}
_RESERVED = {*PART_METRICS, *_PART_FIGURES, "change_mse", "change_lpips", "recovered"}
_RESERVED |= {"metrics", "mean", "std", "counts", "floor", "distribution", "strength"}


@dataclass(frozen=True)
class Metric:
    """A function, and what `register` was told of it."""

    compute: Callable[..., Any]
    compares: Compares
    better: Better
    network: Network | None
    method: str | Callable[[int], str]
    smallest: int

    @property
    def built_in(self) -> bool:
        return self.compute.__module__.startswith("latentia.metrics.")


_METRICS: dict[str, Metric] = {}


def register(
    name: str,
    compares: Compares,
    *,
    better: Better,
    network: Network | None = None,
    method: str | Callable[[int], str] = "",
    smallest: int = 0,
) -> Callable[[Function], Function]:
    """Make the decorated function a metric of `evaluate`, `study` and `Scorer`.

    Args:
        compares: For "pairs", the function maps made and real images, (B, 3, H, W) in [-1, 1], to
            a score for each, (B,). For "sets", it maps the `Features` of a made and a real set
            to one number.
        better: "lower", "higher", "nearer zero" or None. A study's verdicts follow it.
        network: For pairs, one that the function gets as its first argument. For sets, the one
            whose features it gets: "dino" or "inception".
        method: How it is computed, as results record it; or that for a side in pixels.
        smallest: The least side, in pixels, of pictures that it can score.
    """

    def add(compute: Function) -> Function:
        metric = Metric(compute, compares, better, network, method, smallest)
        earlier = None if metric.built_in else registered().get(name)
        taken = name in _RESERVED or (earlier and earlier.built_in)
        if taken or not re.fullmatch("[a-z][a-z0-9_]*", name):
            raise LatentiaError(f"A metric cannot be called {name!r}. Use a new lower-case word.")
        if compares != "pairs" and (compares != "sets" or network not in ("dino", "inception")):
            raise LatentiaError(f"{name} must compare pairs, or sets on dino or inception.")
        _METRICS[name] = metric
        return compute

    return add


def registered(compares: Compares | None = None) -> dict[str, Metric]:
    """All metrics or those of one kind, in the order of results: those of pairs first."""
    for module in ("pixels", "perceptual", "distances"):
        import_module(f"{__package__}.{module}")
    ordered = sorted(_METRICS.items(), key=lambda item: item[1].compares)
    return {name: metric for name, metric in ordered if compares in (None, metric.compares)}


def added(compares: Compares | None = None) -> list[str]:
    """The user's own metrics. A table has room for few of ours, but shows all of these."""
    return [name for name, metric in registered(compares).items() if not metric.built_in]


def better(path: str) -> Better:
    """Which way a figure should go. Nothing is claimed for floors, or an edit's distance."""
    steps = path.split(".")
    if "floor" in steps or steps[0] == "editing" and "distribution" not in steps:
        return None
    metric = registered().get(steps[-1])
    return metric.better if metric else _PART_FIGURES.get(steps[-1])
