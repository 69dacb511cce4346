"""The three findings of the manipulation-inversion paper (section 3), measured on any decoder."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from latentia.core.codec import Code, Codec, Decoder
from latentia.metrics.pixels import mse
from latentia.networks.layers import resize

_SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)
_STRENGTHS = range(-6, 7)
_RANDOM = 8
_LARGEST_SIDE = 256


@dataclass(frozen=True)
class Finding:
    """Figures as plain values, and captioned pictures of the first few codes."""

    facts: dict[str, Any]
    pictures: dict[str, Tensor]


def render(model: Decoder, latents: Tensor) -> Tensor:
    """Clipped images from the latents alone."""
    side, step = min(model.size, _LARGEST_SIDE), max(1, 512**2 // model.size**2)
    made = (model.decode(Code(part)).clamp(-1, 1) for part in latents.split(step))
    return torch.cat([resize(images, side) for images in made])


def sampled_and_inverted(model: Codec, latents: Tensor) -> Finding:
    """Finding 1: how far a sample's inverted code lies from its true one, and the image from its.

    Both squared distances are shares of that between unrelated samples.
    """
    images = render(model, latents)
    found = torch.cat([model.encode(image[None]).latent for image in images])
    between = {share: render(model, latents.lerp(found, share)) for share in _SHARES}
    # Two independent draws differ by twice the variance.
    unrelated_codes, unrelated_images = (2 * x.var(0).mean() for x in (latents, images))
    path = [float(mse(x, images).mean() / unrelated_images) for x in between.values()]
    facts = {
        "code_distance": float((found - latents).square().mean() / unrelated_codes),
        "image_distance": path[-1],
        "path": [{"share": a, "image_distance": b} for a, b in zip(_SHARES, path, strict=True)],
    }
    captions = {0.0: "sampled", 1.0: "inverted"}
    return Finding(facts, {captions.get(k, f"{k:.0%}"): x[:4] for k, x in between.items()})


def anisotropy(
    model: Decoder, latents: Tensor, directions: Mapping[str, Tensor], rng: torch.Generator
) -> Finding:
    """Finding 2: the image's change under steps of one length, a quarter of the codes' radius."""
    length = float(latents.var(0).sum().sqrt()) / 4
    shape = model.latent_shape[model.layered :]
    drawn = {f"random {n + 1}": torch.randn(shape, generator=rng) for n in range(_RANDOM)}
    images, changes, pictures = render(model, latents), {}, {}
    for name, direction in {**drawn, **directions}.items():
        step = direction.to(latents).expand(model.latent_shape)
        moved = render(model, latents + length * step / step.norm())
        changes[name], pictures[name] = float(mse(moved, images).mean()), moved[:4]
    order = sorted(changes, key=changes.__getitem__)
    least, most = changes[order[0]], changes[order[-1]]
    facts = {
        "length": length,
        "changes": {name: changes[name] for name in order},
        "ratio": most / least if least else None,
    }
    shown = {name: pictures[name] for name in (*order[:2], *order[-2:])}
    return Finding(facts, {"no step": images[:4]} | shown)


def along_direction(model: Decoder, latents: Tensor, direction: Tensor) -> Finding:
    """Finding 3: each image's distance from the unedited one, as one edit grows."""
    images, points, pictures = render(model, latents), [], {}
    for strength in _STRENGTHS:
        moved = render(model, latents + strength * direction.to(latents))
        points.append(mse(moved, images))
        if strength % 3 == 0:
            pictures[str(strength)] = moved[:4]
    curves, middle = torch.stack(points, 1), _STRENGTHS.index(0)
    outwards = torch.cat((curves[:, : middle + 1].flip(1).diff(), curves[:, middle:].diff()), 1)
    least, most = curves[:, middle + 2].aminmax()
    facts = {
        "strengths": list(_STRENGTHS),
        "curves": curves.tolist(),
        "turning_back": float((outwards < 0).any(1).float().mean()),
        "ratio": float(most / least) if least else None,
    }
    return Finding(facts, pictures)
