"""Drawing a mouth that opens or closes, from the example whose shape is nearest."""

import torch
from torch import Tensor

from latentia.faces import landmarks
from latentia.faces.landmarks import LIPS
from latentia.faces.painter.appearance import FLARE, MOUTH
from latentia.faces.painter.model import Painter
from latentia.faces.parsing import FACE, ParsedFace
from latentia.faces.spline import warped_grid
from latentia.faces.window import Window
from latentia.networks.filters import blur, luma, masked_blur, masked_mean, ramp

# Within the lips' 40 points, from left to right, without the corners.
_TOP, _UPPER = torch.arange(1, 10), torch.arange(21, 30)
_BOTTOM, _LOWER = torch.arange(19, 10, -1), torch.arange(39, 30, -1)
# Teeth show where the lips are this far apart.
TEETH_SHOW = 0.035
# As a logarithm, relative to the skin around them.
_PALEST_LIPS = torch.tensor([0.12, 0.02, 0.08])[:, None, None]


def close_up(face: ParsedFace) -> tuple[Tensor, Tensor]:
    """The mouth's pixels in `MOUTH`, and its landmarks there."""
    centre = (face.points[LIPS].mean(0) / FACE.pixel).round() * FACE.pixel
    pixels = FACE.sample(face.pixels, MOUTH.at(centre).grid(), "nearest", "border")
    return pixels, face.points[LIPS] - centre


def opening(lips: Tensor) -> Tensor:
    """The gap between the lips, at their middle."""
    return (lips[..., _LOWER, 1] - lips[..., _UPPER, 1])[..., 2:7].mean(-1)


def _sag(lips: Tensor) -> Tensor:
    """How far the lips' middle lies below their corners, over their width."""
    return (lips[[25, 35], 1].mean() - lips[[0, 10], 1].mean()) / width(lips)


def width(lips: Tensor) -> Tensor:
    return (lips[10] - lips[0]).norm()


def descriptor(lips: Tensor, yaw: Tensor) -> Tensor:
    """Mouths look alike where these are near. Whether they are open counts most."""
    centred = lips - lips.mean(0)
    across, down = ((centred + landmarks.mirrored(centred)) / 2).T
    # A turned mouth is compared as it would look from the front.
    across = across / (1 - 0.3 * yaw.clamp(-1, 1) ** 2)
    facts = 2.5 * opening(lips).clamp_min(0).sqrt(), _sag(lips), 0.15 * yaw
    return torch.cat((across, down, torch.stack(facts)))


def teeth_colour(pixels: Tensor, lips: Tensor) -> Tensor:
    """The logarithm of that of the brightest places between the lips of a close-up, (3,)."""
    inside = blur(MOUTH.polygon(lips[20:]), 1.5) > 0.8
    return (masked_mean(pixels, inside * (luma(pixels) + FLARE) ** 4).flatten() + FLARE).log()


def usual_teeth(skin: Tensor) -> Tensor:
    """The colour of teeth beside skin of this colour, both as logarithms, (..., 3).

    Skin tells only part of the light: a dark face may be well lit, and a red one in white light.
    """
    change = skin - torch.tensor([0.835, 0.637, 0.572]).log()
    # Red varies least with the skin itself, so it tells most about the light.
    red = change[..., :1]
    level = 0.7 * red + 0.25 * (red + 0.4).clamp_max(0) - 0.2 * (change[..., 1:2] - red)
    cast = 0.5 * (change - change.mean(-1, keepdim=True))
    return torch.maximum(torch.tensor([0.81, 0.72, 0.67]).log() + level + cast, skin - 0.06)


def gaps(points: Tensor) -> Tensor:
    """How far apart a face's lips are, from left to right."""
    return points[LIPS][_LOWER, 1] - points[LIPS][_UPPER, 1]


def bent_like(points: Tensor, other: Tensor) -> Tensor:
    """The shifts that give a face's lips the curve of another's, from corner to corner."""
    lips, shifts = points[LIPS], torch.zeros_like(points)
    span = width(lips)
    outwards = (2 * (lips[:, 0] - lips[[0, 10], 0].mean()) / span) ** 2
    shifts[LIPS, 1] = (_sag(lips) - _sag(other[LIPS])) * span * (outwards - 0.3)
    return shifts


def parted(before: Tensor, after: Tensor, parting: Tensor) -> Tensor:
    """`after`, `parting` more open. Lips neither cross nor vanish, and close if they nearly do."""
    old, lips = before[LIPS], after[LIPS].clone()
    wanted = (gaps(before) + parting).clamp_min(0)
    if wanted[2:7].mean() < opening(old) - 0.008:
        wanted = wanted * ramp(wanted[2:7].mean(), 0.02, 0.05)
    excess = gaps(after) - wanted
    for outer, inner, share in ((_TOP, _UPPER, 0.35), (_BOTTOM, _LOWER, -0.65)):
        thickness, had = (x[outer, 1] - x[inner, 1] for x in (lips, old))
        lips[inner, 1] += share * excess
        lips[outer, 1] = lips[inner, 1] + had * (thickness / had).nan_to_num(1).clamp(0.75, 1.4)
    return torch.cat((after[: LIPS.start], lips, after[LIPS.stop :]))


