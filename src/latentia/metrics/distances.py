"""Distances between two sets of feature vectors. None forms a whole N-by-N matrix."""

import torch
from torch import Tensor

from latentia.metrics.features import KEPT, Features
from latentia.metrics.registry import register
from latentia.metrics.results import Spread

NEIGHBOURS = 3
_BLOCK = 500
_KEPT = f"at most {KEPT} pictures a side"
_NEAR = f"{NEIGHBOURS} neighbours; {_KEPT}"


@register("frechet", "sets", better="lower", network="dino")
def frechet(made: Features, real: Features) -> float:
    """The squared Fréchet distance between two Gaussians.

    For covariances AᵀA and BᵀB, the trace of the root of their product is the sum of the singular
    values of ABᵀ. That needs no matrix root, and holds at any rank.
    """
    first, second = made.moments, real.moments
    a, b = first.factor, second.factor
    spread = a.square().sum() + b.square().sum() - 2 * torch.linalg.svdvals(a @ b.T).sum()
    return float((first.mean - second.mean).square().sum() + spread.relu())


@register(
    "kernel", "sets", better="lower", network="dino", method=f"cubic kernel, unbiased; {_KEPT}"
)
def kernel_distance(made: Features, real: Features) -> float:
    """KID's unbiased squared MMD, with the kernel (x·y / D + 1)³ (Bińkowski et al., 2018)."""
    first, second = made.rows.double(), real.rows.double()

    def kernel(products: Tensor) -> float:
        return float((products / first.shape[1] + 1).pow(3).sum())

    def total(a: Tensor, b: Tensor) -> float:
        return sum(kernel(block @ b.T) for block in a.split(_BLOCK))

    def within(a: Tensor) -> float:
        return (total(a, a) - kernel(a.square().sum(1))) / (len(a) * (len(a) - 1))

    return within(first) + within(second) - 2 * total(first, second) / (len(first) * len(second))


@register("precision", "sets", better="higher", network="dino", method=_NEAR)
def precision(made: Features, real: Features) -> float:
    """The share of made pictures that lie as near some real one as its third neighbour does.

    This and recall are those of Kynkäänniemi et al. (2019).
    """
    queries, references = made.rows.double(), real.rows.double()
    radii = torch.cat(
        [
            torch.cdist(block, references).kthvalue(NEIGHBOURS + 1).values
            for block in references.split(_BLOCK)
        ]
    )
    inside = [(torch.cdist(block, references) <= radii).any(1) for block in queries.split(_BLOCK)]
    return float(torch.cat(inside).double().mean())


@register("recall", "sets", better="higher", network="dino", method=_NEAR)
def recall(made: Features, real: Features) -> float:
    return precision(real, made)


register("fid", "sets", better="lower", network="inception")(frechet)


@register("inception_score", "sets", better="higher", network="inception")
def inception_score(made: Features, real: Features) -> Spread:
    """exp(mean KL(p(y|x) ‖ p(y))), as its mean and deviation over ten splits."""
    used = made.classes[made.classes[:, 0] > 0]
    means = used[:, 1:] / used[:, :1]
    scores = (means[:, 0] - torch.xlogy(means[:, 1:], means[:, 1:]).sum(1)).exp()
    return Spread(float(scores.mean()), float(scores.std(correction=0)))


def nearest(queries: Tensor, references: Tensor) -> Tensor:
    """Each query's squared distance from its nearest reference."""
    blocks = queries.split(_BLOCK)
    return torch.cat([torch.cdist(block, references).amin(1).square() for block in blocks])
