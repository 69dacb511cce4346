"""How the content of one small picture moved to give another."""

import torch
import torch.nn.functional as F
from torch import Tensor


def smooth(x: Tensor, sigma: float) -> Tensor:
    """A Gaussian blur of (B, C, H, W) that repeats the edges."""
    reach, channels = int(3 * sigma) + 1, x.shape[1]
    taps = (
        (-((torch.arange(-reach, reach + 1) / sigma) ** 2) / 2).softmax(0).expand(channels, 1, -1)
    )
    x = F.conv2d(F.pad(x, [reach] * 4, "replicate"), taps[:, :, None], groups=channels)
    return F.conv2d(x, taps[..., None], groups=channels)


def sample(x: Tensor, points: Tensor) -> Tensor:
    """The values of (1, C, h, w) at (1, H, W, 2) points, whose x and y run from -1 to 1."""
    return F.grid_sample(x, points, "bicubic", "border", align_corners=False)


def displace(x: Tensor, flow: Tensor) -> Tensor:
    """Each pixel takes the value found at its own place plus the flow."""
    places = F.affine_grid(torch.eye(2, 3)[None], list(x.shape), align_corners=False)
    return sample(x, places + flow.permute(0, 2, 3, 1))


def estimate_flow(before: Tensor, after: Tensor, side: int = 64) -> Tensor:
    """A smooth flow, (1, 2, side, side), with `displace(before, flow)` close to `after`.

    This is Lucas and Kanade's method with shrinking windows. It is damped, so that flat areas and
    newly drawn things such as teeth cause little motion.
    """
    before, after = (
        F.interpolate(x, side, mode="bilinear", antialias=True) for x in (before, after)
    )
    flow = torch.zeros(1, 2, side, side)
    for blur, window in ((2.0, 6.0), (1.0, 4.0), (0.5, 2.5)):
        # Without their local means, a change of lighting does not pass for motion.
        source, target = (smooth(x, blur) - smooth(x, 4 * blur + 2) for x in (before, after))
        for _ in range(4):
            moved = displace(source, flow)
            dy, dx = torch.gradient((moved + target) / 2, dim=(2, 3))
            error = target - moved
            products = torch.stack((dx * dx, dx * dy, dy * dy, dx * error, dy * error), 1).mean(2)
            xx, xy, yy, xe, ye = smooth(products, window).unbind(1)
            damping = 0.3 * smooth(error.square().mean(1, keepdim=True), window)[:, 0] + 1e-4
            xx, yy = xx + damping, yy + damping
            step = torch.stack((yy * xe - xy * ye, xx * ye - xy * xe), 1) / (xx * yy - xy * xy)
            flow = flow + smooth(step.clamp(-1, 1), 1.0) * (2 / side)
    return flow
