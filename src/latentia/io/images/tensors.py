"""Between Pillow images and the tensors that models take."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor


def to_tensor(image: Image.Image) -> Tensor:
    """An RGB picture as (3, H, W) in [-1, 1]."""
    return torch.from_numpy(np.array(image)).permute(2, 0, 1) / 127.5 - 1


def to_image(pixels: Tensor) -> Image.Image:
    """(3, H, W) in [-1, 1] as an RGB picture, clipped and rounded."""
    return Image.fromarray(to_levels(pixels).permute(1, 2, 0).cpu().numpy())


def to_levels(pixels: Tensor) -> Tensor:
    """From [-1, 1] to bytes."""
    return ((pixels.detach().float() + 1) * 127.5).round().clamp(0, 255).to(torch.uint8)