def needs_redrawing(before: Tensor, after: Tensor) -> bool:
    """Lips that barely part are kept. So are teeth that show, if they need little stretching."""
    old, new = (opening(points[LIPS]).clamp_min(0) + 0.02 for points in (before, after))
    if max(old, new) < 0.042:
        return False
    widens = old > TEETH_SHOW + 0.02 and width(after[LIPS]) > 1.2 * width(before[LIPS])
    return bool(widens) or not 0.72 < new / old < 1.4


def _nearest(painter: Painter, lips: Tensor, yaw: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The best example's pixels, landmarks and light, mirrored if it is turned the other way."""
    turns = painter.mouth_faces[:, 3]
    shapes = torch.vmap(descriptor)(painter.lips, turns.abs())
    # Landmarks that cross have missed the line between closed lips, which the warp would smear.
    crossed = opening(painter.lips) < -0.004
    row = ((shapes - descriptor(lips, yaw.abs())).norm(dim=1) + crossed).argmin()
    pixels, points = painter.mouths[row] / 255, painter.lips[row]
    if turns[row] * yaw < 0:
        pixels, points = pixels.flip(2), landmarks.mirrored(points)
    return pixels, points, painter.mouth_faces[row]


def lips_mask(lips: Tensor, window: Window = MOUTH) -> Tensor:
    """The lips without their edges, or what lies between them."""
    return ramp(blur(window.polygon(lips[:20]) - window.polygon(lips[20:]), 1.0), 0.6, 0.95)


def draw(painter: Painter, face: ParsedFace, after: Tensor, under: Tensor) -> tuple[Tensor, Tensor]:
    """The new mouth and its opacity, in `FACE`.

    Args:
        after: The edited face's landmarks.
        under: The edited face but for its mouth.
    """
    lips = after[LIPS]
    window = MOUTH.at((lips.mean(0) / FACE.pixel).round() * FACE.pixel)
    pixels, points, light = _nearest(painter, lips, landmarks.yaw(after))
    places = warped_grid(window, lips, points)
    new = MOUTH.sample(pixels, places, "bicubic", "border").clamp(0, 1)
    new = blur(new, face.blur_to_match(float(light[4])))
    new = (new + FLARE).log()
    new = new + (face.contrast - 1) * (new - blur(new, 5.0))
    around = (FACE.sample(under, window.grid(), "nearest", "border").clamp(0, 1) + FLARE).log()
    whole, inside = window.polygon(lips[:20]), window.polygon(lips[20:])

    # The lips take the colour of the photo's own, and the skin that of the skin around it.
    own, own_lips = close_up(face)
    own = MOUTH.sample(
        masked_blur((own + FLARE).log(), lips_mask(own_lips), 7.0),
        warped_grid(window, lips[:20], own_lips[:20]),
        outside="border",
    )
    # The old mouth's corners leave dark pockets outside the lips, which go too.
    corners = torch.cdist(window.grid(), lips[None, [0, 10]]).amin(2)[None]
    closes = bool(opening(lips) < opening(own_lips))
    pockets = 0.06 if closes else 0.035
    opacity = ramp(blur(whole, 2.5), 0.1, 0.65).maximum(1 - ramp(corners / pockets, 0.5, 1.4))
    rim = (1 - ramp(blur(opacity, 1.5), 0.05, 0.4)) * ramp(blur(opacity, 6.0), 0, 0.02)
    skin_light = masked_blur(around - new, rim, 5.0)
    skin = masked_blur(around, rim, 10.0)
    # Teeth beside thin lips would make those too pale.
    own = own.minimum(skin + _PALEST_LIPS)
    lip_light = own - masked_blur(new, lips_mask(lips, window), 7.0)
    # Lips that a smile stretched are paler than they are at rest, and each is lit in its own way.
    tint = masked_mean(lip_light - skin_light, whole)
    lip_light = lip_light.lerp(skin_light + tint - (luma(tint) - 0.04).relu(), 1 if closes else 0.7)
    lit = new + torch.lerp(skin_light, lip_light, blur(whole, 1.0))
    if closes:
        # An example that was lit from above would burn out the lower lip.
        glare = ramp(luma(lit - skin), -0.08, 0.15)
        lit = lit.lerp(own, 0.65 * glare * ramp(blur(whole, 1.5), 0.4, 0.9))

    teeth = ramp(blur(inside, 1.2), 0.3, 0.8)
    theirs = usual_teeth((light[:3] + FLARE).log())
    if opening(points) > TEETH_SHOW:
        theirs = theirs.lerp(teeth_colour(pixels, points), 0.8)
    lit = lit.lerp(new + _teeth_light(face, theirs, skin_light, whole), teeth)
    picture = lit.exp() - FLARE + face.noise(window)
    placed = window.sample(torch.cat((picture, opacity)), FACE.grid(), "nearest")
    return placed[:3], placed[3:]


def _teeth_light(face: ParsedFace, theirs: Tensor, skin_light: Tensor, whole: Tensor) -> Tensor:
    """How the light on the photo's teeth differs from that on the example's, as a logarithm."""
    own = usual_teeth((face.skin_colour.flatten() + FLARE).log())
    across = luma(blur(skin_light, 12.0))
    return (own - theirs)[:, None, None] + 0.6 * (across - masked_mean(across, whole))
