"""Saving pictures, and naming them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path, PureWindowsPath
from typing import Literal

import torch
from PIL import Image, PngImagePlugin
from torch import Tensor

from latentia.errors import LatentiaError
from latentia.files import SOFTWARE, protect_inputs, write_whole
from latentia.images.sheet import sheet

Origin = Literal["edited", "generated"]


def to_image(pixels: Tensor) -> Image.Image:
    """(3, H, W) in [-1, 1] as an RGB picture, clipped and rounded."""
    levels = ((pixels.detach().float() + 1) * 127.5).round().clamp(0, 255).to(torch.uint8)
    return Image.fromarray(levels.permute(1, 2, 0).cpu().numpy())


def save_png(image: Image.Image, path: Path, origin: Origin, profile: bytes | None = None) -> None:
    """Write a picture that says how it came about, and carries no other metadata."""
    text = PngImagePlugin.PngInfo()
    text.add_text("Software", SOFTWARE)
    text.add_text("Description", _description(origin))
    with write_whole(path) as file:
        image.save(file, "PNG", pnginfo=text, icc_profile=profile, exif=b"", compress_level=3)


def save_sweep(frames: Sequence[Image.Image], path: Path, origin: Origin) -> None:
    """Write a GIF that runs there and back, or else a strip."""
    if path.suffix.lower() != ".gif":
        save_png(sheet([frames]), path, origin)
        return
    # One palette for all frames keeps what does not move from flickering.
    palette = sheet([frames]).quantize()
    first, *rest = (frame.quantize(palette=palette) for frame in (*frames, *frames[-2:0:-1]))
    with write_whole(path) as file:
        first.save(
            file,
            "GIF",
            save_all=True,
            append_images=rest,
            duration=120,
            loop=0,
            comment=f"{SOFTWARE}: {_description(origin)}",
        )


def check_sweep_target(path: Path, inputs: Iterable[Path]) -> None:
    if path.suffix.lower() not in (".png", ".gif"):
        raise LatentiaError(f"End {path} in .png for a strip, or in .gif for an animation.")
    _require_free([path], inputs)


def output_paths(names: Sequence[str], folder: Path, inputs: Iterable[Path] = ()) -> list[Path]:
    """A distinct `folder/<stem>.png` for each name; later namesakes get -2, -3 and so on.

    Earlier results may be replaced. Inputs and anyone else's files may not.
    """
    stems = [_stem(name) for name in names]
    reserved = {_folded(stem) for stem in stems}
    counts: dict[str, int] = {}
    paths = []
    for stem in stems:
        key, unique = _folded(stem), stem
        counts[key] = counts.get(key, 0) + 1
        if counts[key] > 1:
            while _folded(unique := f"{stem}-{counts[key]}") in reserved:
                counts[key] += 1
            reserved.add(_folded(unique))
        paths.append(folder / f"{unique}.png")
    _require_free(paths, inputs)
    return paths


def _description(origin: Origin) -> str:
    return f"This image was {origin} with a neural network."


def _require_free(paths: Sequence[Path], inputs: Iterable[Path]) -> None:
    protect_inputs(paths, inputs)
    for path in paths:
        if path.exists() and not _is_ours(path):
            raise LatentiaError(
                f"{path} exists and was not made by Latentia. Move it, or choose another --out."
            )


def _stem(name: str) -> str:
    """The last part of a name, without its suffix or anything that could leave the folder."""
    last = re.split(r"[/\\]", name)[-1].replace("\0", "_").replace(":", "_")
    return PureWindowsPath(last).stem or "image"


def _folded(stem: str) -> str:
    """Names that differ only in case or accent encoding are one file on many disks."""
    return unicodedata.normalize("NFC", stem).casefold()


def _is_ours(path: Path) -> bool:
    try:
        with Image.open(path, formats=["PNG", "GIF"]) as image:
            if image.format == "GIF":
                return image.info.get("comment", b"").startswith(f"{SOFTWARE}:".encode())
            return image.info.get("Software") == SOFTWARE
    except (OSError, Image.DecompressionBombError):
        return False
