"""Principal component analysis, without a second copy of many vectors in float64."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

# With more vectors and more dimensions than this, an approximate PCA finds only the leading axes.
EXACT, _LEADING = 2048, 256
_BLOCK_VALUES = 1 << 22


def blocks(vectors: Tensor) -> Iterator[Tensor]:
    """The rows in float64, a few megabytes at a time."""
    return (block.double() for block in vectors.split(max(1, _BLOCK_VALUES // vectors.shape[1])))


@dataclass(frozen=True)
class PCA:
    """Principal components, in float64. Variances divide by N, as Mardia's statistics do.

    Attributes:
        axes: Unit rows, widest first. A sign is arbitrary, so each one's largest entry is positive.
        variances: Along each axis.
        column_variances: Along each of the vectors' own coordinates.
        complete: No axis was left unfound.
    """

    mean: Tensor
    axes: Tensor
    variances: Tensor
    column_variances: Tensor
    complete: bool

    @property
    def total(self) -> float:
        """The variance along all axes, found or not."""
        return float(self.column_variances.sum())

    @property
    def effective_rank(self) -> float:
        """The participation ratio: how many equal axes would spread the variance as evenly."""
        rest = max(self.total - float(self.variances.sum()), 0)
        unfound = max(len(self.mean) - len(self.axes), 1)
        return self.total**2 / (float(self.variances.square().sum()) + rest**2 / unfound)


def fit_pca(vectors: Tensor, approximate: bool = False) -> PCA:
    """The principal components of (N, D)."""
    count, width = vectors.shape
    mean = torch.stack([x.sum(0) for x in blocks(vectors)]).sum(0) / count
    squares = torch.stack([(x - mean).square().sum(0) for x in blocks(vectors)]).sum(0)

    def times_covariance(matrix: Tensor | None = None) -> Tensor:
        centred = (x - mean for x in blocks(vectors))
        products = (x.T @ (x if matrix is None else x @ matrix) for x in centred)
        return sum(products, mean.new_zeros(())) / count

    complete = not approximate or min(count, width) <= EXACT
    if not complete:
        rng = torch.Generator().manual_seed(0)
        basis = torch.randn(width, _LEADING, generator=rng, dtype=torch.float64)
        for _ in range(3):
            basis = torch.linalg.qr(times_covariance(basis))[0]
        variances, columns = torch.linalg.eigh(basis.T @ times_covariance(basis))
        variances, axes = variances.flip(0), (basis @ columns).T.flip(0)
    elif width <= count:
        variances, columns = torch.linalg.eigh(times_covariance())
        variances, axes = variances.flip(0), columns.T.flip(0)
    else:
        _, singular, axes = torch.linalg.svd(vectors.double() - mean, full_matrices=False)
        variances = singular.square() / count
    axes = axes * axes.gather(1, axes.abs().argmax(1, keepdim=True)).sign()
    return PCA(mean, axes, variances.clamp_min(0), squares / count, complete)


def principal_axes(vectors: Tensor) -> tuple[Tensor, Tensor]:
    """The unit axes along which (N, D) varies, and the standard deviation along each."""
    pca = fit_pca(vectors)
    spreads = (pca.variances * len(vectors) / max(len(vectors) - 1, 1)).sqrt()
    kept = spreads > 1e-4 * spreads[0]
    return pca.axes[kept].float(), spreads[kept].float()
