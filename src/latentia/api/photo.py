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
from latentia.faces.picture import PictureEdit
from latentia.io.images.alignment import Frame, clip_box
from latentia.io.images.metadata import Provenance
from latentia.io.images.read import Photo, read_photo
from latentia.io.images.sources import Source
from latentia.io.images.tensors import render, to_tensor
from latentia.io.images.write import save_photo

PREVIEW_SIDE = 512


def provenance(model: Decoder, files: Sequence[Path], edits: str = "") -> Provenance:
    """What results record of a model that was loaded from `files`."""
    return Provenance(" + ".join(file.name for file in files), model.fingerprint(), edits)


def edit_photo(
    model: Codec,
    source: Source,
    offset: Tensor,
    pick: FacePicker,
    aligned: bool | None = None,
    by: Edits | None = None,
) -> "PhotoEdit":
    """The photo with the faces of `pick` moved. One that cannot take the edit is left as it is."""
    edit = PhotoEdit.open(model, read_photo(source), pick, aligned)  # Read and find.
    faces = choose_faces(edit, source, pick)
    for refusal in move_faces(edit, faces, offset, by, str(source)):  # Align, encode, move, decode.
        pick.reporter.fail(refusal)
    return edit  # `result` pastes, and `save` writes.


def choose_faces(edit: "PhotoEdit", source: Source, pick: FacePicker) -> list[int]:
    faces = pick.choose(edit.frames, source) if edit.aligns else [0]
    edit.chosen = faces[0]
    return faces


def move_faces(
    edit: "PhotoEdit", faces: Sequence[int], offset: Tensor, by: Edits | None, name: str
) -> list[CannotEdit]:
    """Give each face this edit or none, and return the refusals. It is an error if all refuse."""
    if not (edit.aligns or by or offset.any()):
        edit.reconstruct()
    refusals = []
    for face in faces:
        try:
            edit.move(face, offset, by)
        except CannotEdit as error:
            edit.move(face, 0 * offset)
            refusals.append(CannotEdit(f"{name}: {error}"))
    if len(refusals) == len(faces):
        raise refusals[0]
    return refusals


class PhotoEdit:
    """One photo under edit: encoded once, previewed quickly, and finished at full size on request.

    Faces count from 0 at the left. Unless it `aligns`, the only one is the picture itself.

    Attributes:
        chosen: The face that was asked for; at first the largest.
        redraws: The result is the model's own picture, and not the photo with the model's change.
        files: The model's, whose names a saved result records.
    """

    def __init__(self, model: Codec, photo: Photo, frames: list[Frame] | None) -> None:
        self.model, self.photo = model, photo
        self.aligns, self.frames = frames is not None, frames or []
        self.chosen = max(range(len(self.frames)), key=lambda n: self.frames[n].side, default=0)
        self.redraws = not self.aligns
        self.files: Sequence[Path] = ()
        self._picture, self._whole = PictureEdit(model, photo), False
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
        """Find the faces, if the model is for faces and the photo is not `aligned` already."""
        edit = cls(model, photo, pick.find(photo) if Framing.of(model, aligned).aligns else None)
        edit.redraws, edit.files = bool(aligned), files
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

    def reconstruct(self) -> None:
        """Give the model's own picture, in place of an edit of the whole picture.

        A model that takes any size draws all of it, as `encode` and `decode` do.
        """
        self._whole |= self.model.any_size and not self.redraws
        self.redraws = True

    def encode(self, face: int, model: Codec) -> None:
        """Find the face's code now, with `model`, which may be a refining form of our own."""
        if self.aligns:
            self._faces[face] = FaceEdit(model, self.photo, self.frames[face], self.frames)
            self._faces[face].prepare()
        else:
            self._picture = PictureEdit(model, self.photo)
            _ = self.code(face)

    def code(self, face: int) -> Code:
        """The code of the face or of the picture's central part, with its edit."""
        code = self._face(face).code if self.aligns else self._picture.central
        return code.moved(self._offsets[face]) if face in self._offsets else code

    def thumbnail(self, face: int, side: int) -> Image.Image:
        """The aligned face, unedited."""
        return self.photo.aligned(self.frames[face], side)

    def before(self, face: int) -> Image.Image:
        """What `preview` is compared with."""
        if self.redraws:
            return self.original().image
        return self.photo.to_srgb(self._surroundings(face)[0] if self.aligns else self._small)

    @torch.no_grad()
    def preview(self, face: int, share: float = 1.0) -> Image.Image:
        """The face and its surroundings in sRGB, with this share of its edit."""
        offset = share * self._offsets.get(face, torch.zeros(()))
        if self._whole:
            return render(self.model, self.model.encode(to_tensor(self.original().image)[None]))
        if self.redraws:
            return render(self.model, self._picture.central.moved(offset))
        if self.aligns:
            return self.photo.to_srgb(self._face(face).edited(offset, *self._surroundings(face)))
        return self.photo.to_srgb(self._picture.edited(offset, self._small))

    def sweep(self, face: int, frames: int) -> list[Image.Image]:
        """Previews from the opposite of the face's edit to the edit itself."""
        return [self.preview(face, float(share)) for share in np.linspace(-1, 1, frames)]

    def original(self) -> Photo:
        """What `result` is compared with: the photo, or the part of it that the model redraws."""
        photo, model = self.photo, self.model
        if not self.redraws:
            return photo
        seen = (
            photo.to_srgb(photo.image) if self._whole else photo.central(model.size, model.aspect)
        )
        return photo.redrawn(seen)

    def result(self) -> Photo:
        """The whole photo with every edit."""
        if self.redraws:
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
    def _small(self) -> Image.Image:
        return _shrunk(self.photo.image)[0]

    def _surroundings(self, face: int) -> tuple[Image.Image, Frame]:
        """A small crop with the other faces' edits, and this face's place in it."""
        if not (self._view and self._view[0] == face):
            frame = self.frames[face]
            box = clip_box(frame.bounds(margin=frame.side / 8), self.photo.image)
            view, scale = _shrunk(self._pasted(without=face).crop(box))
            place = Frame((frame.centre - box[:2]) * scale, frame.across * scale)
            self._view = face, view, place
        return self._view[1:]

    def _pasted(self, without: int | None = None) -> Image.Image:
        image = self.photo.image
        for face in sorted(self._offsets.keys() - {without}):
            part = self._face(face) if self.aligns else self._picture
            image = part.edited(self._offsets[face], image)
        return image


def _shrunk(image: Image.Image) -> tuple[Image.Image, float]:
    """At most at a preview's size, and its scale."""
    scale = min(1, PREVIEW_SIDE / max(image.size))
    size = max(round(image.width * scale), 1), max(round(image.height * scale), 1)
    return image.resize(size, Image.Resampling.LANCZOS, reducing_gap=3), scale
