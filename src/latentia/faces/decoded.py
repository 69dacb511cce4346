"""The change of a photo for a model without a painter, from the model's own pictures.

Those are small and imperfect, so they are never pasted. Only the difference between the
reconstruction and the edit is, in three parts. What moved is warped, which keeps pores and hairs.
What is left is added. Where that remainder is strong, new content has replaced old, so the photo's
fine detail fades there; it would show through as a ghost.
"""

from torch import Tensor

from latentia.faces.parsing import ParsedFace, head_mask
from latentia.faces.paste import Change
from latentia.faces.window import square
from latentia.networks.filters import blur, masked_mean, ramp, resized
from latentia.networks.motion import displace, estimate_motion

_COARSE = square(64)


def _region(face: ParsedFace, difference: Tensor, flow: Tensor) -> Tensor:
    """Where much changes or moves: within the face, or on the head if more changes there."""
    size = blur(resized(difference, _COARSE.shape).square().mean(0, keepdim=True), 1.5).sqrt()
    skin, head = ramp(blur(face.masks(_COARSE)[:1], 1.0), 0.15, 0.7), head_mask(_COARSE.grid())
    within = head if masked_mean(size, head * (1 - skin)) > 1.5 * masked_mean(size, skin) else skin
    large = ramp(size / ((size * within).max() + 1e-6), 0.2, 0.45)
    large = large.maximum(ramp(flow.norm(dim=0) / _COARSE.pixel, 0.7, 1.4))
    return ramp(blur(large, 1.5), 0.05, 0.6) * within * _COARSE.vignette(0.15)


def decoded_change(face: ParsedFace, before: Tensor, after: Tensor) -> Change:
    """The face changes as `before` does into `after`, which are (3, S, S) in [-1, 1]."""
    size = before.shape[-1]
    motion, window = estimate_motion(before[None], after[None]), square(max(size, 256))
    # What the photo fades to: the model's picture, in the photo's colours.
    before = (before + 1) / 2
    coarse = before + blur(face.seen_in(square(size)) - before, size / 32)
    fade = motion.novelty[0]
    bias = fade * displace(coarse[None], motion.flow)[0] + motion.remainder[0] / 2
    maps = (1 - fade.expand(3, -1, -1), bias, motion.flow[0])
    change = Change(window, *(resized(x, window.shape) for x in maps))
    return change.within(
        resized(_region(face, (after + 1) / 2 - before, motion.flow[0]), window.shape)
    )
