"""Which of several sets of codes is nearest to Gaussian.

A p-value falls as codes are added and Mardia's statistics grow with the width, so neither ranks
sets. Here every set gives equally many codes, and the statistics are taken per axis.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import torch
from scipy import stats
from torch import Tensor

from latentia.analysis.diagnosis.cleaning import pca_above_rounding
from latentia.analysis.diagnosis.mardia import gaussian_means, mardia_tests
from latentia.analysis.results import Result, listed
from latentia.core.components import blocks

if TYPE_CHECKING:
    from latentia.analysis.diagnosis.diagnosis import Diagnosis

_FEWEST, _MOST_CODES, _MOST_AXES, _CODES_PER_AXIS = 50, 10_000, 50, 10
_GROUPS, _LEVEL = 10, 0.9
# Axes that hold less of a set's variance than this may hide its departure.
_ENOUGH = 0.9


@dataclass(frozen=True)
class Departure(Result):
    """How far a set is from Gaussian, along its leading `axes`.

    Attributes:
        share: That of its variance which those axes hold.
        departure: Skewness² + (excess kurtosis)² / 4, per axis. It is 0 for a Gaussian and, at any
            width, 0.36 for independent uniform values and 2.25 for Laplace's.
        interval: The departure's, at 90%.
    """

    name: str
    axes: int
    share: float
    departure: float
    interval: list[float]


@dataclass(frozen=True)
class Ranking(Result):
    """Several sets from the nearest to Gaussian to the farthest, on `count` codes of each.

    Attributes:
        nearest: Its name; or None, if the `verdict` says why no set can be named.
    """

    verdict: str
    nearest: str | None
    count: int
    sets: list[Departure]


def rank_sets(subjects: Sequence[Diagnosis]) -> Ranking:
    fewest = min(subjects, key=lambda subject: len(subject.codes))
    count = min(len(fewest.codes), _MOST_CODES)
    if count < _FEWEST:
        cause = f"{fewest.name} has {count} codes, and each needs {_FEWEST} or more"
        return Ranking(f"The sets cannot be compared: {cause}.", None, count, [])
    pairs = sorted(((_measure(x, count), x) for x in subjects), key=lambda x: x[0].departure)
    first, sets = pairs[0][0], [found for found, _ in pairs]
    close = [x for x in sets if x.interval[0] <= first.interval[1]]
    # A few axes of a wide set each mix many values, and so look Gaussian whatever those are.
    narrowest, nearest = min(subject.gaussianity.dimensions for subject in subjects), None
    wider = [x for x, subject in pairs if subject.gaussianity.dimensions > narrowest]
    if cut := [x for x in close if x in wider and x.share < _ENOUGH]:
        verdict = (
            f"The sets cannot be compared: {cut[0].name} is wider than another, and the "
            f"{cut[0].axes} axes that could be measured hold only {cut[0].share:.0%} of its "
            "variance."
        )
    elif close[1:]:
        names, each = listed([x.name for x in close]), f"on {count} codes of each"
        verdict = f"{names} are nearest to Gaussian, and cannot be told apart {each}."
        if close == sets:
            verdict = f"No set is clearly nearest to Gaussian: {names} are too close, {each}."
    else:
        nearest = first.name
        verdict = (
            f"{first.name} is nearest to Gaussian, with a departure of {first.departure:.2g} "
            f"against {sets[1].departure:.2g} for {sets[1].name}{', the next' * (len(sets) > 2)}."
        )
    return Ranking(verdict, nearest, count, sets)


def _measure(subject: Diagnosis, count: int) -> Departure:
    """The interval is a jackknife's, which leaves out a tenth of the codes at a time."""
    pca = subject.pca
    axes = min(len(pca.axes), _MOST_AXES, count // _CODES_PER_AXIS)
    whitening = pca.axes[:axes].T / pca.variances[:axes].sqrt()
    rows = torch.cat([(block - pca.mean) @ whitening for block in blocks(subject.shuffled(count))])
    groups = torch.arange(count) % _GROUPS
    whole, parts = _departure(rows), [_departure(rows[groups != n]) for n in range(_GROUPS)]
    # Its error is about `noise` near zero, and in proportion to it beyond. asinh evens that out.
    noise = (12 * (axes + 1) * (axes + 2) / axes) ** 0.5 / count
    error = np.arcsinh(np.array(parts) / noise).std() * (_GROUPS - 1) ** 0.5
    reach = error * stats.t.ppf((1 + _LEVEL) / 2, _GROUPS - 1)
    ends = noise * np.sinh(np.arcsinh(whole / noise) + np.array([-reach, reach]))
    share = float(pca.variances[:axes].sum()) / pca.total
    return Departure(subject.name, axes, min(share, 1.0), max(whole, 0.0), ends.clip(0).tolist())


def _departure(rows: Tensor) -> float:
    """Jarque and Bera's sum, from Mardia's statistics less what chance alone gives."""
    pca = pca_above_rounding(rows)
    test = mardia_tests(rows, pca)[1]
    assert test and test.skewness is not None
    n, p = len(rows), test.dimensions
    skewness, kurtosis = gaussian_means(n, p)
    # Symmetric codes' skewness by chance follows their tails, through the third Hermite
    # polynomial's mean square. `usual` is a Gaussian's.
    radii = (((rows - pca.mean) @ pca.axes.T).square() / pca.variances).sum(1)
    own = float((radii**3 - 6 * radii**2).mean()) + 3 * p * (p + 2)
    usual = kurtosis * ((p + 4) * (n - 1) / (n + 3) - 6) + 3 * p * (p + 2)
    # Whitening by the rows' own covariance hides part of a departure, the more with many axes.
    kept = 1 - p / n
    excess = (test.excess_kurtosis + p * (p + 2) - kurtosis) / (p * kept**2)
    return (test.skewness - skewness * own / usual) / (p * kept**3) + excess**2 / 4
