"""The three findings of the manipulation-inversion paper (section 3), measured on any decoder."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from latentia.analysis.edits import edit_offset, usable_directions
from latentia.core.codec import Code, Codec, Decoder
from latentia.core.errors import LatentiaError
from latentia.core.reporter import Reporter
from latentia.metrics.pixels import mse
from latentia.networks.layers import resize
from latentia.studies.findings.report import (
    Anisotropy,
    EditCurves,
    FindingsReport,
    Inversion,
    PathPoint,
)

_SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)
_STRENGTHS = range(-6, 7)
_RANDOM = 8
_LARGEST_SIDE = 256


@torch.no_grad()
def measure_findings(
    model: Codec, count: int, seed: int, direction: str | None, reporter: Reporter
) -> FindingsReport:
    """On `count` samples. The third follows `direction`, or else the model's first."""
    rng = torch.Generator().manual_seed(seed)
    latents, directions = model.sample(count, rng), usable_directions(model)
    if not directions or not latents.var(0).any():
        raise LatentiaError("The model's codes do not vary, so there is nothing to measure.")
    name = direction or next(iter(directions))
    offset = edit_offset(model, {name: 1}, directions)
    jobs: list[Callable[[], Any]] = [
        lambda: sampled_and_inverted(model, latents),
        lambda: anisotropy(model, latents, directions, rng),
        lambda: along_direction(model, latents, offset, name),
    ]
    return FindingsReport(*(job() for job in reporter.track(jobs, "Measuring", len(jobs))))


def _render(model: Decoder, latents: Tensor) -> Tensor:
    """Clipped images from the latents alone."""
    side, step = min(model.size, _LARGEST_SIDE), model.batch_size
    made = (model.decode(Code(part)).clamp(-1, 1) for part in latents.split(step))
    return torch.cat([resize(images, side) for images in made])


def sampled_and_inverted(model: Codec, latents: Tensor) -> Inversion:
    """Finding 1: how far an inverted code lies from the true one, and its image from the true."""
    images = _render(model, latents)
    found = torch.cat([model.encode_latent(image[None]) for image in images])
    between = {share: _render(model, latents.lerp(found, share)) for share in _SHARES}
    # Two independent draws differ by twice the variance.
    far_codes, far_images = (2 * x.var(0).mean() for x in (latents, images))
    path = [PathPoint(k, float(mse(x, images).mean() / far_images)) for k, x in between.items()]
    captions = {0.0: "sampled", 1.0: "inverted"}
    pictures = {captions.get(k, f"{k:.0%}"): x[:4] for k, x in between.items()}
    code_distance = float((found - latents).square().mean() / far_codes)
    return Inversion(pictures, code_distance, path[-1].image_distance, path)


def anisotropy(
    model: Decoder, latents: Tensor, directions: Mapping[str, Tensor], rng: torch.Generator
) -> Anisotropy:
    """Finding 2: the image's change under steps of one length, a quarter of the codes' radius."""
    length = float(latents.var(0).sum().sqrt()) / 4
    shape = model.latent_shape[model.layered :]
    drawn = {f"random {n + 1}": torch.randn(shape, generator=rng) for n in range(_RANDOM)}
    images, changes, pictures = _render(model, latents), {}, {}
    for name, direction in {**drawn, **directions}.items():
        step = direction.to(latents).expand(model.latent_shape)
        moved = _render(model, latents + length * step / step.norm())
        changes[name], pictures[name] = float(mse(moved, images).mean()), moved[:4]
    order = sorted(changes, key=changes.__getitem__)
    least, most = changes[order[0]], changes[order[-1]]
    shown = {"no step": images[:4]} | {name: pictures[name] for name in (*order[:2], *order[-2:])}
    ratio = most / least if least else None
    return Anisotropy(shown, length, {name: changes[name] for name in order}, ratio)


def along_direction(model: Decoder, latents: Tensor, direction: Tensor, name: str) -> EditCurves:
    """Finding 3: each image's distance from the unedited one, as one edit grows."""
    images, points, pictures = _render(model, latents), [], {}
    for strength in _STRENGTHS:
        moved = _render(model, latents + strength * direction.to(latents))
        points.append(mse(moved, images))
        if strength % 3 == 0:
            pictures[str(strength)] = moved[:4]
    curves, middle = torch.stack(points, 1), _STRENGTHS.index(0)
    outwards = torch.cat((curves[:, : middle + 1].flip(1).diff(), curves[:, middle:].diff()), 1)
    turning_back = float((outwards < 0).any(1).float().mean())
    least, most = curves[:, middle + 2].aminmax()
    ratio = float(most / least) if least else None
    return EditCurves(pictures, [*_STRENGTHS], curves.tolist(), turning_back, ratio, name)
