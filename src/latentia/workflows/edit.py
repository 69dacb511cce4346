"""Editing photos."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from latentia.core import Codec
from latentia.errors import CannotEdit
from latentia.images.outputs import Outputs
from latentia.images.read import Photo, to_tensor
from latentia.images.sources import Source, find_images
from latentia.images.write import save_photo, to_image
from latentia.models.refined import Refined
from latentia.workflows.batch import digests_of, each_photo
from latentia.workflows.face import FaceEdit
from latentia.workflows.framing import FacePicker, Framing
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
    aligned: bool | None = None,
    face: str = "largest",
    format: str | None = None,
) -> list[Path]:
    """Write `out/<stem>.png` for each image, or the file `out`, and return the paths written."""
    framing = Framing.of(model, aligned)
    offset, pick = edit_offset(model, edits), FacePicker(face, reporter)
    sources = find_images(inputs, reporter.fail)
    outputs = Outputs(out, {source.path for source in sources}, format)
    digests = digests_of(sources, reporter)
    targets = outputs.each([source.name for source in digests], [*digests.values()])
    paths = dict(zip(digests, targets, strict=True))
    if not edits and framing.aligns:
        reporter.note("Without --by there is no change to paste; --aligned shows a reconstruction.")

    if framing.aligns and model.painter and isinstance(model, Refined):
        reporter.note(
            "The painter works from the photo, so --refine changes nothing that it draws."
        )

    def edit(photo: Photo, source: Source) -> None:
        if framing.aligns:
            faces, image, refusals = pick.find(photo), photo.image, []
            for frame in (chosen := pick.among(faces, source)):
                try:
                    image = FaceEdit(model, photo, frame, faces).edited(offset, image)
                except CannotEdit as error:
                    refusals.append(CannotEdit(f"{source}: {error}"))
            if len(refusals) == len(chosen):
                raise refusals[0]
            for refusal in refusals:
                reporter.fail(refusal)
            result = replace(photo, image=image)
        else:
            code = model.encode(to_tensor(photo.central(framing.size, framing.aspect))[None])
            result = photo.redrawn(to_image(model.decode(code.moved(offset))[0]))
        save_photo(result, paths[source], "edited", [digests[source]])

    return [paths[source] for source, _ in each_photo([*paths], edit, "Editing", reporter)]
