"""From pictures to codes."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from os import PathLike
from pathlib import Path

import torch
from torch import Tensor

from latentia.core.codec import Code, Codec, Decoder
from latentia.core.processes import in_turns
from latentia.core.reporter import Recorder, Reporter
from latentia.faces.framing import Cropper, Framing
from latentia.io.images.batch import each_photo
from latentia.io.images.read import Photo
from latentia.io.images.sources import Source
from latentia.io.images.tensors import to_tensor
from latentia.io.store.codes_file import (
    check_codes_target,
    require_replaceable,
    save_codes,
)


@dataclass(frozen=True)
class Codes:
    """Pictures as a model has encoded them.

    Attributes:
        batches: Several, if the pictures differ in size.
        names: That of each code's picture.
        digests: Those of the pictures, which tell an earlier file of their codes from any other.
    """

    batches: Sequence[Code]
    names: Sequence[str]
    model: Decoder = field(repr=False)
    digests: Collection[str] = field(default=(), repr=False)

    @property
    def latent(self) -> Tensor:
        """The editable part of all codes, (N, ...)."""
        return torch.cat([code.latent for code in self.batches])

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[Code]:
        """Each code alone."""
        return (code[n : n + 1] for code in self.batches for n in range(len(code)))

    def save(self, path: str | PathLike[str]) -> None:
        """Write a .safetensors or .npz file, or the latents alone as .npy or .pt."""
        check_codes_target(path := Path(path))
        require_replaceable(path, self.digests)
        names = iter(self.names)
        batches = (([*islice(names, len(code))], code) for code in self.batches)
        save_codes(path, batches, self.model, self.digests)


def encode_sources(
    sources: Sequence[Source],
    model: Codec,
    reporter: Reporter,
    aligned: bool | None = None,
    face: str | int = "largest",
    whole: bool = False,
    detail: bool = True,
) -> Iterator[tuple[list[Source], Code]]:
    """Batches of codes, each with the sources of its rows.

    Args:
        whole: Keep each picture's own size, for a model that takes any.
        detail: Without it, the codes are latents alone.
    """
    cropper = Cropper(Framing.of(model, aligned), sources, reporter, face)

    def crops(photo: Photo, source: Source) -> list[Tensor]:
        if whole:
            return [to_tensor(photo.to_srgb(photo.image))]
        return [to_tensor(crop) for crop in cropper(photo, source)]

    step = 1 if whole else model.batch_size

    @torch.no_grad()
    def encode(start: int) -> tuple[list[tuple[list[int], Code]], Recorder]:
        own, batches = Recorder(), []
        cropper.pick.reporter = own
        numbers = {x: n for n, x in enumerate(sources[start : start + step], start)}
        found = each_photo([*numbers], crops, "Encoding", own)
        rows = ((numbers[source], image) for source, images in found for image in images)
        while batch := list(islice(rows, step)):
            images = torch.stack([image for _, image in batch])
            code = model.encode(images) if detail else Code(model.encode_latent(images))
            batches.append(([number for number, _ in batch], code.to("cpu")))
        return batches, own

    starts = range(0, len(sources), step)
    for batches, own in in_turns(reporter.track(starts, "Encoding", len(starts)), encode):
        own.repeat(reporter)
        yield from (([sources[n] for n in numbers], code) for numbers, code in batches)


def encode_named(
    sources: Sequence[Source],
    model: Codec,
    reporter: Reporter,
    aligned: bool | None,
    face: str | int,
    size: int | None,
) -> Iterator[tuple[list[str], Code]]:
    """What `encode` stores. Without a `size`, a model that takes any keeps each picture's own."""
    whole = model.any_size and not size and not model.config.card.faces and aligned is not False
    model = model.at_size(size) if size else model
    batches = encode_sources(sources, model, reporter, aligned, face, whole)
    return (([source.name for source in rows], code) for rows, code in batches)
