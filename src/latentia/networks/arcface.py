"""ArcFace on IR-SE50, which tells whether two aligned faces are one person."""

from pathlib import Path
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from latentia.core.errors import LatentiaError, Unavailable
from latentia.core.limits import require_modest_zip
from latentia.networks.backbones import Backbone, published_name
from latentia.networks.layers import BatchNorm, average_pool, resize


class ArcFace(nn.Module):
    """Frozen, and in evaluation mode whatever its parent is told."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = Backbone()
        self.output_layer = nn.Sequential(
            BatchNorm(512),
            nn.Identity(),
            nn.Flatten(),
            nn.Linear(512 * 7 * 7, 512),
            nn.BatchNorm1d(512),
        )
        self.requires_grad_(False).eval()

    @classmethod
    def read(cls, file: str | None) -> Self:
        """The network in `model_ir_se50.pth`, which has no address to download it from."""
        if file is None:
            raise Unavailable(
                "Identity needs ArcFace's weights, model_ir_se50.pth, which pSp and e4e link to. "
                "Name that file with --arcface-file."
            )
        try:
            require_modest_zip(Path(file))
            published = torch.load(Path(file), "cpu", weights_only=True)
            state = {published_name(name): tensor for name, tensor in published.items()}
            network = cls()
            network.load_state_dict(state)
            if not all(tensor.isfinite().all() for tensor in state.values()):
                raise ValueError("the weights are not finite")
        except Exception as error:  # A damaged pickle can raise anything.
            raise LatentiaError(
                f"{file} does not hold ArcFace IR-SE50. Name a whole copy of model_ir_se50.pth."
            ) from error
        return network

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    def forward(self, images: Tensor) -> Tensor:
        """Unit vectors, (B, 512), for faces that are aligned as FFHQ is."""
        face = average_pool(resize(images, 256, 1)[..., 35:223, 32:220], 112)
        return F.normalize(self.output_layer(self.backbone(face)[-1]).float())

    def similarity(self, first: Tensor, second: Tensor) -> Tensor:
        """The cosine of each pair, (B,)."""
        return (self(first) * self(second)).sum(1)
