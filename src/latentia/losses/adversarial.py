"""The losses of GANs and their encoders, most of them StyleGAN2's (Karras et al., 2020)."""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor


def logistic_loss(logits: Tensor, *, real: bool) -> Tensor:
    """The mean cross-entropy of calling every input real, or every input made."""
    return F.softplus(-logits.float() if real else logits.float()).mean()


def hinge_loss(real: Tensor, made: Tensor) -> Tensor:
    """A critic's loss for its logits, unless they are above 1 if real and below -1 if made."""
    return F.relu(1 - real.float()).mean() + F.relu(1 + made.float()).mean()


def r1_penalty(critic: Callable[[Tensor], Tensor], real: Tensor) -> Tensor:
    """Half the squared norm of the critic's gradient at real inputs, averaged over the batch."""
    real = real.detach().requires_grad_()
    (gradient,) = torch.autograd.grad(critic(real).sum(), real, create_graph=True)
    return gradient.flatten(1).square().sum(1).mean() / 2


def path_lengths(synthesise: Callable[[Tensor], Tensor], latent: Tensor) -> Tensor:
    """How strongly each code, (B, rows, D), moves its image along a random image direction.

    This is |Jᵀy| per row, as a root mean square over the rows, for y ~ N(0, I / pixels).
    """
    if not latent.requires_grad:
        latent = latent.detach().requires_grad_()
    images = synthesise(latent)
    direction = torch.randn_like(images) / math.sqrt(images[0, 0].numel())
    (gradient,) = torch.autograd.grad((images * direction).sum(), latent, create_graph=True)
    return gradient.square().sum(2).mean(1).sqrt()


def offset_loss(latent: Tensor) -> Tensor:
    """e4e's pull towards W: each row's distance from row 0, summed, then averaged over the batch.

    Args:
        latent: Codes, (B, rows, D).
    """
    return torch.linalg.vector_norm(latent[:, 1:] - latent[:, :1], dim=2).sum(1).mean()
