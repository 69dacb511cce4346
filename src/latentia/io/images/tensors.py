"""Between Pillow images and the tensors that models take and give."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from latentia.core.codec import Code, Decoder
from latentia.networks.fast.packing import lower_precision


def to_tensor(image: Image.Image) -> Tensor:
    """An RGB picture as (3, H, W) in [-1, 1]."""
    return torch.from_numpy(np.array(image)).permute(2, 0, 1) / 127.5 - 1


def to_image(pixels: Tensor) -> Image.Image:
    """(3, H, W) in [-1, 1] as an RGB picture, clipped and rounded."""
    return Image.fromarray(to_levels(pixels).permute(1, 2, 0).cpu().numpy())


@torch.no_grad()
@lower_precision()
def render_all(model: Decoder, code: Code) -> list[Image.Image]:
    """A picture for each code. Eight bits hide most of what bfloat16 rounds away."""
    return [*map(to_image, model.decode(code.to(model.device)))]


def render(model: Decoder, code: Code) -> Image.Image:
    return render_all(model, code)[0]


def to_levels(pixels: Tensor) -> Tensor:
    """From [-1, 1] to bytes."""
    return ((pixels.detach().float() + 1) * 127.5).round().clamp(0, 255).to(torch.uint8)
