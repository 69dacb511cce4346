"""Losses on small squares of large pictures, which sharpen them at the cost of small ones."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from latentia.families.encoders.runs import EncoderRun
from latentia.families.stylegan2.model import StyleGAN2
from latentia.networks.layers import resize
from latentia.networks.pretrained import Perceptual
from latentia.training.critics import FeatureCritics
from latentia.training.jitter import patches
from latentia.training.recipe import Phase, Terms

_CRITICS_RATE, _COARSE_WEIGHT = 1e-3, 10.0


class PatchLosses(nn.Module):
    """A perceptual distance for reconstructions, and critics for a grown generator's samples."""

    def __init__(self, run: EncoderRun) -> None:
        super().__init__()
        self.run = run
        self.critics = FeatureCritics() if run.losses.patch_critics else None

    def phases(self) -> list[Phase]:
        start = self.run.adversarial_start
        return [self.critics.phase(_CRITICS_RATE, start)] if self.critics else []

    def forward(
        self, network: Perceptual, generator: StyleGAN2, made: Tensor, real: Tensor, step: int
    ) -> Terms:
        run, size = self.run, real.shape[-1]
        made, real = patches(run.patch_size, resize(made, size), real)
        maps = network(real)
        terms = {"patch": run.losses.patch * network.compare(network(made), maps).mean()}
        if not run.added_widths:
            return terms
        half = -(-len(real) // 2)
        latent = generator.sample(half, torch.default_generator)
        old = generator.synthesis.until(latent, run.last_frozen_layer(generator.shape))
        samples = generator.synthesis.finish(old)
        # New levels cannot mend a sample's shapes, and would change its colours in trying.
        now, before = (resize(x, old.image.shape[-1] // 2) for x in (samples, old.image))
        terms["samples"] = _COARSE_WEIGHT * F.mse_loss(now, before)
        if self.critics and step >= run.adversarial_start:
            (samples,) = patches(run.patch_size, resize(samples, size))
            terms["patch_critics"] = run.losses.patch_critics * self.critics.fooling(
                samples, network(samples), real[:half], [x[:half] for x in maps]
            )
        return terms
