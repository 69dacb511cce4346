"""Whether a difference between two variants stands out from the seeds' noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Literal

from scipy import stats

from latentia.analysis.results import Result
from latentia.metrics.registry import Better

LEVEL = 0.95


@dataclass(frozen=True)
class Difference(Result):
    """A variant's mean score minus the baseline's. One seed gives no interval."""

    mean: float
    interval: list[float] | None
    verdict: Literal["gain", "loss", "higher", "lower", "unclear", "untested"]


def paired_difference(
    variant: Sequence[float], baseline: Sequence[float], better: Better
) -> Difference:
    """Student's interval on seed-by-seed differences, as one seed gives both the same start."""
    if better == "nearer zero":
        variant, baseline = [abs(x) for x in variant], [abs(x) for x in baseline]
    gaps = [a - b for a, b in zip(variant, baseline, strict=True)]
    mean = fmean(gaps)
    # A score that the seeds do not reach, as reconstruction under sampling seeds, has one run.
    if len({*zip(variant, baseline, strict=True)}) < 2:
        return Difference(mean, None, "untested")
    reach = float(stats.t.ppf((1 + LEVEL) / 2, len(gaps) - 1)) * stdev(gaps) / len(gaps) ** 0.5
    interval = [mean - reach, mean + reach]
    if abs(mean) <= reach:
        return Difference(mean, interval, "unclear")
    if better is None:
        return Difference(mean, interval, "higher" if mean > 0 else "lower")
    return Difference(mean, interval, "gain" if (mean > 0) == (better == "higher") else "loss")
