"""Critics on a frozen ResNet's features (Sauer et al., 2021), which sharpen a decoder early."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from latentia.losses import hinge_loss
from latentia.networks.critics import PatchCritic
from latentia.networks.pretrained import Perceptual
from latentia.training.jitter import Jitter
from latentia.training.recipe import Phase, Terms


class FeatureCritics(nn.Module):
    """One patch critic on the pixels, and one on each of three ResNet-18 maps.

    Args:
        maps: The critics of another network's maps.
    """

    def __init__(self, maps: Sequence[PatchCritic] = ()) -> None:
        super().__init__()
        self.pixels = PatchCritic((3, 32, 64, 128), halvings=3)
        self.maps = nn.ModuleList(
            maps
            or [
                PatchCritic((64, 96, 128), halvings=2),
                PatchCritic((128, 128, 128), halvings=1),
                PatchCritic((256, 128, 128), halvings=0),
            ]
        )
        # The pixels and maps of the step's real, then made, images, for the critics' turn.
        self._seen: list[Tensor] = []

    def forward(self, images: Tensor, maps: Sequence[Tensor]) -> list[Tensor]:
        # The maps have unit length per position; the critics want unit variance per channel.
        scaled = [x * x.shape[1] ** 0.5 for x in maps]
        logits = [critic(x) for critic, x in zip(self.maps, scaled, strict=True)]
        return [x.float() for x in (self.pixels(images * 2), *logits)]

    def phase(self, learning_rate: float, start: int, name: str = "critics") -> Phase:
        """Their turn, which follows the decoder's."""
        optimizer = torch.optim.Adam(self.parameters(), learning_rate, (0.0, 0.99), fused=True)
        return Phase(name, optimizer, self._loss, start=start)

    def decoder_losses(
        self, features: Perceptual, made: Tensor, real: Tensor, paired: int, judged: bool = True
    ) -> tuple[Tensor, Tensor | None]:
        """The perceptual distance of the first `paired` images and, if `judged`, all images' loss.

        An image and its reconstruction are jittered alike, so one pass through the ResNet serves
        both.
        """
        jitter = Jitter.draw(real)
        real, made = jitter(real), jitter(made)
        real_maps, made_maps = features(real), features(made)
        distance = features.compare(
            [x[:paired] for x in made_maps], [x[:paired] for x in real_maps]
        ).mean()
        if not judged:
            return distance, None
        return distance, self.fooling(made, made_maps, real, real_maps)

    def fooling(
        self, made: Tensor, made_maps: Sequence[Tensor], real: Tensor, real_maps: Sequence[Tensor]
    ) -> Tensor:
        """The loss of `made`. The critics learn from it and as many `real` images in their turn."""
        # No critic reads the stem's map.
        made_maps, real_maps = made_maps[1:], real_maps[1:]
        both = zip((real, *real_maps), (made, *made_maps), strict=True)
        self._seen = [torch.cat((a, b.detach())) for a, b in both]
        return -torch.stack([x.mean() for x in self(made, made_maps)]).sum()

    def _loss(self, images: Tensor, step: int) -> Terms:
        pixels, *maps = self._seen
        names = ("pixels", "fine", "middle", "coarse", "last")[: len(self._seen)]
        halves = (logits.chunk(2) for logits in self(pixels, maps))
        return {
            name: hinge_loss(real, made) for name, (real, made) in zip(names, halves, strict=True)
        }
