"""A photo's one way through a model: read, find, align, encode, move, decode, paste, write."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from latentia.core.codec import Code, Codec, Decoder
from latentia.core.edits import Edits, format_edits
from latentia.core.errors import CannotEdit
from latentia.faces.edit import FaceEdit
from latentia.faces.framing import FacePicker, Framing
from latentia.io.images.alignment import Frame, clip_box
from latentia.io.images.metadata import Provenance
from latentia.io.images.read import Photo, read_photo
from latentia.io.images.sources import Source
from latentia.io.images.tensors import to_image, to_tensor
from latentia.io.images.write import save_photo

PREVIEW_SIDE = 512


def provenance(model: Decoder, files: Sequence[Path], edits: str = "") -> Provenance:
    """What results record of a model that was loaded from `files`."""
    return Provenance(" + ".join(file.name for file in files), model.fingerprint(), edits)


def edit_photo(
    model: Codec, source: Source, offset: Tensor, pick: FacePicker, aligned: bool | None = None
) -> "PhotoEdit":
    """The photo with the faces of `pick` moved. One that cannot take the edit is left as it is."""
    edit = PhotoEdit.open(model, read_photo(source), pick, aligned)  # Read and find.
    faces, refusals = pick.choose(edit.frames, source) if edit.aligns else [0], []
    for face in faces:
        try:
            edit.move(face, offset)  # Align, encode, move and decode.
        except CannotEdit as error:
            refusals.append(CannotEdit(f"{source}: {error}"))
    if len(refusals) == len(faces):
        raise refusals[0]
    for refusal in refusals:
        pick.reporter.fail(refusal)
    edit.chosen = faces[0]
    return edit  # `result` pastes, and `save` writes.


class PhotoEdit:
    """One photo under edit: encoded once, previewed quickly, and finished at full size on request.

    Faces count from 0 at the left. Unless it `aligns`, the only one is the picture's central part,
    as the model draws it.

    Attributes:
        chosen: The face that was asked for; at first the largest.
        files: The model's, whose names a saved result records.
    """

    def __init__(self, model: Codec, photo: Photo, frames: list[Frame] | None) -> None:
        self.model, self.photo = model, photo
        self.aligns, self.frames = frames is not None, frames or []
        self.chosen = max(range(len(self.frames)), key=lambda n: self.frames[n].side, default=0)
        self.files: Sequence[Path] = ()
        self._names: dict[int, str] = {}
        self._faces: dict[int, FaceEdit] = {}
        self._offsets: dict[int, Tensor] = {}
        self._view: tuple[int, Image.Image, Frame] | None = None

    @classmethod
    def open(
        cls,
        model: Codec,
        photo: Photo,
        pick: FacePicker,
        aligned: bool | None,
        files: Sequence[Path] = (),
    ) -> Self:
        """Find the faces, unless the model takes the central part."""
        edit = cls(model, photo, pick.find(photo) if Framing.of(model, aligned).aligns else None)
        edit.files = files
        return edit

    def move(self, face: int, offset: Tensor, by: Edits | None = None) -> None:
        """An edit that the face cannot take is refused, and the one before it stays.

        Args:
            by: The strengths that gave `offset`, which a saved result records.
        """
        if self.aligns:
            self._face(face).changes(offset)
        self._offsets[face] = offset
        named = format_edits({name: x for name, x in (by or {}).items() if x})
        self._names[face] = (named or "an unnamed offset") if offset.any() else ""
        if self._view and self._view[0] != face:
            self._view = None

    def encode(self, face: int, model: Codec) -> None:
        """Find the face's code now, with `model`, which may be a refining form of our own."""
        if self.aligns:
            self._faces[face] = FaceEdit(model, self.photo, self.frames[face], self.frames)
            self._faces[face].prepare()
        else:
            self._central = self._encode_central(model)

    def code(self, face: int) -> Code:
        """The face's code, with its edit."""
        code = self._face(face).code if self.aligns else self._central
        return code.moved(self._offsets[face]) if face in self._offsets else code

    def thumbnail(self, face: int, side: int) -> Image.Image:
        """The aligned face, unedited."""
        return self.photo.aligned(self.frames[face], side)

    def before(self, face: int) -> Image.Image:
        """What `preview` is compared with."""
        if not self.aligns:
            return self.photo.central(self.model.size, self.model.aspect)
        return self.photo.to_srgb(self._surroundings(face)[0])

    @torch.no_grad()
    def preview(self, face: int, share: float = 1.0) -> Image.Image:
        """The face and its surroundings in sRGB, with this share of its edit."""
        offset = share * self._offsets.get(face, torch.zeros(()))
        if not self.aligns:
            return to_image(self.model.decode(self._central.moved(offset))[0])
        return self.photo.to_srgb(self._face(face).edited(offset, *self._surroundings(face)))

    def sweep(self, face: int, frames: int) -> list[Image.Image]:
        """Previews from the opposite of the face's edit to the edit itself."""
        return [self.preview(face, float(share)) for share in np.linspace(-1, 1, frames)]

    def result(self) -> Photo:
        """The whole photo with every edit."""
        if not self.aligns:
            return self.photo.redrawn(self.preview(0))
        return replace(self.photo, image=self._pasted())

    def save(self, path: Path, digests: Collection[str] = ()) -> None:
        """Write the result, in the format of the suffix. It records the model and the edits."""
        made = provenance(self.model, self.files, self.described())
        save_photo(self.result(), path, "edited", digests, made)

    def described(self, face: int | None = None) -> str:
        """One face's edit or all of them, as in `face 1: smile=2; face 3: age=-1`."""
        if face is not None or len(self.frames) < 2:
            return self._names.get(face or 0, "")
        return "; ".join(f"face {n + 1}: {x}" for n, x in sorted(self._names.items()) if x)

    def _face(self, face: int) -> FaceEdit:
        if face not in self._faces:
            self._faces[face] = FaceEdit(self.model, self.photo, self.frames[face], self.frames)
        return self._faces[face]

    @cached_property
    def _central(self) -> Code:
        return self._encode_central(self.model)

    @torch.no_grad()
    def _encode_central(self, model: Codec) -> Code:
        return model.encode(to_tensor(self.photo.central(model.input_size, model.aspect))[None])

    def _surroundings(self, face: int) -> tuple[Image.Image, Frame]:
        """A small crop with the other faces' edits, and this face's place in it."""
        if not (self._view and self._view[0] == face):
            frame = self.frames[face]
            box = clip_box(frame.bounds(margin=frame.side / 8), self.photo.image)
            part = self._pasted(without=face).crop(box)
            scale = min(1, PREVIEW_SIDE / max(part.size))
            size = round(part.width * scale), round(part.height * scale)
            view = part.resize(size, Image.Resampling.LANCZOS, reducing_gap=3)
            self._view = (
                face,
                view,
                replace(
                    frame, centre=(frame.centre - box[:2]) * scale, across=frame.across * scale
                ),
            )
        return self._view[1:]

    def _pasted(self, without: int | None = None) -> Image.Image:
        image = self.photo.image
        for face in sorted(self._offsets.keys() - {without}):
            image = self._face(face).edited(self._offsets[face], image)
        return image
