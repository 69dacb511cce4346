"""Giving a painted expression the shading and shape that real ones have."""

import torch

from latentia.faces.networks import Retoucher
from latentia.faces.painter.appearance import relit
from latentia.faces.parsing import FACE, ParsedFace, halved, trained
from latentia.faces.paste import Change
from latentia.networks.filters import blur

_WINDOW = Retoucher.window


def retouched(change: Change, face: ParsedFace, expression: float) -> Change:
    """`change` and then the retoucher's, in full if `expression` is 1 or -1."""
    skin = change.moved(face.visible * (1 - face.frames))
    picture, skin = halved(torch.cat((change.of(face.pixels).clamp(0, 1), skin)), _WINDOW).split(3)
    maps = trained(Retoucher)(torch.stack((picture, picture.flip(2))), torch.tensor(expression > 0))
    maps[1][1, 0] *= -1
    gain, flow = ((x[0] + x[1].flip(2)) / 2 for x in maps)
    gain = blur(gain * skin, face.blur_to_match() / 2)
    maps = min(abs(expression), 1) * torch.cat((gain, flow * blur(skin, 4.0)))
    gain, flow = _WINDOW.sample(maps, FACE.grid()).split(3)
    return relit(change, gain).warped(flow, "bicubic")
