"""What both ways of training a generator share."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor

from latentia.core.codec import Code
from latentia.families.stylegan2.config import GeneratorRun, StyleGanConfig
from latentia.families.stylegan2.model import StyleGAN2
from latentia.io.images.dataset import ImageSet
from latentia.training.recipe import Recipe, update_average


class GeneratorRecipe(Recipe):
    """Keeps a generator and its moving average, which is the result."""

    def __init__(self, run: GeneratorRun) -> None:
        super().__init__()
        self.run = run
        self.generator = StyleGAN2(StyleGanConfig(generator=run.generator, card=run.card))
        self.averaged = copy.deepcopy(self.generator).requires_grad_(False).eval()

    def start_from(self, base: StyleGAN2) -> None:
        self.fingerprints["generator weights"] = base.fingerprint()
        for generator in (self.generator, self.averaged):
            generator.take_weights(base)

    def finish_step(self, step: int) -> None:
        half_life = self.run.average_images / self.run.batch_size
        update_average(self.averaged, self.generator, half_life, step)

    def result(self) -> StyleGAN2:
        return self.averaged

    def preview(self, images: Tensor) -> list[Tensor]:
        latents = self.averaged.sample(32, torch.Generator().manual_seed(0))
        return [self.averaged.decode(Code(row)) for row in latents.split(8)]

    def error(self, preview: Sequence[Tensor], data: ImageSet) -> float:
        """The squared Wasserstein distance of each pixel's values in samples from the images'."""
        made = torch.cat(list(preview)).cpu().double()
        real = data.batch([index * len(data) // len(made) for index in range(len(made))])
        return float((made.sort(0).values - real.sort(0).values).square().mean())
