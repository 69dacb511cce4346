"""Masks for blending a result over its original in other tools."""

from PIL import Image, ImageChops, ImageFilter

_ANY = [0] + [255] * 255
# In a larger box, one changed pixel would round to none.
_WIDEST = 7


def change_mask(before: Image.Image, after: Image.Image) -> Image.Image:
    """White wherever a pixel differs. It fades out just beyond, where the two are the same."""
    changed = ImageChops.difference(before, after).point(_ANY * 3).convert("L").point(_ANY)
    box = ImageFilter.BoxBlur(min(max(min(before.size) // 256, 1), _WIDEST))
    return changed.filter(box).point(_ANY).filter(box)
