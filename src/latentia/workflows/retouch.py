"""One photo under edit: encoded once, previewed quickly, and finished at full size on request."""

from dataclasses import replace

import torch
from PIL import Image
from torch import Tensor

from latentia.core import Code, Codec
from latentia.images.alignment import Frame, clip_box
from latentia.images.read import Photo, to_tensor
from latentia.images.write import to_image
from latentia.workflows.face import FaceEdit

PREVIEW_SIDE = 512


class Retouch:
    """The edits of a photo's faces or, without `frames`, of its central part as the model draws it.

    Attributes:
        chosen: The face that `move`, `preview` and `code` are about, from 0 at the left.
        before: What the preview is compared with. Both are in sRGB.
    """

    before: Image.Image

    def __init__(
        self, model: Codec, photo: Photo, frames: list[Frame], first: Frame | None = None
    ) -> None:
        self.model, self.photo, self.frames = model, photo, frames
        self._faces: dict[int, FaceEdit] = {}
        self._offsets: dict[int, Tensor] = {}
        self.choose(
            max(range(len(frames)), key=lambda n: (frames[n] is first, frames[n].side), default=0)
        )

    def choose(self, face: int) -> None:
        """Turn to another face. The others keep their edits."""
        self.chosen = face
        if face not in self._offsets:
            self.encode(self.model)
            self.move(torch.zeros(self.model.latent_shape))
        if not self.frames:
            self.before = self.photo.central(self.model.size, self.model.aspect)
            return
        frame = self.frames[face]
        box = clip_box(frame.bounds(margin=frame.side / 8), self.photo.image)
        part = self._pasted(without=face).crop(box)
        scale = min(1, PREVIEW_SIDE / max(part.size))
        size = round(part.width * scale), round(part.height * scale)
        self._view = part.resize(size, Image.Resampling.LANCZOS, reducing_gap=3)
        self._frame = replace(
            frame, centre=(frame.centre - box[:2]) * scale, across=frame.across * scale
        )
        self.before = self.photo.to_srgb(self._view)

    @torch.no_grad()
    def encode(self, model: Codec) -> None:
        """Find the chosen face's code with `model`, which may be a refining form of our own."""
        if self.frames:
            self._faces[self.chosen] = FaceEdit(
                model, self.photo, self.frames[self.chosen], self.frames
            )
            self._faces[self.chosen].prepare()
        else:
            seen = self.photo.central(model.input_size, model.aspect)
            self._whole = model.encode(to_tensor(seen)[None])

    def move(self, offset: Tensor) -> None:
        """An edit that the face cannot take is refused, and the one before it stays."""
        if self.frames:
            self._faces[self.chosen].changes(offset)
        self._offsets[self.chosen] = offset

    def unedited(self) -> Code:
        return self._faces[self.chosen].code if self.frames else self._whole

    def code(self) -> Code:
        return self.unedited().moved(self._offsets[self.chosen])

    @torch.no_grad()
    def preview(self, share: float = 1.0) -> Image.Image:
        """The face and its surroundings, with this share of its edit."""
        offset = share * self._offsets[self.chosen]
        if not self.frames:
            return to_image(self.model.decode(self._whole.moved(offset))[0])
        return self.photo.to_srgb(self._faces[self.chosen].edited(offset, self._view, self._frame))

    def result(self) -> Photo:
        """What `latentia edit` gives for the same edits."""
        return replace(self.photo, image=self._pasted()) if self.frames else Photo(self.preview())

    def _pasted(self, without: int | None = None) -> Image.Image:
        image = self.photo.image
        for face in sorted(self._faces.keys() - {without}):
            image = self._faces[face].edited(self._offsets[face], image)
        return image
