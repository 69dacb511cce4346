"""Pictures from around a latent space: samples, blends, mixed styles and sweeps."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from latentia.analysis.edits import edit_offset
from latentia.core.codec import Code, Decoder
from latentia.core.edits import Edits
from latentia.core.errors import LatentiaError
from latentia.core.processes import in_turns
from latentia.core.reporter import Reporter
from latentia.io.images.tensors import render, render_all


@torch.no_grad()
def sample_codes(model: Decoder, seed: int, count: int, truncation: float = 1.0) -> list[Code]:
    """The codes of the pictures that `sample` writes for this seed."""
    rng = torch.Generator().manual_seed(seed)
    return [Code(model.sample(1, rng, truncation)) for _ in range(count)]


def mixed(coarse: Code, fine: Code, row: int) -> Code:
    """The rows before `row` from one W+ code, with its detail, and the rest from another."""
    return Code(torch.cat((coarse.latent[:, :row], fine.latent[:, row:]), 1), coarse.detail)


def swept(model: Decoder, code: Code, offset: Tensor, count: int) -> list[Image.Image]:
    """Pictures from the opposite of an edit to the edit itself."""
    return [
        render(model, code.moved(share * offset)) for share in np.linspace(-1, 1, count).tolist()
    ]


def blended(model: Decoder, codes: Sequence[Code], steps: int) -> Iterator[Image.Image]:
    """The first code's picture, and then `steps` along the straight line to each next one."""
    if len(codes) < 2:
        raise LatentiaError("Interpolation needs two or more images. Give another.")
    shares = [step / steps for step in range(1, steps + 1)]
    line = (start.towards(end, share) for start, end in pairwise(codes) for share in shares)
    return (render(model, code) for code in chain(codes[:1], line))


def decoded(
    model: Decoder, batches: Sequence[Code], by: Edits, reporter: Reporter
) -> Iterator[Image.Image]:
    offset = edit_offset(model, by)
    if by and any(code.latent.shape[1:] != offset.shape for code in batches):
        raise LatentiaError(
            f"The model's directions are for {model.size} px squares, and these codes are of other "
            f"sizes. Encode with --size {model.size}."
        )
    # Pictures of their own size may be large, and may each be cropped differently.
    step = 1 if model.any_size else model.batch_size
    parts = [code[n : n + step] for code in batches for n in range(0, len(code), step)]
    for code in reporter.track(parts, "Decoding", len(parts)):
        yield from render_all(model, code.moved(offset) if by else code)


def sampled(
    model: Decoder, count: int, seed: int, truncation: float, label: int | None, reporter: Reporter
) -> Iterator[Image.Image]:
    """A seed's first pictures are the same whatever the count."""
    rng = torch.Generator().manual_seed(seed)
    return in_turns(
        reporter.track(range(count), "Sampling", count),
        torch.no_grad()(lambda _: render(model, Code(model.sample(1, rng, truncation, label)))),
        skip=lambda _: model.skip_samples(1, rng),
    )
