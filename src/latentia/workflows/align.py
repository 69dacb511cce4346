"""Writing the crops that a model sees."""

from collections.abc import Sequence
from pathlib import Path

from latentia.images.outputs import Outputs
from latentia.images.read import Photo
from latentia.images.sources import Source, find_images
from latentia.images.write import save_photo
from latentia.workflows.batch import digests_of, each_photo
from latentia.workflows.framing import Cropper, Framing
from latentia.workflows.report import Reporter


def align_images(
    inputs: Sequence[Path],
    out: Path,
    framing: Framing,
    reporter: Reporter,
    *,
    face: str = "largest",
    format: str | None = None,
) -> list[Path]:
    """Write `out/<stem>.png` for each image, and `<stem>-face2.png` and so on for further faces."""
    sources = find_images(inputs, reporter.fail)
    outputs = Outputs(out, {source.path for source in sources}, format)
    digests = digests_of(sources, reporter)
    firsts = outputs.each([source.name for source in digests], [*digests.values()])
    first_of = dict(zip(digests, firsts, strict=True))
    cropper = Cropper(framing, [*digests], reporter, face)

    def align(photo: Photo, source: Source) -> list[Path]:
        crops, first, digest = cropper(photo, source), first_of[source], digests[source]
        names = [f"{first.stem}-face{n + 1}{first.suffix}" for n in range(1, len(crops))]
        paths = [first, *outputs.each(names, [digest] * len(names))]
        for crop, path in zip(crops, paths, strict=True):
            save_photo(Photo(crop, metadata=photo.metadata), path, "cropped", [digest])
        return paths

    return [x for _, paths in each_photo([*digests], align, "Aligning", reporter) for x in paths]
