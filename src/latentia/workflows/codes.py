"""Images to codes, and codes to images."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice, pairwise
from pathlib import Path

import torch
from torch import Tensor

from latentia.config.defaults import DEFAULT_MODEL
from latentia.core import Code, Codec, Decoder
from latentia.core.codec import checksum
from latentia.core.processes import in_turns, leads
from latentia.errors import LatentiaError
from latentia.files import protect_inputs
from latentia.images.outputs import Outputs
from latentia.images.read import Photo, to_tensor
from latentia.images.sources import Source, find_images
from latentia.images.write import save_photo, to_image
from latentia.models.inverters import Inverter
from latentia.models.stylegan2 import StyleGAN2
from latentia.store.codes_file import (
    BARE,
    check_codes_target,
    codes_suffix,
    maker,
    read_codes,
    require_replaceable,
    save_codes,
)
from latentia.store.load import BUNDLED, load
from latentia.workflows.batch import digests_of, each_photo
from latentia.workflows.framing import Cropper, Framing
from latentia.workflows.models import at_size, batch_size, edit_offset
from latentia.workflows.report import Recorder, Reporter


def encode_sources(
    sources: Sequence[Source],
    model: Codec,
    reporter: Reporter,
    aligned: bool | None = None,
    face: str = "largest",
    whole: bool = False,
) -> Iterator[tuple[list[Source], Code]]:
    """Batches of codes, each with the sources of its rows.

    Args:
        whole: Keep each picture's own size, for a model that takes any.
    """
    cropper = Cropper(Framing.of(model, aligned), sources, reporter, face)

    def crops(photo: Photo, source: Source) -> list[Tensor]:
        if whole:
            return [to_tensor(photo.to_srgb(photo.image))]
        return [to_tensor(crop) for crop in cropper(photo, source)]

    step = 1 if whole else batch_size(model)

    @torch.no_grad()
    def encode(start: int) -> tuple[list[tuple[list[int], Code]], Recorder]:
        own, batches = Recorder(), []
        cropper.pick.reporter = own
        numbers = {x: n for n, x in enumerate(sources[start : start + step], start)}
        found = each_photo([*numbers], crops, "Encoding", own)
        rows = ((numbers[source], image) for source, images in found for image in images)
        while batch := list(islice(rows, step)):
            code = model.encode(torch.stack([image for _, image in batch]))
            batches.append(([number for number, _ in batch], code.to("cpu")))
        return batches, own

    starts = range(0, len(sources), step)
    for batches, own in in_turns(reporter.track(starts, "Encoding", len(starts)), encode):
        own.repeat(reporter)
        yield from (([sources[n] for n in numbers], code) for numbers, code in batches)


def encode_images(
    inputs: Sequence[Path],
    out: Path,
    model: Codec,
    reporter: Reporter,
    aligned: bool | None = None,
    face: str = "largest",
    size: int | None = None,
) -> int:
    """Write the codes of the images to the file `out`, and return how many there are."""
    whole = model.any_size and not size and not model.config.card.faces and aligned is not False
    model = at_size(model, size)
    check_codes_target(out)
    if codes_suffix(out) in BARE:
        reporter.note(f"A {out.suffix} file holds the latents alone: no names, and no detail.")
    sources = find_images(inputs, reporter.fail)
    protect_inputs([out], {source.path for source in sources})
    digests = digests_of(sources, reporter)
    require_replaceable(out, digests.values())
    batches = encode_sources([*digests], model, reporter, aligned, face, whole)
    if not leads():
        return sum(len(code) for _, code in batches)
    named = (([source.name for source in rows], code) for rows, code in batches)
    return save_codes(out, named, model, digests.values())


def bundled_maker(file: Path) -> str:
    """The name of the bundled model that made these codes, or else of the default one."""
    others = {path.stem for path in BUNDLED.glob("*.safetensors")} - {DEFAULT_MODEL}
    return maker(file, [DEFAULT_MODEL, *sorted(others)], load) or DEFAULT_MODEL


@torch.no_grad()
def decode_codes(
    file: Path,
    out: Path,
    model: Decoder,
    edits: Sequence[str],
    reporter: Reporter,
    format: str | None = None,
) -> list[Path]:
    """Write one picture for each code in `file`, named after its image."""
    offset, outputs = edit_offset(model, edits), Outputs(out, [file], format)
    batches, names = read_codes(file, model)
    if edits and any(code.latent.shape[1:] != offset.shape for code in batches):
        raise LatentiaError(
            f"The model's directions are for {model.size} px squares, and {file} holds other "
            f"sizes. Encode with --size {model.size}."
        )
    digests = [checksum({"latent": latent}) for code in batches for latent in code.latent]
    paths = outputs.each(names, digests)
    # Pictures of their own size may be large, and may each be cropped differently.
    step = 1 if model.any_size else batch_size(model)
    parts = [code[n : n + step] for code in batches for n in range(0, len(code), step)]
    codes = (code.to(model.device) for code in reporter.track(parts, "Decoding", len(parts)))
    images = (x for code in codes for x in model.decode(code.moved(offset) if edits else code))
    for image, path, digest in zip(images, paths, digests, strict=True):
        save_photo(Photo(to_image(image)), path, "edited", [digest])
    return paths


@torch.no_grad()
def sample_images(
    count: int,
    seed: int,
    out: Path,
    model: Decoder,
    reporter: Reporter,
    truncation: float = 1.0,
    label: int | None = None,
    format: str | None = None,
) -> list[Path]:
    """Write new pictures. A seed's first pictures are the same whatever the count."""
    draw: Callable[[int, torch.Generator, float], Tensor] = model.sample
    if label is not None:
        generator = model.generator if isinstance(model, Inverter) else model
        if not isinstance(generator, StyleGAN2) or label >= generator.shape.classes:
            raise LatentiaError(f"The model has no class {label}. `latentia info` counts them.")
        draw = partial(generator.sample, label=label)
    digests, names = [model.fingerprint()], [f"seed{seed}-{index:05}" for index in range(count)]
    paths = Outputs(out, format=format).series(names, digests)
    rng = torch.Generator().manual_seed(seed)
    images = in_turns(
        reporter.track(paths, "Sampling", count),
        lambda _: to_image(model.decode(Code(draw(1, rng, truncation)))[0]),
        skip=lambda _: model.skip_samples(1, rng),
    )
    for image, path in zip(images, paths, strict=True):
        if leads():
            save_photo(Photo(image), path, "generated", digests)
    return paths


