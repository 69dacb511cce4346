"""Mardia's (1970) tests of multivariate normality, on leading principal components."""

import math
from dataclasses import dataclass

import torch
from scipy import stats
from torch import Tensor

from latentia.analysis.results import Result
from latentia.core.components import PCA, blocks

DIMENSIONS = (2, 5, 6, 10, 50, 100)


@dataclass(frozen=True, kw_only=True)
class MardiaTest(Result):
    """Both tests along the leading `dimensions` axes.

    Attributes:
        skewness: b₁,ₚ. It costs the cube of the dimensions, so it is None beyond 100.
        excess_kurtosis: b₂,ₚ less a Gaussian's p(p + 2).
        z: The excess's large-sample score, as in the Gaussian-regulariser paper's Table 1.
    """

    dimensions: int
    skewness: float | None = None
    excess_kurtosis: float
    z: float
    p_kurtosis: float
    p_skewness: float | None = None


def gaussian_means(n: int, p: int) -> tuple[float, float]:
    """The exact means of b₁,ₚ and b₂,ₚ over sets of n Gaussian codes."""
    size = p * (p + 2)
    return size * ((n + 1) * (p + 1) - 6) / ((n + 1) * (n + 3)), size * (n - 1) / (n + 1)


def mardia_test(n: int, p: int, skewness: float | None, kurtosis: float) -> MardiaTest:
    """The tests of n codes in p dimensions, with p-values that hold when the codes are few.

    The textbook kurtosis test rejects most Gaussian sets of 1,000 codes in 100 dimensions.
    These use each statistic's exact mean, the kurtosis's exact variance, and longer tails.
    """
    size, p_skewness = p * (p + 2), None
    mean_skewness, mean_kurtosis = gaussian_means(n, p)
    variance = 8 * size * (n - 3) * (n - p - 1) * (n - p + 1) / ((n + 1) ** 2 * (n + 3) * (n + 5))
    z = (kurtosis - mean_kurtosis) / math.sqrt(variance)
    tails = stats.pearson3.sf(z, (p + 8) * math.sqrt(8 / (size * n))), stats.norm.cdf(z)
    if skewness is not None:
        freedom = size * (p + 1) / 6 / (1 + 6 * p / n)
        p_skewness = float(stats.chi2.sf(freedom * skewness / mean_skewness, freedom))
    return MardiaTest(
        dimensions=p,
        skewness=skewness,
        excess_kurtosis=kurtosis - size,
        z=(kurtosis - size) / math.sqrt(8 * size / n),
        p_kurtosis=min(1.0, 2 * float(min(tails))),
        p_skewness=p_skewness,
    )


def mardia_tests(codes: Tensor, pca: PCA) -> tuple[list[MardiaTest], MardiaTest | None]:
    """The tests at each of `DIMENSIONS` that the codes allow, and over all their dimensions.

    b₁,ₚ is the squared norm of the whitened third moments, so no N-by-N matrix is needed.
    """
    count, rank = len(codes), len(pca.axes)
    # N codes in N − 1 dimensions whiten to a regular simplex, whatever they were.
    allowed = min(rank, count - 2)
    width = min(allowed, DIMENSIONS[-1])
    third = torch.zeros(width, width, width, dtype=torch.float64)
    fourth = torch.zeros(rank, dtype=torch.float64)
    whitening = pca.axes.T / pca.variances.sqrt()
    for block in blocks(codes):
        white = (block - pca.mean) @ whitening
        fourth += white.square().cumsum(1).square().sum(0) / count
        for first in range(width):
            later = white[:, first:width]
            third[first, first:, first:] += (later * later[:, :1]).T @ later / count
    # Each moment is filed under its lowest index, so it stands for others too.
    i, j, k = torch.meshgrid(*[torch.arange(width)] * 3, indexing="ij")
    squares = third.square() * 3 / (1 + (j == i).double() + (k == i).double())

    def test(p: int) -> MardiaTest:
        skewness = float(squares[:p, :p, :p].sum()) if p <= width else None
        return mardia_test(count, p, skewness, float(fourth[p - 1]))

    overall = test(rank) if pca.complete and rank == allowed else None
    return [test(p) for p in DIMENSIONS if p <= allowed], overall


def worst_fault(tests: list[MardiaTest], count: int) -> tuple[float, str]:
    """The smallest p-value times the number of tests (Bonferroni), and its fault in words."""
    found = {(x.p_kurtosis, False, x.dimensions): x for x in tests}
    found |= {(x.p_skewness, True, x.dimensions): x for x in tests if x.p_skewness is not None}
    p_value, skewed, p = worst = min(found)
    # Few Gaussian codes fall short of the large-sample kurtosis by this much.
    heavy = found[worst].excess_kurtosis > -2 * p * (p + 2) / (count + 1)
    tails = "have heavier tails" if heavy else "are flatter or more clustered"
    fault = "are lopsided" if skewed else f"{tails} than a Gaussian"
    return min(1.0, p_value * len(found)), f"along their {p} widest axes they {fault}"
