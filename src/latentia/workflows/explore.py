"""Pictures from around a latent space: samples, blends, mixed styles and sweeps."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from latentia.core import Code, Decoder
from latentia.errors import LatentiaError
from latentia.images.outputs import check_sweep_target
from latentia.images.read import digest, read_photo
from latentia.images.sources import find_images
from latentia.images.write import save_sweep, to_image
from latentia.workflows.codes import along_lines, line_ends
from latentia.workflows.framing import FacePicker, Framing
from latentia.workflows.models import edit_offset, reading
from latentia.workflows.report import Reporter
from latentia.workflows.retouch import Retouch

MOST_FRAMES = 200


@torch.no_grad()
def render(model: Decoder, code: Code) -> Image.Image:
    return to_image(model.decode(code.to(model.device))[0])


@torch.no_grad()
def drawn(model: Decoder, seed: int, count: int, truncation: float = 1.0) -> list[Code]:
    """The codes of the pictures that `sample` writes for this seed."""
    rng = torch.Generator().manual_seed(seed)
    return [Code(model.sample(1, rng, truncation)) for _ in range(count)]


def mixed(coarse: Code, fine: Code, row: int) -> Code:
    """The rows before `row` from one W+ code, with its detail, and the rest from another."""
    return Code(torch.cat((coarse.latent[:, :row], fine.latent[:, row:]), 1), coarse.detail)


def both_ways(show: Callable[[float], Image.Image], count: int) -> list[Image.Image]:
    """Pictures of an edit's shares, from its opposite to itself."""
    return [show(float(share)) for share in np.linspace(-1, 1, count)]


def swept(model: Decoder, code: Code, offset: Tensor, count: int) -> list[Image.Image]:
    return both_ways(lambda share: render(model, code.moved(share * offset)), count)


def blended(model: Decoder, codes: Sequence[Code], count: int) -> list[Image.Image]:
    """`count` pictures from each code to the next, both ends included."""
    return [render(model, code) for code in along_lines(codes, count - 1)]


def export_sweep(
    inputs: Sequence[Path],
    out: Path,
    model: Decoder,
    edits: Sequence[str],
    count: int,
    reporter: Reporter,
    *,
    seed: int = 0,
    aligned: bool | None = None,
    face: str = "largest",
    refine: int | None = None,
) -> None:
    """Sweep one photo, or the sample of `seed`, through `edits`; or blend several photos."""
    sources = find_images(inputs)
    digests = {*map(digest, sources)} or {model.fingerprint()}
    check_sweep_target(out, {source.path for source in sources}, digests)
    if bool(edits) == (len(sources) > 1) or face == "all":
        raise LatentiaError("Sweep one face with --by, or blend two or more pictures without it.")
    if (len(sources) - 1) * (count - 1) >= MOST_FRAMES:
        raise LatentiaError(f"A sweep has at most {MOST_FRAMES} frames. Try `interpolate`.")
    offset = edit_offset(model, edits)
    if not sources:
        frames = swept(model, drawn(model, seed, 1)[0], offset, count)
    elif edits:
        codec, photo = reading(model, refine), read_photo(sources[0])
        pick = FacePicker(face, reporter)
        faces = pick.find(photo) if Framing.of(codec, aligned).aligns else None
        chosen = None if faces is None else pick.among(faces, sources[0])[0]
        retouch = Retouch(codec, photo, faces or [], chosen)
        retouch.move(offset)
        frames = both_ways(retouch.preview, count)
    else:
        codes = line_ends(sources, reading(model, refine), reporter, aligned, face)
        frames = blended(model, codes, count)
    save_sweep(frames, out, "edited" if sources else "generated", digests)
