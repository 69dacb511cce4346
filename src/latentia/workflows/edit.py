"""Editing photos."""

from collections.abc import Sequence
from pathlib import Path

import torch

from latentia.core import Codec
from latentia.images.read import Photo, to_tensor
from latentia.images.sources import Source, find_images
from latentia.images.write import output_paths, save_png, to_image
from latentia.workflows.batch import each_photo
from latentia.workflows.face import EncodedFace
from latentia.workflows.framing import FacePicker, NoFace
from latentia.workflows.models import edit_offset
from latentia.workflows.report import Reporter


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
