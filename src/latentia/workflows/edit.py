"""Editing photos."""

from collections.abc import Sequence
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor

from latentia.core import Code, Codec
from latentia.images.alignment import Frame
from latentia.images.paste import paste_change
from latentia.images.read import Photo, to_tensor
from latentia.images.sources import Source, find_images
from latentia.images.write import output_paths, save_png, to_image
from latentia.workflows.batch import each_photo
from latentia.workflows.framing import FacePicker, NoFace
from latentia.workflows.models import edit_offset
from latentia.workflows.report import Reporter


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


@torch.no_grad()
def edit_images(
    inputs: Sequence[Path],
    out: Path,
    model: Codec,
    edits: Sequence[str],
    reporter: Reporter,
    *,
    aligned: bool = False,
    face: str = "largest",
) -> list[Path]:
    """Write `out/<stem>.png` for each image, and return the paths written."""
    # An aligned face is square, so a model of other pictures is not for faces.
    aligned = aligned or model.aspect != 1
    offset, pick = edit_offset(model, edits), FacePicker(face, reporter)
    sources = find_images(inputs, reporter.fail)
    names = [source.name for source in sources]
    paths = dict(zip(sources, output_paths(names, out, {s.path for s in sources}), strict=True))
    if not edits and not aligned:
        reporter.note("Without --by there is no change to paste; --aligned shows a reconstruction.")

    def edit(photo: Photo, source: Source) -> None:
        try:
            frames = [] if aligned else pick(photo, source)
        except NoFace:
            if model.config.card.faces:
                raise
            frames = []
            reporter.note(f"{source} has no face, so the model draws its central part.")
        if not frames:
            code = model.encode(to_tensor(photo.central(model.input_size, model.aspect))[None])
            save_png(to_image(model.decode(code.moved(offset))[0]), paths[source], "edited")
            return
        image = photo.image
        for frame in frames:
            image = EncodedFace(model, photo, frame).edited(offset, image)
        save_png(image, paths[source], "edited", photo.profile)

    return [paths[source] for source, _ in each_photo(sources, edit, "Editing", reporter)]
