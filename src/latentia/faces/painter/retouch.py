"""Giving a painted expression the shading that real ones have."""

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
    both = torch.stack((picture, picture.flip(2)))
    plain, mirrored = trained(Retoucher)(both, torch.tensor(expression > 0))
    gain = blur((plain + mirrored.flip(2)) / 2 * skin, face.blur_to_match() / 2)
    return relit(change, min(abs(expression), 1) * _WINDOW.sample(gain, FACE.grid()))
