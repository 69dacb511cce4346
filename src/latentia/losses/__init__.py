"""Losses that need torch alone, for use in any training loop."""

from latentia.losses.adversarial import (
    hinge_loss,
    logistic_loss,
    offset_loss,
    path_lengths,
    r1_penalty,
)
from latentia.losses.gaussian import GaussianLoss, gaussian_loss
from latentia.losses.manifold import Manifold
from latentia.losses.manipulation import manipulation_loss
from latentia.losses.moments import greg, kurtosis_loss, skewness_loss
from latentia.losses.standard import kl_divergence, mmd_loss, sigreg

__all__ = [
    "GaussianLoss",
    "Manifold",
    "gaussian_loss",
    "greg",
    "hinge_loss",
    "kl_divergence",
    "kurtosis_loss",
    "logistic_loss",
    "manipulation_loss",
    "mmd_loss",
    "offset_loss",
    "path_lengths",
    "r1_penalty",
    "sigreg",
    "skewness_loss",
]
