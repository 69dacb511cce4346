"""The first DINO (Caron et al., 2021), for critics. Scores read DINOv2, so they stay apart."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from latentia.networks.pretrained import Perceptual, imagenet_scale, load_weights, unit_length

WIDTH, _SIDE, _PATCH, _HEADS, _DEPTH = 384, 224, 16, 6, 12
# The blocks whose tokens are given as maps.
_READ = 2, 5, 8, 11


class _Block(nn.Module):
    """Its layers have the names of the published weights."""

    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH, 1e-6), nn.LayerNorm(WIDTH, 1e-6)
        self.attn = nn.ModuleDict(
            {"qkv": nn.Linear(WIDTH, 3 * WIDTH), "proj": nn.Linear(WIDTH, WIDTH)}
        )
        self.mlp = nn.ModuleDict(
            {"fc1": nn.Linear(WIDTH, 4 * WIDTH), "fc2": nn.Linear(4 * WIDTH, WIDTH)}
        )

    def forward(self, x: Tensor) -> Tensor:
        heads = self.attn["qkv"](self.norm1(x)).unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        x = x + self.attn["proj"](F.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2))
        return x + self.mlp["fc2"](F.gelu(self.mlp["fc1"](self.norm2(x))))


class DinoFeatures(Perceptual):
    """ViT-S/16's class token as a map of one place, and then four maps of its patches."""

    def __init__(self, file: str | None = None) -> None:
        super().__init__()
        self.cls_token = nn.Parameter(torch.empty(1, 1, WIDTH))
        self.pos_embed = nn.Parameter(torch.empty(1, 1 + (_SIDE // _PATCH) ** 2, WIDTH))
        self.patch_embed = nn.ModuleDict({"proj": nn.Conv2d(3, WIDTH, _PATCH, _PATCH)})
        self.blocks = nn.ModuleList(_Block() for _ in range(_DEPTH))
        self.norm = nn.LayerNorm(WIDTH, 1e-6)
        load_weights(self, "timm/vit_small_patch16_224.dino", file, "method.dino_file")
        self.requires_grad_(False)

    def forward(self, images: Tensor) -> list[Tensor]:
        x = imagenet_scale(F.interpolate(images, _SIDE, mode="bilinear"))
        x = self.patch_embed["proj"](x).flatten(2).mT
        x = torch.cat((self.cls_token.expand(len(x), -1, -1), x), 1) + self.pos_embed
        maps = []
        for index, block in enumerate(self.blocks):
            x = block(x)
            if index in _READ:
                maps.append(self.norm(x[:, 1:]).unflatten(1, (_SIDE // _PATCH, -1)).movedim(3, 1))
        return [*map(unit_length, (self.norm(x[:, 0])[..., None, None], *maps))]

    def weigh(self, stage: int, squares: Tensor) -> Tensor:
        return squares.sum(1) / (1 + len(_READ))
