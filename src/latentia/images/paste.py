"""Carrying a model's edit over to the photo, at the photo's own resolution.

A model's output is small and imperfect, so it is never pasted. Only the change between its
reconstruction and its edit is, in three parts. What moved is warped, which keeps pores and hairs.
What is left of the change is added. Where that remainder is strong, new content has replaced old,
so the photo's fine detail fades there; it would show through as a ghost.
"""

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from latentia.images.alignment import Frame, clip_box, crop
from latentia.images.motion import ramp, sample, smooth, track
from latentia.images.read import to_tensor
from latentia.images.write import to_image

_STRIP_PIXELS = 1 << 20


def _reach(points: Tensor) -> Tensor:
    """1 over the face, falling to 0 just inside the frame."""
    return 1 - ramp(points.abs().pow(3).sum(-1, keepdim=True).pow(1 / 3), 0.65, 0.97)


def paste_change(image: Image.Image, frame: Frame, before: Tensor, after: Tensor) -> Image.Image:
    """A copy of `image` that changes within `frame` as `before` does into `after`.

    Args:
        before, after: The frame's content, (3, S, S) in [-1, 1].
    """
    size = before.shape[-1]
    motion = track(before[None], after[None])
    fields = torch.cat((motion.remainder, motion.novelty), 1)
    # What the photo fades to: the model's picture, in the photo's colours.
    missed = to_tensor(crop(image, frame, size)) - before
    coarse = before + smooth(missed[None], size / 32)
    if frame.side < size:
        fields = smooth(fields, size / frame.side / 2)

    box = left, top, right, bottom = clip_box(frame.bounds(), image)
    region = to_tensor(image.crop(box))[None].contiguous()
    corner, extent = torch.tensor([left, top]), torch.tensor([right - left, bottom - top])
    centre = torch.from_numpy(frame.centre).float() - corner
    axes, inverse = (torch.from_numpy(x).float() for x in (frame.axes, np.linalg.inv(frame.axes)))
    result = image.copy()
    # Strips keep the memory small beside the photo's own, however large the face.
    for rows in torch.arange(bottom - top).split(max(_STRIP_PIXELS // (right - left), 1)):
        places = torch.stack(torch.meshgrid(torch.arange(right - left), rows, indexing="xy"), -1)
        points = (places[None] + 0.5 - centre) @ inverse
        weight = _reach(points)
        sources = points + weight * sample(motion.flow, points).permute(0, 2, 3, 1)
        moved = sample(region, (sources @ axes + centre) / extent * 2 - 1)
        added, fade = (sample(fields, points) * weight[:, None, ..., 0]).split(3, 1)
        pixels = moved.lerp(sample(coarse, sources), fade.clamp(0, 1)) + added
        inside = Image.fromarray((weight[0, ..., 0] > 0).numpy())
        result.paste(to_image(pixels[0]), (left, top + int(rows[0])), inside)
    return result
