"""From files to files, in memory that does not grow with their number.

A bad file is reported and the rest finish. `out` is a folder, whose pictures have the `format` png,
jpg or webp, or the file of the only picture. The other arguments are those of `Pipeline`.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from PIL import Image

from latentia.analysis.edits import edit_offset
from latentia.api import explore
from latentia.api.codes import encode_named, encode_sources
from latentia.api.photo import provenance
from latentia.api.pipeline import Pipeline
from latentia.api.shoot import Shoot
from latentia.api.shoot_plan import find_inputs, find_photos, name_targets, own_strengths
from latentia.core.codec import checksum
from latentia.core.defaults import DEFAULT_MODEL
from latentia.core.edits import Edits, Variants, each_variant, format_edits
from latentia.core.errors import LatentiaError
from latentia.core.processes import leads
from latentia.faces.framing import Cropper, FacePicker, Framing
from latentia.families.load import Name, load
from latentia.io.files import protect_inputs
from latentia.io.images.batch import digests_of, each_photo
from latentia.io.images.contact import ContactSheet
from latentia.io.images.outputs import Outputs, check_sweep_target
from latentia.io.images.read import Photo, digest
from latentia.io.images.sources import Pictures, Source, find_images
from latentia.io.images.write import save_photo, save_sweep
from latentia.io.store.codes_file import (
    BARE,
    check_codes_target,
    codes_suffix,
    maker,
    require_replaceable,
    save_codes,
)
from latentia.io.store.model_file import bundled_files

MOST_FRAMES = 200


def edit_files(
    pipe: Pipeline,
    inputs: Pictures,
    out: Name,
    by: Variants | None = None,
    *,
    strengths: Name | None = None,
    sheet: bool = False,
    mask: bool = False,
    face: str | int = "largest",
    aligned: bool | None = None,
    format: str | None = None,
) -> list[Path]:
    """Edit each photo, keeping its colour profile, transparency, capture time, credit and caption.

    Args:
        by: A list of strengths, as in `{"smile": [0.5, 1, 2]}`, gives a result for each.
        strengths: A table with a column of file names and one for each direction. A cell that is
            not empty takes the place of `by` for its photo.
        sheet: Also write a contact sheet, of each face before and after.
        mask: Also write `<result>-mask.png`, which is white where the picture changed.

    Returns:
        The files that were written: each result and its mask, and then the sheet's pages.
    """
    model, reporter, variants = pipe.codec, pipe.reporter, each_variant(by or {})
    pick, directions = FacePicker(face, reporter), pipe.directions if by or strengths else {}
    for edits in variants.values():
        edit_offset(pipe.model, edits, directions)  # Refuses a bad one before any work.
    digests, outputs = find_photos(inputs, Path(out), format, reporter)
    own = {source: dict[str, float]() for source in digests}
    if strengths is not None and digests:
        own = own_strengths(Path(strengths), directions, [*digests], [*variants.values()], reporter)
    targets = name_targets({x: digests[x] for x in own}, outputs, variants, own, mask)
    pages = outputs.sheet(digests.values()) if sheet else None
    aligns = Framing.of(model, aligned).aligns
    if aligns and not (by or strengths):
        reporter.note("Without --by there is no change to paste; --aligned shows a reconstruction.")
    if aligns and model.painter and (pipe.refine or pipe.tune):
        reporter.note(
            "The painter works from the photo, so --refine and --tune change nothing it draws."
        )
    if not pages:
        return Shoot(pipe, directions, pick, aligned, None).run(targets)
    made = provenance(pipe.model, pipe.files)
    contact = ContactSheet(
        lambda page: save_photo(Photo(page), pages.next(), "sheet", pages.digests, made)
    )
    written = Shoot(pipe, directions, pick, aligned, contact).run(targets)
    if pages.given:
        more = f", on {len(pages.given)} pages" if pages.given[1:] else ""
        reporter.note(f"The contact sheet is {pages.given[0]}{more}")
    return written + pages.given


def align_files(
    pipe: Pipeline,
    inputs: Pictures,
    out: Name,
    *,
    size: int | None = None,
    face: str | int = "largest",
    aligned: bool | None = None,
    format: str | None = None,
) -> list[Path]:
    """Write each image's crop, and `<stem>-face2` and so on for further faces."""
    digests, outputs = find_inputs(inputs, out, format, pipe.reporter)
    targets = outputs.each([source.name for source in digests], [*digests.values()])
    firsts = dict(zip(digests, targets, strict=True))
    cropper = Cropper(Framing.of(pipe.model, aligned, size), [*digests], pipe.reporter, face)

    def align(photo: Photo, source: Source) -> list[Path]:
        crops, first, digest = cropper(photo, source), firsts[source], digests[source]
        names = [f"{first.stem}-face{n + 1}{first.suffix}" for n in range(1, len(crops))]
        paths = [first, *outputs.each(names, [digest] * len(names))]
        for crop, path in zip(crops, paths, strict=True):
            save_photo(Photo(crop, metadata=photo.metadata), path, "cropped", [digest])
        return paths

    written = each_photo([*digests], align, "Aligning", pipe.reporter)
    return [path for _, paths in written for path in paths]


