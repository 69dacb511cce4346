"""A direction from too few examples for a classifier.

The difference of two means of five codes is nearly all chance: hair, light, background. But what
people name mostly sits in one part of the picture. So the difference is shrunk towards the local
principal component that explains it best, by Bayesian model averaging, and the more examples there
are, the more of the rest is kept.
"""

import math
from collections.abc import Mapping
from functools import cached_property
from itertools import product

import torch
import torch.nn.functional as F
from torch import Tensor

from latentia.analysis.directions import prior_latents
from latentia.core.codec import Decoder
from latentia.core.components import principal_axes
from latentia.core.reporter import Reporter
from latentia.networks.layers import average_pool

_MOST_AXES, _GLOBAL_AXES = 128, 5
# The pictures' side while components are found, the windows' widths there, and their spacing.
_SIDE, _WINDOWS, _SPACING = 64, (5, 10), 8
# A subject is mostly within this many of those pixels from the middle.
_CENTRE = 14
# The gap between two classes that is expected along one component, in deviations, and the variance
# that is expected in all others together.
_GAP, _REST = 2.0, 1.6
# Another direction is held fixed unless it is this like the new one, and the examples differ in it.
_ALIKE, _STANDARD_ERRORS = 0.3, 2.0


class FewExamples:
    """Works in the whitened coordinates of a model's prior, whose latents are vectors or W+."""

    def __init__(self, model: Decoder, reporter: Reporter) -> None:
        self.model, self.reporter = model, reporter
        drawn = prior_latents(model)
        self.mean = drawn.mean(0)
        self.axes, self.spreads = (x[:_MOST_AXES] for x in principal_axes(self._vectors(drawn)))

    @staticmethod
    def suits(model: Decoder) -> bool:
        return model.can_sample and (model.layered or len(model.latent_shape) == 1)

    def direction(self, low: Tensor, high: Tensor, others: Mapping[str, Tensor]) -> Tensor:
        """From the latents `low` to `high`, leaving the directions `others` as they are."""
        gap, noise = self._white(high).mean(0) - self._white(low).mean(0), _noise(low, high)
        if len(low) == len(high) == 1:
            # Two pictures of one thing differ by little but the change, which counts as strength 2.
            return self._holding((high - low)[0] / 2, others, gap, noise=0)
        found = self._holding(self._coloured(self._shrunk(gap, noise)), others, gap, noise)
        unit = F.normalize(self._white(found[None])[0], dim=0)
        # An encoder spreads some attributes more widely than the prior does.
        spread = (self._white(torch.cat((low, high))) @ unit).std().clamp(1, 2)
        return self._coloured(unit * spread)

    def scores(self, low: Tensor, high: Tensor, latents: Tensor) -> Tensor:
        """Positive for the `latents` that are more like `high`."""
        ends = [self._white(side).mean(0) for side in (low, high)]
        normal = self._shrunk(ends[1] - ends[0], _noise(low, high))
        return (self._white(latents) - (ends[0] + ends[1]) / 2) @ normal

    def _shrunk(self, gap: Tensor, noise: float) -> Tensor:
        """The posterior mean, if the true gap is one component plus a little of everything."""
        components, log_prior = self._components
        along, variance = components @ gap, noise + _REST / len(gap)
        share = _GAP**2 / (_GAP**2 + variance)
        chances = (share * along.square() / (2 * variance) + log_prior).softmax(0)
        local = (chances * share * along) @ components
        return local.lerp(gap, 1 - noise / variance)

    def _holding(
        self, found: Tensor, others: Mapping[str, Tensor], gap: Tensor, noise: float
    ) -> Tensor:
        if not others:
            return found
        own, held = self._white(found[None])[0], torch.stack([*others.values()])
        units = F.normalize(self._white(held), dim=1)
        alike = (units @ F.normalize(own, dim=0)).abs() > _ALIKE
        held = held[~(alike & ((units @ gap).abs() > _STANDARD_ERRORS * noise**0.5))]
        # With as many directions as dimensions, nothing would be left to move.
        held = held[: len(own) // 2]
        amounts = own @ torch.linalg.pinv(self._white(held))
        return found - torch.tensordot(amounts, held, 1)

    @cached_property
    @torch.no_grad()
    def _components(self) -> tuple[Tensor, Tensor]:
        """For each window, the unit step that most changes the edges in it, and its log prior."""
        steps = torch.cat((torch.zeros(1, len(self.axes)), torch.eye(len(self.axes))))
        latents = torch.stack([self.mean + self._coloured(step) for step in steps])
        batches = latents.to(self.model.device).split(self.model.batch_size)
        made = self.reporter.track(map(self.model.decode, batches), "Measuring", len(batches))
        images = torch.cat([average_pool(x, _SIDE).cpu() for x in made])
        changes = images[1:] - images[0]
        edges = changes - F.avg_pool2d(changes, 9, 1, 4, count_include_pad=False)
        pixels, centres = torch.arange(_SIDE) + 0.5, range(_SPACING, _SIDE, _SPACING)
        found = [*torch.eye(len(self.axes))[:_GLOBAL_AXES]]
        distances = [_SIDE / 4] * len(found)
        for width, y, x in product(_WINDOWS, centres, centres):
            window = (-((pixels[:, None] - y) ** 2 + (pixels - x) ** 2) / (2 * width**2)).exp()
            # Subnormal numbers are slow.
            seen = (edges * F.threshold(window, 1e-4, 0)).flatten(1)
            found.append(torch.linalg.eigh(seen @ seen.T).eigenvectors[:, -1])
            distances.append(math.hypot(y - _SIDE / 2, x - _SIDE / 2))
        return torch.stack(found), -torch.tensor(distances).square() / (2 * _CENTRE**2)

    def _vectors(self, latents: Tensor) -> Tensor:
        return latents.mean(1) if self.model.layered else latents

    def _white(self, latents: Tensor) -> Tensor:
        """Not centred, so it serves offsets too."""
        return self._vectors(latents) @ self.axes.T / self.spreads

    def _coloured(self, white: Tensor) -> Tensor:
        return (white * self.spreads @ self.axes).expand(self.model.latent_shape).clone()


def _noise(low: Tensor, high: Tensor) -> float:
    """The variance of the difference of the two means, along a whitened axis."""
    # An encoder's codes vary less than the prior's along most.
    return 0.6 * (1 / len(low) + 1 / len(high))
