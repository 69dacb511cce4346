"""Losses that need torch alone, for use in any training loop."""

from latentia.losses.adversarial import logistic_loss, path_lengths, r1_penalty
from latentia.losses.latent import offset_loss

__all__ = ["logistic_loss", "offset_loss", "path_lengths", "r1_penalty"]
