"""Which prior gives held-out codes the highest likelihood."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.distributions import MultivariateNormal

from latentia.analysis.priors import fit_prior
from latentia.analysis.results import Result
from latentia.core.components import PCA, blocks, fit_pca
from latentia.core.defaults import PriorKind
from latentia.core.mixture import Mixture

# Simplest first.
PRIORS: dict[PriorKind, str] = {
    "standard": "the standard normal, N(0, I)",
    "gaussian": "one Gaussian with the codes' own mean and covariance",
    "kmeans": "a Gaussian for each k-means cluster",
    "mixture": "a fitted Gaussian mixture",
}
_MOST_AXES, _CODES_PER_AXIS = 100, 10
_BLENDS = (0.001, 0.01, 0.03, 0.1, 0.3)


@dataclass(frozen=True)
class PriorFit(Result):
    """How well a prior predicts held-out codes, along their leading `dimensions` axes.

    Attributes:
        gain: Its mean log-likelihood less one fitted Gaussian's, in nats a code.
        error: The gain's standard error.
    """

    prior: PriorKind
    components: int
    dimensions: int
    gain: float
    error: float


def compare_priors(shuffled: Tensor, pca: PCA) -> tuple[PriorKind, list[PriorFit]]:
    """The simplest prior that is within two standard errors of the best, and each one's fit.

    Priors are fitted to 70% of the codes on their leading axes, and scored on 20%. Clusters have
    singular covariances, so each is blended with the overall one, by a share that the other 10%
    choose.
    """
    width = max(1, min(_MOST_AXES, len(pca.axes), len(shuffled) // _CODES_PER_AXIS))
    cuts, scale = [len(shuffled) * tenths // 10 for tenths in (7, 8)], pca.total**0.5
    # Axes that had seen the held-out codes would be those along which these happen to spread.
    axes = fit_pca(shuffled[: cuts[0]], approximate=True).axes[:width]
    # Not centred or scaled, so that N(0, I) stays what it was.
    turned = torch.cat([block @ axes.T for block in blocks(shuffled)])
    scores = {"standard": -(turned[cuts[1] :].square() + math.log(2 * math.pi)).sum(1) / 2}
    components = {"standard": 1}
    # Priors are kept in float32, which a far mean or an odd scale would strain.
    fitting, tuning, held_out = ((turned - turned[: cuts[0]].mean(0)) / scale).tensor_split(cuts)
    overall = fitting.T.cov() + torch.diag(1e-6 * pca.variances[:width] / pca.total)
    for kind in [*PRIORS][1:]:
        prior = fit_prior(fitting, kind)
        tuned = {x: float(_log_density(prior, tuning, overall, x).mean()) for x in _BLENDS}
        density = _log_density(prior, held_out, overall, max(tuned, key=tuned.__getitem__))
        scores[kind], components[kind] = density - width * math.log(scale), len(prior.weights)

    def gap(kind: str, other: str) -> tuple[float, float]:
        gaps = scores[kind] - scores[other]
        return float(gaps.mean()), float(gaps.std()) / len(gaps) ** 0.5

    best = max(PRIORS, key=lambda kind: float(scores[kind].mean()))
    winner = next(kind for kind in PRIORS if gap(best, kind)[0] <= 2 * gap(best, kind)[1] + 1e-9)
    return winner, [PriorFit(x, components[x], width, *gap(x, "gaussian")) for x in PRIORS]


def _log_density(prior: Mixture, rows: Tensor, overall: Tensor, blend: float) -> Tensor:
    factors, shared = prior.factors.double(), prior.shared.double()
    covariances = (factors.mT @ factors + shared.T @ shared).lerp(overall, blend)
    # One batched distribution is slower, and holds a copy of the rows for each component.
    parts = [
        MultivariateNormal(mean.double(), covariance, validate_args=False).log_prob(rows)
        for mean, covariance in zip(prior.means, covariances, strict=True)
    ]
    return (torch.stack(parts, 1) + prior.weights.log()).logsumexp(1)
