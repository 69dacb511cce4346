"""Opening the model that a command names, and asking things of it."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor

from latentia.config.latent_diffusion import KlConfig
from latentia.config.resolve import checked, merge
from latentia.core import Codec, Decoder
from latentia.core.devices import pick_device
from latentia.errors import LatentiaError
from latentia.images.sources import Source
from latentia.models.acceleration import accelerate, is_accelerated
from latentia.models.first_stage import FirstStage
from latentia.models.refined import Refined
from latentia.models.vqvae2 import VqVae2
from latentia.store.load import load, locate
from latentia.workflows.batch import first_side

Model = TypeVar("Model", bound=Decoder)
STRONGEST = 100
_STEPS_WITHOUT_ENCODER = 10


def open_model(names: Sequence[str], device: str = "auto", fast: bool = False) -> Decoder:
    model = load(names).to(pick_device(device))
    if model.device.type == "cuda":
        # By default cuDNN rounds float32 to ten bits, which is past our stated tolerance.
        torch.backends.cudnn.allow_tf32 = False
    return accelerate(model) if fast else model


def open_codec(names: Sequence[str], device: str = "auto") -> Codec:
    model = open_model(names, device)
    if not isinstance(model, Codec):
        raise LatentiaError(
            f"{names[0]} is a generator without an encoder, so it cannot read images. "
            "Make one with `latentia train encoder`."
        )
    return model


def at_size(model: Model, size: int | None) -> Model:
    """`model` for squares of this side, which only a first stage can change."""
    if not size or (isinstance(model, Codec) and size == model.input_size):
        return model
    if not isinstance(model, FirstStage):
        raise LatentiaError("The model reads images at one size only. Leave --size out.")
    return model.at_size(size)


def suited(model: Model, sources: Sequence[Source], size: int | None = None) -> Model:
    """`at_size`. By default, a first stage with no prior or directions enlarges no pictures."""
    if model.any_size and not (size or model.can_sample or model.directions):
        size = first_side(sources, model.size)
    return at_size(model, size)


def with_sampling(model: Decoder, **changes: str | int | None) -> Decoder:
    """`model`, with those settings of its diffusion's sampling that are given."""
    if given := {name: value for name, value in changes.items() if value is not None}:
        if not (isinstance(model, FirstStage) and model.diffusion):
            raise LatentiaError("Only a diffusion model has a sampler and steps. Leave them out.")
        model.config = checked(KlConfig, merge(model.config.model_dump(), {"sampling": given}))
    return model


def reading(model: Decoder, refine: int | None = None) -> Codec:
    """`model` with `refine` steps of optimisation in its encoding. A bare generator needs some."""
    if isinstance(model, Codec) and not refine:
        return model
    if is_accelerated(model):
        raise LatentiaError("Refinement needs exact gradients. Leave --fast out.")
    if refine == 0:
        raise LatentiaError("A generator without an encoder needs --refine 1 or more.")
    if isinstance(model, VqVae2):
        raise LatentiaError(
            "VQ-VAE-2 rounds its latent to a codebook, so small steps on a code change nothing. "
            "Leave --refine out."
        )
    if isinstance(model, FirstStage):
        raise LatentiaError("A first stage's codes cannot be refined. Leave --refine out.")
    return Refined(model, refine or _STEPS_WITHOUT_ENCODER)


def model_files(names: Sequence[str]) -> list[Path]:
    return [locate(name) for name in names]


def batch_size(model: Decoder) -> int:
    """As many images as fit comfortably in a laptop's memory."""
    return max(1, min(64, 512**2 // model.size**2))


def usable_directions(model: Decoder, components: int = 10) -> Mapping[str, Tensor]:
    """The model's directions or, if it has none, its prior's leading components as pc0, pc1…"""
    if model.directions:
        return model.directions
    # It brings scikit-learn, which is slow to import.
    from latentia.analysis.directions import leading_directions

    return {f"pc{n}": x for n, x in enumerate(leading_directions(model, components))}


def edit_offset(
    model: Decoder, edits: Sequence[str], directions: Mapping[str, Tensor] | None = None
) -> Tensor:
    """The sum of edits written as NAME=STRENGTH, along the model's directions or these."""
    directions = directions or (usable_directions(model) if edits else {})
    offset = torch.zeros(model.latent_shape)
    for edit in edits:
        name, _, amount = (part.strip() for part in edit.rpartition("="))
        try:
            strength = float(amount)
        except ValueError:
            strength = math.nan
        if not name or not abs(strength) <= STRONGEST:
            raise LatentiaError(
                f"The edit {edit!r} is not NAME=STRENGTH with a strength from -{STRONGEST} to "
                f"{STRONGEST}. Write it like smile=2 or age=-1.5."
            )
        if name not in directions:
            known = f" It has {', '.join(directions)}." if directions else ""
            mend = "" if model.directions else " Add your own with `latentia directions`."
            raise LatentiaError(f"The model has no direction {name!r}.{known}{mend}")
        offset += strength * directions[name]
    return offset


def describe(model: Decoder) -> dict[str, Any]:
    config = model.config
    return {
        "description": config.card.description,
        **model.facts(),
        "size": model.size,
        "input_size": model.input_size if isinstance(model, Codec) else None,
        "latent_shape": list(model.latent_shape),
        "detail_values": sum(map(math.prod, model.detail_shapes.values())),
        "parameters": sum(parameter.numel() for parameter in model.parameters()),
        "directions": list(model.directions),
        "painter": bool(model.painter),
        "faces": config.card.faces,
        "licence": config.card.licence,
        "credit": config.card.credit,
        "fingerprint": model.fingerprint(),
    }
