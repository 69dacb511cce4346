"""Which prior gives held-out codes the highest likelihood."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.distributions import MultivariateNormal

from latentia.analysis.diagnosis.spectrum import Spectrum, blocks
from latentia.analysis.priors import fit_prior
from latentia.core.config import PriorKind
from latentia.core.mixture import Mixture

# Simplest first.
KINDS: tuple[PriorKind, ...] = ("standard", "gaussian", "kmeans", "mixture")
_MOST_CODES, _MOST_AXES, _CODES_PER_AXIS = 10_000, 100, 10
_BLENDS = (0.001, 0.01, 0.03, 0.1, 0.3)


def prior_contest(codes: Tensor, spectrum: Spectrum) -> tuple[PriorKind, list[dict[str, Any]]]:
    """The winner, and each prior's mean log-likelihood beside one Gaussian's, in nats a code.

    Priors are fitted to 70% of the codes on their leading axes, and scored on 20%. Clusters have
    singular covariances, so each is blended with the overall one, by a share that the other 10%
    choose. The simplest prior wins that is within two standard errors of the best.
    """
    rng = torch.Generator().manual_seed(0)
    chosen = codes[torch.randperm(len(codes), generator=rng)[:_MOST_CODES]]
    width = max(1, min(_MOST_AXES, len(chosen) // _CODES_PER_AXIS))
    # Not centred or scaled, so that N(0, I) stays what it was.
    turned = torch.cat([block @ spectrum.axes[:width].T for block in blocks(chosen)])
    fitting, tuning, held_out = turned.tensor_split([len(turned) * 7 // 10, len(turned) * 8 // 10])
    mean, overall = fitting.mean(0), torch.atleast_2d(fitting.T.cov())
    overall += torch.diag(1e-6 * spectrum.variances[:width])
    scores = {"standard": -(held_out.square() + math.log(2 * math.pi)).sum(1) / 2}
    components = {"standard": 1}
    # Priors are kept in float32, which a far mean or an odd scale would strain.
    scale = spectrum.total**0.5
    for kind in KINDS[1:]:
        prior = fit_prior((fitting - mean) / scale, kind)

        def score(rows: Tensor, blend: float, prior: Mixture = prior) -> Tensor:
            density = _log_density(prior, (rows - mean) / scale, overall / scale**2, blend)
            return density - turned.shape[1] * math.log(scale)

        scores[kind] = score(held_out, max(_BLENDS, key=lambda b: float(score(tuning, b).mean())))
        components[kind] = prior.shape.components

    def gap(kind: str, other: str) -> tuple[float, float]:
        gaps = scores[kind] - scores[other]
        return float(gaps.mean()), float(gaps.std()) / len(gaps) ** 0.5

    best = max(KINDS, key=lambda kind: float(scores[kind].mean()))
    winner = next(kind for kind in KINDS if gap(best, kind)[0] <= 2 * gap(best, kind)[1] + 1e-9)
    rows = [
        {"prior": kind, "components": components[kind], "dimensions": turned.shape[1]}
        | dict(zip(("gain", "error"), gap(kind, "gaussian"), strict=True))
        for kind in KINDS
    ]
    return winner, rows


def _log_density(prior: Mixture, rows: Tensor, overall: Tensor, blend: float) -> Tensor:
    factors, shared = prior.factors.double(), prior.shared.double()
    covariances = (factors.mT @ factors + shared.T @ shared).lerp(overall, blend)
    parts = [
        MultivariateNormal(mean.double(), covariance, validate_args=False).log_prob(rows)
        for mean, covariance in zip(prior.means, covariances, strict=True)
    ]
    return (torch.stack(parts, 1) + prior.weights.log()).logsumexp(1)