def line_ends(
    sources: Sequence[Source],
    model: Codec,
    reporter: Reporter,
    aligned: bool | None,
    face: str = "largest",
) -> list[Code]:
    """Each picture's code alone, provided that there are two or more."""
    batches = encode_sources(sources, model, reporter, aligned, face)
    codes = [code[n : n + 1] for _, code in batches for n in range(len(code))]
    if len(codes) < 2:
        raise LatentiaError("Interpolation needs two or more images. Give another.")
    return codes


def along_lines(codes: Sequence[Code], steps: int) -> Iterator[Code]:
    """The first code, and then `steps` along the straight line to each next one."""
    yield codes[0]
    for start, end in pairwise(codes):
        yield from (start.towards(end, step / steps) for step in range(1, steps + 1))


@torch.no_grad()
def interpolate_images(
    inputs: Sequence[Path],
    out: Path,
    model: Codec,
    steps: int,
    reporter: Reporter,
    aligned: bool | None = None,
    format: str | None = None,
) -> list[Path]:
    """Write the pictures along straight lines from each image's code to the next one's."""
    sources = find_images(inputs, reporter.fail)
    outputs = Outputs(out, {source.path for source in sources}, format)
    digests = digests_of(sources, reporter)
    names = [f"frame{n:05}" for n in range((len(digests) - 1) * steps + 1)]
    paths = outputs.series(names, digests.values())
    codes = line_ends([*digests], model, reporter, aligned)
    # Images that failed leave fewer frames.
    del paths[(len(codes) - 1) * steps + 1 :]
    line = reporter.track(along_lines(codes, steps), "Decoding", len(paths))
    for code, path in zip(line, paths, strict=True):
        image = to_image(model.decode(code.to(model.device))[0])
        save_photo(Photo(image), path, "edited", digests.values())
    return paths
