"""The difference between two pictures, split into what moved and what is new."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from latentia.networks.filters import blur, ramp

# Motion is estimated at this side, whatever the pictures' own.
_SIDE = 64


@dataclass(frozen=True)
class Motion:
    """`after = displace(before, flow) + remainder`.

    Attributes:
        flow: (B, 2, 64, 64), x then y, in half-sides of the picture.
        novelty: (B, 1, H, W), from 0 to 1: how far new content has replaced the old.
    """

    flow: Tensor
    remainder: Tensor
    novelty: Tensor


def estimate_motion(before: Tensor, after: Tensor) -> Motion:
    """Compare square pictures, (B, 3, S, S) in [-1, 1]."""
    unit = before.shape[-1] / _SIDE
    with torch.autocast(before.device.type, enabled=False):
        flow = estimate_flow(before, after)
        remainder = after - displace(before, flow)
        # A broad change of tone replaces nothing.
        marks = remainder - blur(remainder, 4 * unit)
        strength = blur(marks.square().mean(1, keepdim=True), 1.5 * unit).sqrt()
    return Motion(flow, remainder, ramp(strength, 0.07, 0.16))


def sample(x: Tensor, points: Tensor, padding: str = "border") -> Tensor:
    """The values of (B, C, h, w) at (B, H, W, 2) points, whose x and y run from -1 to 1."""
    if x.is_mps:
        # Older versions of torch refuse both bicubic sampling and a border there.
        return sample(x.cpu(), points.cpu(), padding).to(x.device)
    return F.grid_sample(x, points, "bicubic", padding, align_corners=False)


def displace(x: Tensor, flow: Tensor) -> Tensor:
    """Each pixel takes the value found at its own place plus the flow."""
    identity = torch.eye(2, 3, device=x.device)[None]
    places = F.affine_grid(identity, [1, *x.shape[1:]], align_corners=False)
    return sample(x, places + _resized(flow, x.shape[-1]).permute(0, 2, 3, 1))


def _resized(x: Tensor, side: int) -> Tensor:
    return x if x.shape[-1] == side else F.interpolate(x, side, mode="bilinear", antialias=True)


def estimate_flow(before: Tensor, after: Tensor) -> Tensor:
    """A smooth flow with `displace(before, flow)` close to `after`.

    This is Lucas and Kanade's method with shrinking windows. It is damped, so that flat areas and
    newly drawn things such as teeth cause little motion.
    """
    before, after = _resized(before, _SIDE), _resized(after, _SIDE)
    flow = before.new_zeros(len(before), 2, _SIDE, _SIDE)
    for sigma, window in ((2.0, 6.0), (1.0, 4.0), (0.5, 2.5)):
        # Without their local means, a change of lighting does not pass for motion.
        source, target = (blur(x, sigma) - blur(x, 4 * sigma + 2) for x in (before, after))
        for _ in range(4):
            moved = displace(source, flow)
            dy, dx = torch.gradient((moved + target) / 2, dim=(2, 3))
            error = target - moved
            pairs = ((dx, dx), (dx, dy), (dy, dy), (dx, error), (dy, error), (error, error))
            products = torch.stack([(a * b).mean(1) for a, b in pairs], 1)
            xx, xy, yy, xe, ye, ee = blur(products, window).unbind(1)
            xx, yy = xx + 0.3 * ee + 1e-4, yy + 0.3 * ee + 1e-4
            step = torch.stack((yy * xe - xy * ye, xx * ye - xy * xe), 1)
            step = step / (xx * yy - xy * xy)[:, None]
            flow = flow + blur(step.clamp(-1, 1), 1.5) * (2 / _SIDE)
    return flow
