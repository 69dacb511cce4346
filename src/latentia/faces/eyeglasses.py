"""Drawing a pair of glasses on a face, at any resolution.

Lengths are in distances between the eyes, which is about 63 mm. Pictures run from 0 to 1.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from latentia.faces import landmarks
from latentia.faces.window import Window
from latentia.networks.filters import blur


@dataclass(frozen=True)
class Glasses:
    """A design.

    Attributes:
        width, height: A lens's half-axes.
        squareness: The exponent of its superellipse; 2 is an ellipse.
        taper: How much it narrows downwards, and `sweep` how much it rises outwards.
        top, bottom: The rim's thickness.
        arm: The thickness of the arms and their hinges, and `wing` how far those stand out.
        drop: How far a lens's centre lies below the eye, and `bridge` the bridge above that centre.
        gloss: The strength of highlights, and `shadow` that of the shadow on the skin.
    """

    width: float = 0.42
    height: float = 0.275
    squareness: float = 3.4
    taper: float = 0.13
    sweep: float = 0.09
    top: float = 0.08
    bottom: float = 0.044
    arm: float = 0.08
    wing: float = 0.07
    drop: float = 0.085
    bridge: float = 0.12
    colour: tuple[float, float, float] = (0.04, 0.035, 0.035)
    gloss: float = 0.7
    shadow: float = 0.25


@dataclass(frozen=True)
class Layers:
    """Maps of a window. `frame`, `arms`, `lens` and `shadow` are masks, (1, H, W)."""

    colour: Tensor
    frame: Tensor
    arms: Tensor
    lens: Tensor
    shadow: Tensor


def _to_segment(x: Tensor, y: Tensor, start: Tensor, end: Tensor) -> Tensor:
    (dx, dy), x, y = end - start, x - start[0], y - start[1]
    share = ((x * dx + y * dy) / (dx * dx + dy * dy + 1e-8)).clamp(0, 1)
    return torch.hypot(x - share * dx, y - share * dy)


def draw(design: Glasses, points: Tensor, window: Window) -> Layers:
    """Fit `design` to a face's landmarks."""
    left, right, *corners = landmarks.eyes_and_mouth(points)
    apart, middle = (right - left).norm(), (left + right) / 2
    # A turned head brings the eyes together, but not nearer to the mouth.
    unit = torch.maximum(apart, 0.86 * ((corners[0] + corners[1]) / 2 - middle).norm())
    cos, sin = (right - left) / apart
    axes = torch.stack((torch.stack((cos, sin)) / apart, torch.stack((-sin, cos)) / unit), 1)
    own, (x, y) = (points - middle) @ axes, ((window.grid() - middle) @ axes).unbind(-1)
    # The lenses stand before the eyes, so they shift with the nose, and less at their outer ends.
    turn = (0.8 * own[landmarks.NOSE_BRIDGE, 0]).clamp(-0.18, 0.18)
    shift = torch.stack((turn, design.drop + 0.12 * (own[landmarks.NOSE_TIP, 1] - 0.52)))
    across, down = x - shift[0] * (1 - 0.3 * x * x), y - shift[1]

    # Each lens is a superellipse in (u, v), and `outside` about the distance from it.
    u = across.abs() - (design.width + 0.12)
    v = down + design.sweep * u * (0.3 + (down / design.height).clamp(0, 1))
    u = u * (1 + design.taper * (v / design.height).clamp(-1, 1) * (1 - 0.6 * (4 * u).tanh()))
    n = design.squareness
    a, b = (u / design.width).abs() + 1e-4, (v / design.height).abs() + 1e-4
    radius = (a**n + b**n) ** (1 / n)
    slope = torch.hypot(
        *((c / radius) ** (n - 1) / d for c, d in ((a, design.width), (b, design.height)))
    )
    outside = (radius - 1) / slope
    half = (design.top + (design.bottom - design.top) * (2 * v / design.height).sigmoid()) / 2

    # Each part is the depth of a pixel within it, which is negative outside.
    rim = half - outside.abs()
    arch = (down + design.bridge - 1.6 * across * across).abs()
    bridge = torch.minimum(0.45 * design.top - arch, torch.minimum(outside, 0.3 - across.abs()))
    edge, level = 2 * design.width + 0.12, -0.6 * design.height
    stub = torch.tensor([[edge - 0.1, level], [edge + design.wing, level]])
    hinge = torch.minimum(0.55 * design.arm - _to_segment(across.abs(), down, *stub), outside)
    front = torch.stack((rim, bridge, hinge)).amax(0)
    arms = torch.full_like(front, -1)
    for side, ear in ((-1, landmarks.LEFT_EAR), (1, landmarks.RIGHT_EAR)):
        start = torch.stack((side * (edge + design.wing) + 0.7 * shift[0], level + shift[1]))
        end = own[ear] + torch.tensor([0.04 * side, -0.06])
        end[1] = start[1] + 0.6 * (end[1] - start[1])
        # An arm that runs inwards from its hinge is behind the head.
        if side * (end[0] - start[0]) > 0:
            arms = arms.maximum(0.5 * design.arm - _to_segment(x, y, start, end))

    pixel = window.pixel / float(unit)
    frame, arm, lens = ((d / pixel + 0.5).clamp(0, 1)[None] for d in (front, arms, -outside))
    both = torch.maximum(frame, arm)
    # Lit from above, a rounded rim shines where its surface faces upwards.
    relief = blur(both, round(max(0.2 * design.top / pixel, 0.6), 1))
    upward = torch.gradient(relief, dim=1)[0] * max(0.5 * design.top / pixel, 1.5)
    glint = upward.clamp(0, 1) ** 2 * relief * (1.2 + (5 * across + 2 * down + 1).sin())
    colour = torch.tensor(design.colour)[:, None, None] * (1 + 0.5 * upward) + design.gloss * glint
    cast = blur(both, round(0.035 / pixel, 1)).roll(round(0.07 / pixel), 1)
    return Layers(colour.clamp(0, 1), frame, arm, lens, design.shadow * (1.5 * cast).clamp_max(1))
