"""The principal components of many codes, without a second copy of them in float64."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

# With more codes and more dimensions than this, only the leading components are found.
EXACT, _LEADING = 2048, 256
_BLOCK_VALUES = 1 << 22


def blocks(codes: Tensor) -> Iterator[Tensor]:
    """The rows in float64, a few megabytes at a time."""
    return (block.double() for block in codes.split(max(1, _BLOCK_VALUES // codes.shape[1])))


@dataclass(frozen=True)
class Spectrum:
    """Variances divide by N, as Mardia's statistics do.

    Attributes:
        variances: Along each axis that rounding cannot explain, widest first.
        axes: Unit rows.
        total: The variance along all axes, found or not.
        whole: No axis was left unfound.
    """

    mean: Tensor
    variances: Tensor
    axes: Tensor
    total: float
    whole: bool

    @property
    def rank(self) -> int:
        return len(self.variances)

    @property
    def effective_rank(self) -> float:
        """The participation ratio: how many equal axes would spread the variance as evenly."""
        rest = max(self.total - float(self.variances.sum()), 0)
        squares = float(self.variances.square().sum()) + rest**2 / max(
            len(self.mean) - self.rank, 1
        )
        return self.total**2 / squares

    @property
    def offset(self) -> float:
        """The mean's length over the spread's."""
        return float(self.mean.norm()) / self.total**0.5

    def whitened(self, codes: Tensor, count: int | None = None) -> Iterator[Tensor]:
        """Blocks of the codes' leading coordinates, each of variance 1."""
        matrix = (self.axes[:count] / self.variances[:count, None].sqrt()).T
        return ((block - self.mean) @ matrix for block in blocks(codes))


def spectrum_of(codes: Tensor) -> Spectrum:
    """The spectrum of codes, (N, D), that are finite and not all equal."""
    count, width = codes.shape
    mean = torch.stack([block.sum(0) for block in blocks(codes)]).sum(0) / count
    spreads = (
        torch.stack([(block - mean).square().sum(0) for block in blocks(codes)]).sum(0) / count
    )

    def times_covariance(matrix: Tensor | None) -> Tensor:
        product = torch.zeros((), dtype=torch.float64)
        for block in blocks(codes):
            block = block - mean
            product = product + block.T @ (block if matrix is None else block @ matrix)
        return product / count

    whole = min(count, width) <= EXACT
    if width <= min(count, EXACT):
        variances, columns = torch.linalg.eigh(times_covariance(None))
    elif whole:
        _, singular, axes = torch.linalg.svd(codes.double() - mean, full_matrices=False)
        variances, columns = (singular.square() / count).flip(0), axes.T.flip(1)
    else:
        rng = torch.Generator().manual_seed(0)
        basis = torch.randn(width, _LEADING, generator=rng, dtype=torch.float64)
        for _ in range(3):
            basis = torch.linalg.qr(times_covariance(basis))[0]
        variances, columns = torch.linalg.eigh(basis.T @ times_covariance(basis))
        columns = basis @ columns
    # Rounding adds a little variance along every axis, and that of an empty axis is not Gaussian.
    rounding = columns.square().T @ (mean.square() + spreads) * _precision(codes) ** 2
    kept = variances > rounding.clamp_min(1e-13 * variances[-1])
    kept[-1] = True
    return Spectrum(
        mean, variances[kept].flip(0), columns.T[kept].flip(0), float(spreads.sum()), whole
    )


def _precision(codes: Tensor) -> float:
    """The relative step of the coarsest format that holds the values, whatever their own."""
    few = codes[:256]
    if few.round().equal(few):
        return 0
    formats = (torch.bfloat16, torch.float16, torch.float32, torch.float64)
    return next(torch.finfo(f).eps for f in formats if few.to(f).to(few.dtype).equal(few))
