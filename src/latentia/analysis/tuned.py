"""Pivotal tuning (Roich et al., 2021): fit the generator to an image, around the image's code."""

from typing import Protocol, runtime_checkable

import torch
import torch.nn.functional as F
from torch import Tensor

from latentia.analysis.optimising import Optimising
from latentia.analysis.refined import with_refinement
from latentia.core.codec import Code, Codec, Decoder, require_images
from latentia.core.errors import LatentiaError
from latentia.networks.acceleration import is_accelerated
from latentia.networks.fast.packing import lower_precision
from latentia.networks.layers import resize
from latentia.networks.pretrained import ResNetFeatures

_LEARNING_RATE, _PERCEPTUAL, _PERCEPTUAL_SIDE = 0.02, 0.03, 256


@runtime_checkable
class _Tunable(Protocol):
    def untuned_detail(self) -> dict[str, Tensor]: ...


class Tuned(Optimising):
    """Adds tuned kernels to the detail of each code that `pivots` gives. The latent stays.

    Args:
        model: The model itself, of which `pivots` may be a refining form.
    """

    def __init__(self, model: Decoder, pivots: Codec, steps: int) -> None:
        if not isinstance(model, _Tunable):
            raise LatentiaError("Only a StyleGAN2's generator can be tuned. Leave --tune out.")
        if is_accelerated(model):
            raise LatentiaError("Tuning needs exact gradients. Leave --fast out.")
        super().__init__(pivots, steps)
        self._start, self._encode = model.untuned_detail(), pivots.encode
        self.perceptual = ResNetFeatures().to(model.device)

    @property
    def detail_shapes(self) -> dict[str, tuple[int, ...]]:
        return super().detail_shapes | {k: tuple(x.shape[1:]) for k, x in self._start.items()}

    @torch.no_grad()
    def encode(self, images: Tensor) -> Code:
        require_images(images)
        images = resize(images.to(self.device, torch.float32), self.input_size, self.aspect)
        pivots = self._encode(images)
        return Code.join([self._tune(pivots[n : n + 1], x) for n, x in enumerate(images.split(1))])

    @torch.enable_grad()
    @lower_precision()
    def _tune(self, pivot: Code, image: Tensor) -> Code:
        factors = {name: x.clone().requires_grad_() for name, x in self._start.items()}
        code = Code(pivot.latent, {**pivot.detail, **factors})
        optimizer = torch.optim.Adam(factors.values(), _LEARNING_RATE, (0.8, 0.99))
        decay = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.1, self.steps)
        side = min(max(image.shape[-1], 32), _PERCEPTUAL_SIDE)
        wanted = self.perceptual(resize(image, side))
        for _ in range(self.steps):
            made = resize(self.model.decode(code), image.shape[-1])
            distance = self.perceptual.compare(self.perceptual(resize(made, side)), wanted).mean()
            (F.mse_loss(made, image) + _PERCEPTUAL * distance).backward(inputs=[*factors.values()])
            optimizer.step()
            optimizer.zero_grad()
            decay.step()
        return Code(code.latent, {name: x.detach() for name, x in code.detail.items()})


def optimising(model: Decoder, refine: int | None, tune: int | None) -> Codec:
    """`model` as it encodes, with so many steps of refinement and then of tuning."""
    pivots = with_refinement(model, refine)
    return Tuned(model, pivots, tune) if tune else pivots
