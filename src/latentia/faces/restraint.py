"""What no edit may do: touch someone else's head, or bring colour to a photo that has none."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from latentia.faces.parsing import ParsedFace, head_mask
from latentia.faces.paste import Change
from latentia.io.images.alignment import Frame
from latentia.networks.filters import luma, ramp

# A photo is monochrome if its brightness tells its colour to within this, which allows for JPEG.
_MONOCHROME = 3 / 255
_KNOTS = 17


def sparing(change: Change, face: ParsedFace, others: Sequence[Frame]) -> Change:
    """`change`, but not on the heads in `others`, unless this face is in front of them."""
    frame = face.frame
    near = [x for x in others if np.hypot(*(x.centre - frame.centre)) < frame.side + x.side]
    if not near:
        return change
    places = frame.to_photo(change.window.grid())
    heads = [head_mask(torch.from_numpy(x.from_photo(places)).float() / 1.1) for x in near]
    own = ramp(face.masks(change.window)[:1], 0.6, 0.95)
    return change.within(1 - torch.stack(heads).amax(0) * (1 - own))


def _hats(brightness: Tensor) -> Tensor:
    """The basis of piecewise linear curves, from (1, H, W) to (knots, H, W)."""
    knots = torch.arange(_KNOTS)[:, None, None]
    return (1 - (brightness.clamp(0, 1) * (_KNOTS - 1) - knots).abs()).relu()


def toning(face: ParsedFace) -> Tensor | None:
    """For a grey or sepia photo, the curves from brightness to each channel less green."""
    pixels = face.pixels[:, ::5, ::5]
    basis, tints = _hats(luma(pixels)).flatten(1).T, (pixels - pixels[1]).flatten(1).T
    # Over brightnesses that the photo lacks, the tint runs straight on to none in black and white.
    steps = F.pad(torch.eye(_KNOTS), (0, 0, 1, 1)).diff(dim=0)
    curves = torch.linalg.solve(basis.T @ basis + 0.1 * steps.T @ steps, basis.T @ tints)
    return curves if (basis @ curves - tints).norm(dim=1).quantile(0.95) < _MONOCHROME else None


def toned(change: Change, face: ParsedFace, curve: Tensor) -> Change:
    """`change`, with what it draws in the photo's own toning."""
    window = change.window
    old = window.sample(face.seen_in(window), window.grid() + change.flow.permute(1, 2, 0))
    gain, bias = luma(change.gain), luma(change.bias)
    was, now = (
        torch.einsum("pc,phw->chw", curve, _hats(x)) for x in (luma(old), luma(old) * gain + bias)
    )
    tint = now - gain * was
    return replace(change, gain=gain.expand(3, -1, -1), bias=bias + tint - luma(tint))