def encode_files(
    pipe: Pipeline,
    inputs: Pictures,
    out: Name,
    *,
    size: int | None = None,
    face: str | int = "largest",
    aligned: bool | None = None,
) -> int:
    """Write the images' codes to the file `out`, and return how many there are."""
    model, reporter = pipe.codec, pipe.reporter
    check_codes_target(out := Path(out))
    if codes_suffix(out) in BARE:
        reporter.note(f"A {out.suffix} file holds the latents alone: no names, and no detail.")
    sources = find_images(inputs, reporter.fail)
    protect_inputs([out], {source.path for source in sources})
    digests = digests_of(sources, reporter)
    require_replaceable(out, digests.values())
    batches = encode_named([*digests], model, reporter, aligned, face, size)
    if not leads():
        return sum(len(code) for _, code in batches)
    return save_codes(out, batches, model, digests.values())


def bundled_maker(file: Path) -> str:
    """The name of the bundled model that made these codes, or else of the default one."""
    others = bundled_files().keys() - {DEFAULT_MODEL}
    return maker(file, [DEFAULT_MODEL, *sorted(others)], load) or DEFAULT_MODEL


def decode_file(
    pipe: Pipeline, file: Name, out: Name, by: Edits | None = None, *, format: str | None = None
) -> list[Path]:
    """Write a picture for each code in `file`, named after its image."""
    outputs, codes = Outputs(Path(out), [Path(file)], format), pipe.load_codes(file)
    digests = [checksum({"latent": code.latent[0]}) for code in codes]
    paths = outputs.each(codes.names, digests)
    images = explore.decoded(pipe.model, codes.batches, by or {}, pipe.reporter)
    made = provenance(pipe.model, pipe.files, format_edits(by or {}))
    for image, path, own in zip(images, paths, digests, strict=True):
        save_photo(Photo(image), path, "edited", [own], made)
    return paths


def sample_files(
    pipe: Pipeline,
    count: int,
    out: Name,
    *,
    seed: int = 0,
    truncation: float = 1.0,
    label: int | None = None,
    format: str | None = None,
) -> list[Path]:
    """Write new pictures, named after their seed and number."""
    made = provenance(pipe.model, pipe.files)
    digests, names = [made.fingerprint], [f"seed{seed}-{n:05}" for n in range(count)]
    paths = Outputs(Path(out), format=format).series(names, digests)
    images = explore.sampled(pipe.model, count, seed, truncation, label, pipe.reporter)
    for image, path in zip(images, paths, strict=True):
        if leads():
            save_photo(Photo(image), path, "generated", digests, made)
    return paths


def _blend(
    pipe: Pipeline, sources: Sequence[Source], steps: int, face: str | int, aligned: bool | None
) -> Iterator[Image.Image]:
    batches = encode_sources(sources, pipe.codec, pipe.reporter, aligned, face)
    codes = [code[n : n + 1] for _, code in batches for n in range(len(code))]
    return explore.blended(pipe.model, codes, steps)


def interpolate_files(
    pipe: Pipeline,
    inputs: Pictures,
    out: Name,
    steps: int = 8,
    *,
    aligned: bool | None = None,
    format: str | None = None,
) -> list[Path]:
    """Write the frames along straight lines from each image's code to the next one's."""
    digests, outputs = find_inputs(inputs, out, format, pipe.reporter)
    names = [f"frame{n:05}" for n in range((len(digests) - 1) * steps + 1)]
    paths, written = outputs.series(names, digests.values()), []
    images = _blend(pipe, [*digests], steps, "largest", aligned)
    made = provenance(pipe.model, pipe.files)
    # Images that failed leave fewer frames.
    for image, path in zip(
        pipe.reporter.track(images, "Decoding", len(paths)), paths, strict=False
    ):
        save_photo(Photo(image), path, "edited", digests.values(), made)
        written.append(path)
    return written


def sweep_file(
    pipe: Pipeline,
    inputs: Pictures,
    out: Name,
    by: Edits | None = None,
    frames: int = 9,
    *,
    seed: int = 0,
    face: str | int = "largest",
    aligned: bool | None = None,
) -> None:
    """Write a .png strip or a .gif: an edit of one photo or sample, or a blend of photos."""
    sources = find_images(inputs)
    digests = {*map(digest, sources)} or {pipe.model.fingerprint()}
    check_sweep_target(out := Path(out), {source.path for source in sources}, digests)
    if bool(by) == (len(sources) > 1) or face == "all":
        raise LatentiaError("Sweep one face with --by, or blend two or more pictures without it.")
    if (len(sources) - 1) * (frames - 1) >= MOST_FRAMES:
        raise LatentiaError(f"A sweep has at most {MOST_FRAMES} frames. Try `interpolate`.")
    if by:
        images = pipe.sweep(
            sources[0] if sources else None, by, frames, seed=seed, face=face, aligned=aligned
        )
    else:
        images = [*_blend(pipe, sources, frames - 1, face, aligned)]
    save_sweep(images, out, "edited" if sources else "generated", digests)
