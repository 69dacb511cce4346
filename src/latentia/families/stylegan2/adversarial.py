"""StyleGAN2's own training: lazy R1, path-length regularisation, style mixing, augmentation."""

import torch
from torch import Tensor, nn
from torch.optim import Adam

from latentia.core.errors import LatentiaError
from latentia.core.processes import joined
from latentia.families.stylegan2.augment import AdaptiveAugment
from latentia.families.stylegan2.config import Adversarial, GeneratorRun
from latentia.families.stylegan2.discriminator import Discriminator
from latentia.families.stylegan2.model import StyleGAN2
from latentia.families.stylegan2.recipe import GeneratorRecipe
from latentia.losses import logistic_loss, path_lengths, r1_penalty
from latentia.training.recipe import Phase, Terms


class AdversarialRecipe(GeneratorRecipe):
    mean_path: Tensor

    def __init__(self, run: GeneratorRun, method: Adversarial) -> None:
        super().__init__(run)
        self.method = method
        self.discriminator = Discriminator(method.discriminator)
        self.augment = AdaptiveAugment(method.augment_target, method.augment_images)
        self.register_buffer("mean_path", torch.zeros(()))

    def phases(self) -> list[Phase]:
        method = self.method
        generator = self._lazy_adam(self.generator, method.path_every, method.path_weight)
        discriminator = self._lazy_adam(self.discriminator, method.r1_every, method.r1_gamma)
        phases = [Phase("generator", generator, self._generator_loss)]
        if method.path_weight:
            phases.append(Phase("generator", generator, self._path_loss, method.path_every))
        phases.append(Phase("discriminator", discriminator, self._discriminator_loss))
        if method.r1_gamma:
            phases.append(Phase("discriminator", discriminator, self._r1_loss, method.r1_every))
        return phases

    def compile_parts(self) -> None:
        raise LatentiaError(
            "StyleGAN2's own training takes second derivatives, which torch.compile cannot. "
            "Leave out --compile."
        )

    def result(self) -> StyleGAN2:
        self.averaged.measure_average()
        return self.averaged

    def metrics(self) -> dict[str, float]:
        return {"augmentation/probability": self.augment.probability.item()}

    def _lazy_adam(self, network: nn.Module, every: int, weight: float) -> Adam:
        """A lazy regulariser adds a step to every `every`, so each step counts a little less."""
        share = every / (every + 1) if weight else 1.0
        return Adam(network.parameters(), self.method.learning_rate * share, (0.0, 0.99**share))

    def mixed_codes(self, count: int) -> Tensor:
        """Mapped noise; most codes switch to a second vector from a random row on."""
        rows, size = self.generator.shape.rows, self.generator.z_size
        device = self.generator.device
        first, second = self.generator.map(torch.randn(2 * count, size, device=device)).chunk(2)
        cut = torch.randint(1, rows, (count, 1))
        switched = (torch.arange(rows) >= cut) & (torch.rand(count, 1) < self.method.style_mixing)
        return torch.where(switched[..., None].to(device), second, first)

    def _synthesise(self, latent: Tensor) -> Tensor:
        return self.generator.synthesis(latent, fresh_noise=True)

    def _judge(self, images: Tensor) -> Tensor:
        return self.discriminator(self.augment(images))

    def _generator_loss(self, images: Tensor, step: int) -> Terms:
        made = self._synthesise(self.mixed_codes(len(images)))
        return {"adversarial": logistic_loss(self._judge(made), real=True)}

    def _path_loss(self, images: Tensor, step: int) -> Terms:
        lengths = path_lengths(self._synthesise, self.mixed_codes(len(images) // 2))
        self.mean_path.lerp_(joined(lengths).mean(), 0.01)
        weight = self.method.path_weight * self.method.path_every
        return {"path": weight * (lengths - self.mean_path).square().mean()}

    def _discriminator_loss(self, images: Tensor, step: int) -> Terms:
        with torch.no_grad():
            made = self._synthesise(self.mixed_codes(len(images)))
        made_logits, real_logits = self._judge(made), self._judge(images)
        self.augment.observe(joined(real_logits), step)
        return {
            "real": logistic_loss(real_logits, real=True),
            "made": logistic_loss(made_logits, real=False),
        }

    def _r1_loss(self, images: Tensor, step: int) -> Terms:
        # The gradient is taken at the augmented images: grid_sample has no second derivative.
        penalty = r1_penalty(self.discriminator, self.augment(images))
        return {"r1": self.method.r1_gamma * self.method.r1_every * penalty}
