"""Encoding by optimisation, from an encoder's answer or with no encoder at all."""

from math import prod

import torch
from torch import Tensor, nn

from latentia.analysis.lbfgs import minimise
from latentia.analysis.optimising import Optimising
from latentia.core.codec import Code, Codec, Decoder, images_per_batch, require_images
from latentia.core.components import principal_axes
from latentia.core.errors import LatentiaError
from latentia.losses.manifold import inner, unit_rows
from latentia.networks.acceleration import is_accelerated
from latentia.networks.fast.packing import lower_precision
from latentia.networks.layers import resize

# One squared standard deviation of movement costs as much as this mean squared error.
_PRICE = 1e-4
# At equal cost, a row of W+ can leave the others this far, beside a move of all together.
_ROW_FREEDOM = 0.3
# The same for each value of the detail, beside the detail's own size.
_DETAIL_FREEDOM = 300.0
_TRIALS_PER_STEP, _STEPS_WITHOUT_ENCODER = 5, 10


class Refined(Optimising):
    """`model`, with `steps` steps of L-BFGS, of five trials each, on each code that it gives.

    Movement is measured in the prior's standard deviations and has a price, which keeps a code
    where edits work; along the model's directions it costs double. Without an encoder, codes start
    from the prior's mean.
    """

    def __init__(self, model: Decoder, steps: int) -> None:
        super().__init__(model, steps)
        drawn = model.sample(4000, torch.Generator().manual_seed(0))
        axes, spreads = principal_axes((drawn[:, 0] if model.layered else drawn.flatten(1)).cpu())
        self.mean = nn.Buffer(drawn.mean(0), persistent=False)
        # A root of the prior's covariance, which acts on a row of W+ or on any other whole latent.
        self.root = nn.Buffer((axes.T * spreads @ axes).to(drawn), persistent=False)

    @torch.no_grad()
    def encode(self, images: Tensor) -> Code:
        require_images(images)
        images = resize(images.to(self.mean), self.input_size, self.aspect)
        # A gradient takes several times as much memory as decoding does.
        return Code.join([self._refine(x) for x in images.split(images_per_batch(2 * self.size))])

    def _coloured(self, steps: Tensor) -> Tensor:
        """From standard deviations to the latent's own units. The map is symmetric."""
        if self.layered:
            shared = steps.mean(1, keepdim=True)
            return (shared * steps.shape[1] ** 0.5 + _ROW_FREEDOM * (steps - shared)) @ self.root
        return (steps.flatten(1) @ self.root).view_as(steps)

    def _shifted(self, start: Code, place: Tensor) -> Code:
        sizes = [x[0].numel() for x in (start.latent, *start.detail.values())]
        latent, *parts = place.split(sizes, 1)
        detail = {
            name: x + part.view_as(x) * _DETAIL_FREEDOM * inner(x, x).sqrt() / x[0].numel()
            for (name, x), part in zip(start.detail.items(), parts, strict=True)
        }
        moved = start.latent + self._coloured(latent.view_as(start.latent))
        return self.model.anchored(Code(moved, detail))

    def _refine(self, images: Tensor) -> Code:
        start, pinned = Code(self.mean.expand(len(images), *self.latent_shape)), None
        if isinstance(self.model, Codec):
            start = self.model.encode(images)
        extra = sum(x[0].numel() for x in start.detail.values())
        if isinstance(self.model, Codec) and self.directions:
            pinned = self._coloured(torch.stack([*self.directions.values()]).to(images))
        rows = unit_rows(pinned, start.latent)

        def cost(place: Tensor) -> Tensor:
            made = resize(self.model.decode(self._shifted(start, place)), images.shape[-1])
            along = place[:, : rows.shape[1]] @ rows.T
            movement = place.square().sum(1) + along.square().sum(1)
            return (made - images).square().mean((1, 2, 3)) / _PRICE + movement

        place = images.new_zeros(len(images), prod(self.latent_shape) + extra)
        with lower_precision():
            place = minimise(cost, place, _TRIALS_PER_STEP * self.steps)
        return self._shifted(start, place)


def with_refinement(model: Decoder, refine: int | None = None) -> Codec:
    """`model` with `refine` steps of optimisation in its encoding. A bare generator needs some."""
    if isinstance(model, Codec) and not refine:
        return model
    if is_accelerated(model):
        raise LatentiaError("Refinement needs exact gradients. Leave --fast out.")
    if refine == 0:
        raise LatentiaError("A generator without an encoder needs --refine 1 or more.")
    if model.unrefinable:
        raise LatentiaError(f"{model.unrefinable} Leave --refine out.")
    return Refined(model, refine or _STEPS_WITHOUT_ENCODER)
