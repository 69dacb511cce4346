"""Mardia's (1970) tests of multivariate normality, on leading principal components."""

import math
from dataclasses import dataclass

import torch
from scipy import stats
from torch import Tensor

from latentia.analysis.diagnosis.spectrum import Spectrum

DIMENSIONS = (2, 5, 6, 10, 50, 100)
LEVEL = 0.05


@dataclass(frozen=True)
class Mardia:
    """The two statistics of `count` codes in `dimensions` dimensions.

    Attributes:
        skewness: b₁,ₚ. It costs the cube of the dimensions, so it is None beyond 100.
        kurtosis: b₂,ₚ.
    """

    count: int
    dimensions: int
    skewness: float | None
    kurtosis: float

    def figures(self) -> dict[str, float]:
        """The statistics and the z of the paper's Table 1, with calibrated p-values."""
        n, p = self.count, self.dimensions
        excess = self.kurtosis - p * (p + 2)
        z = excess / math.sqrt(8 * p * (p + 2) / n)
        skewness = {} if self.skewness is None else {"skewness": self.skewness}
        chances = {f"p_{test}": value for test, value in self.calibrated().items()}
        return {"dimensions": p, **skewness, "excess_kurtosis": excess, "z": z, **chances}

    def calibrated(self) -> dict[str, float]:
        """P-values that hold when the codes are few for their dimensions.

        The textbook kurtosis test rejects most Gaussian sets of 1,000 codes in 100 dimensions.
        These use each statistic's exact mean, the kurtosis's exact variance, and longer tails.
        """
        n, p = self.count, self.dimensions
        size = p * (p + 2)
        variance = (
            8 * size * (n - 3) * (n - p - 1) * (n - p + 1) / ((n + 1) ** 2 * (n + 3) * (n + 5))
        )
        z = (self.kurtosis - size * (n - 1) / (n + 1)) / math.sqrt(variance)
        lean = (p + 8) * math.sqrt(8 / (size * n))
        tails = stats.pearson3.sf(z, lean), stats.norm.cdf(z)
        values = {"kurtosis": min(1.0, 2 * float(min(tails)))}
        if self.skewness is not None:
            mean = size * ((n + 1) * (p + 1) - 6) / ((n + 1) * (n + 3))
            freedom = size * (p + 1) / 6 / (1 + 6 * p / n)
            values["skewness"] = float(stats.chi2.sf(freedom * self.skewness / mean, freedom))
        return values


def mardia_tests(codes: Tensor, spectrum: Spectrum) -> tuple[list[Mardia], Mardia | None]:
    """The tests at each of `DIMENSIONS` that the codes allow, and over all their dimensions.

    b₁,ₚ is the squared norm of the whitened third moments, so no N-by-N matrix is needed.
    """
    count, rank = len(codes), spectrum.rank
    # N codes in N − 1 dimensions whiten to a regular simplex, whatever they were.
    allowed = min(rank, count - 2)
    width = min(allowed, DIMENSIONS[-1])
    third = torch.zeros(width, width, width, dtype=torch.float64)
    fourth = torch.zeros(rank, dtype=torch.float64)
    for white in spectrum.whitened(codes):
        fourth += white.square().cumsum(1).square().sum(0) / count
        for first in range(width):
            later = white[:, first:width]
            third[first, first:, first:] += (later * later[:, :1]).T @ later / count
    # Each moment is filed under its lowest index, so it stands for others too.
    i, j, k = torch.meshgrid(*[torch.arange(width)] * 3, indexing="ij")
    squares = third.square() * 3 / (1 + (j == i).double() + (k == i).double())

    def test(p: int) -> Mardia:
        skewness = float(squares[:p, :p, :p].sum()) if p <= width else None
        return Mardia(count, p, skewness, float(fourth[p - 1]))

    overall = test(rank) if spectrum.whole and rank == allowed else None
    return [test(p) for p in DIMENSIONS if p <= allowed], overall


def verdict(tests: list[Mardia]) -> tuple[float, str, int]:
    """The smallest p-value times the number of tests (Bonferroni), its test and its dimensions."""
    found = {(p, name, x.dimensions) for x in tests for name, p in x.calibrated().items()}
    p_value, name, dimensions = min(found)
    return min(1.0, p_value * len(found)), name, dimensions
