"""Editing one face of a photo."""

from collections.abc import Mapping, Sequence

import torch
from PIL import Image
from torch import Tensor

from latentia.core.caching import cached_property
from latentia.core.codec import Code, Codec
from latentia.core.errors import CannotEdit
from latentia.faces.decoded import decoded_change
from latentia.faces.painter.model import Painter
from latentia.faces.painter.paint import Canvas
from latentia.faces.parsing import ParsedFace
from latentia.faces.paste import Change, paste
from latentia.faces.restraint import sparing, toned, toning
from latentia.io.images.alignment import Frame
from latentia.io.images.read import Photo
from latentia.io.images.tensors import render, to_tensor


def along_directions(offset: Tensor, directions: Mapping[str, Tensor]) -> list[Tensor]:
    """`offset` as a sum of steps along the directions, or whole if it is no such sum."""
    rows = torch.stack([*directions.values()] or [offset]).flatten(1).double()
    steps = ((offset.flatten().double() @ torch.linalg.pinv(rows))[:, None] * rows).float()
    if (steps.sum(0) - offset.flatten()).norm() > 1e-3 * offset.norm():
        return [offset]
    return [step.view_as(offset) for step in steps if step.norm() > 1e-5 * offset.norm()]


class FaceEdit:
    """One face of a photo, read once and then edited as often as wanted.

    Args:
        faces: All that the photo shows, from left to right. The others are left as they are.
    """

    def __init__(
        self, model: Codec, photo: Photo, frame: Frame, faces: Sequence[Frame] = ()
    ) -> None:
        self.model, self.photo, self.frame = model, photo, frame
        self._others = [other for other in faces if other is not frame]
        numbers = [n + 1 for n, other in enumerate(faces) if other is frame]
        self._name = f"Face {numbers[0]}" if self._others else "The face"
        self._face = ParsedFace(photo.image, frame)
        self._last: tuple[Tensor, list[Change]] | None = None

    @cached_property
    def code(self) -> Code:
        with torch.no_grad():
            seen = self.photo.aligned(self.frame, self.model.input_size)
            return self.model.encode(to_tensor(seen)[None])

    def prepare(self) -> None:
        """Do now what would otherwise make the first edit slow."""
        _ = self._canvas if self.model.painter else self._before

    def edited(self, offset: Tensor, onto: Image.Image, frame: Frame | None = None) -> Image.Image:
        """`onto`, which is the photo or an earlier edit of it, with this face moved by `offset`.

        Args:
            frame: The face's place in `onto`, if that has been cropped or shrunk.
        """
        for change in self.changes(offset):
            onto = paste(onto, frame or self.frame, change)
        return onto

    def changes(self, offset: Tensor) -> list[Change]:
        """The last answer is kept, since a preview and its download ask for the same."""
        if not offset.any():
            return []
        if not (self._last and self._last[0].equal(offset)):
            try:
                changes = self._changes(offset)
            except CannotEdit as reason:
                raise CannotEdit(f"{self._name} cannot take this edit: {reason}.") from reason
            if self._toning is not None:
                changes = [toned(change, self._face, self._toning) for change in changes]
            self._last = offset, [sparing(change, self._face, self._others) for change in changes]
        return self._last[1]

    def _changes(self, offset: Tensor) -> list[Change]:
        changes, left = list[Change](), [offset]
        if self.model.painter:
            changes, left = self._canvas.paint(along_directions(offset, self.model.directions))
        if not left:
            return changes
        after = self._render(self.code.moved(torch.stack(left).sum(0)))
        return [decoded_change(self._face, self._before, after), *changes]

    @cached_property
    def _toning(self) -> Tensor | None:
        return toning(self._face)

    @cached_property
    def _canvas(self) -> Canvas:
        return Canvas(Painter(**self.model.painter), self._face)

    @cached_property
    def _before(self) -> Tensor:
        return self._render(self.code)

    def _render(self, code: Code) -> Tensor:
        return to_tensor(self.photo.from_srgb(render(self.model, code)))
