"""Putting glasses on, and taking them off. An `amount` of 1 is the whole difference."""

from dataclasses import replace

import torch
from torch import Tensor

from latentia.core.errors import CannotEdit
from latentia.faces import landmarks
from latentia.faces.eyeglasses import Glasses, draw
from latentia.faces.parsing import EYES, FACE, ParsedFace
from latentia.faces.paste import Change
from latentia.faces.window import Window
from latentia.networks.filters import blur, luma, ramp

_DESIGNS = (
    Glasses(),
    Glasses(height=0.32, squareness=2.8, top=0.066, drop=0.1, colour=(0.09, 0.045, 0.025)),
    Glasses(height=0.245, squareness=3.9, top=0.062, bottom=0.034, drop=0.07),
)


def _share(amount: float, low: float, high: float) -> float:
    return float(ramp(torch.tensor(amount), low, high))


def _hides_the_eyes(face: ParsedFace) -> bool:
    """Through clear lenses, the skin below the eyes is about as bright as the cheeks and nose."""

    def below(point: Tensor, drop: float) -> float:
        spot = Window(float(point[0]), float(point[1]) + drop, 0.16, 8, 3)
        return float(luma(FACE.sample(face.pixels, spot.grid())).median()) + 0.02

    eyes, nose = landmarks.eyes_and_mouth(face.points)[:2], face.points[landmarks.NOSE_TIP]
    lenses, cheeks = (torch.tensor([below(eye, drop) for eye in eyes]) for drop in (0.07, 0.28))
    return bool((lenses < 0.5 * cheeks).any() or lenses.max() < 0.42 * below(nose, -0.06))


def _pores(face: ParsedFace, hidden: Tensor) -> Tensor:
    """Fine texture for what the frames hid, from the skin just below them."""
    grey = luma(face.pixels)
    fine = (grey - blur(grey, 1.6)).clamp(-4 * face.grain, 4 * face.grain)
    return torch.lerp(fine, face.noise(FACE), hidden).roll(-15, 1)


def removal(face: ParsedFace) -> Change:
    """That of the glasses that the face wears."""
    worn = face.glasses
    assert worn
    if _hides_the_eyes(face):
        raise CannotEdit("its glasses hide its eyes")
    reach = ramp(blur(worn.frames, 7.0), 0.005, 0.04) * EYES.vignette(0.04)
    maps = torch.cat((worn.bare, worn.bare - worn.seen, reach))
    bare, tone, reach = EYES.sample(maps, FACE.grid(), "bicubic").split(3)
    change = Change.none(FACE).then(1.0, tone)
    return change.under(bare + _pores(face, face.frames), face.frames).within(reach)


def taken_off(whole: Change, amount: float) -> Change:
    return whole.within(torch.tensor(_share(amount, 0.03, 0.25)))


def put_on(change: Change, face: ParsedFace, points: Tensor, amount: float) -> Change:
    """The frames grow from wire to bold as `amount` does."""
    if amount <= 0 or face.glasses:
        return change
    design, bold = _DESIGNS[face.choice(len(_DESIGNS))], 0.45 + 0.55 * _share(amount, 0.15, 1.0)
    design = replace(
        design, top=bold * design.top, bottom=bold * design.bottom, arm=bold * design.arm
    )
    window = EYES.resized(2 * EYES.columns)
    layers = draw(design, points, window)
    maps = torch.cat((layers.frame, layers.arms, layers.lens, layers.shadow, layers.colour))
    maps = window.sample(blur(maps, max(face.blur_to_match(), 0.5)), FACE.grid(), "nearest")
    frame, arms, lens, shadow = maps[:4] * _share(amount, 0.02, 0.15)
    light = luma(face.skin_colour).clamp(0.25, 0.7) / 0.55
    # Nothing in a hazy photo is black.
    black = face.pixels.flatten(1)[:, ::7].quantile(0.005, 1)[:, None, None]
    change = change.then(1 - shadow * face.visible - 0.07 * lens, 0.025 * light * lens)
    opacity = torch.maximum(frame, arms * ramp(blur(face.visible, 4.0), 0.02, 0.3))
    return change.under(0.5 * black + maps[4:] * light + face.noise(FACE), opacity)
