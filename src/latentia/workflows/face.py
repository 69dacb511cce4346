"""Editing one face of a photo."""


import torch
from PIL import Image
from torch import Tensor

from latentia.core import Code, Codec
from latentia.images.alignment import Frame
from latentia.images.paste import paste_change
from latentia.images.read import Photo, to_tensor
from latentia.images.write import to_image


class EncodedFace:
    """One face of a photo, encoded once and then edited as often as wanted."""

    @torch.no_grad()
    def __init__(self, model: Codec, photo: Photo, frame: Frame) -> None:
        self.model, self.photo, self.frame = model, photo, frame
        self.code = model.encode(to_tensor(photo.aligned(frame, model.input_size))[None])
        self._before = self._render(self.code)

    @torch.no_grad()
    def edited(self, offset: Tensor, onto: Image.Image, frame: Frame | None = None) -> Image.Image:
        """`onto`, which is the photo or an earlier edit of it, with this face moved by `offset`.

        Args:
            frame: The face's place in `onto`, if that has been cropped or shrunk.
        """
        if not offset.any():
            return onto
        after = self._render(self.code.moved(offset))
        return paste_change(onto, frame or self.frame, self._before, after)

    def _render(self, code: Code) -> Tensor:
        return to_tensor(self.photo.from_srgb(to_image(self.model.decode(code)[0])))
