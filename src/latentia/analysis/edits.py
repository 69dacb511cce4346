"""Edits, from their names and strengths to an offset of the latent."""

from collections.abc import Mapping

import torch
from torch import Tensor

from latentia.analysis.directions import leading_directions
from latentia.core.codec import Decoder
from latentia.core.edits import STRONGEST, Edits
from latentia.core.errors import LatentiaError


def usable_directions(model: Decoder, components: int = 10) -> Mapping[str, Tensor]:
    """The model's directions or, if it has none, its prior's leading components as pc0, pc1…"""
    if model.directions:
        return model.directions
    return {f"pc{n}": x for n, x in enumerate(leading_directions(model, components))}


def edit_offset(
    model: Decoder, edits: Edits, directions: Mapping[str, Tensor] | None = None
) -> Tensor:
    """The sum of the edits, along the model's directions or these."""
    directions = directions or (usable_directions(model) if edits else {})
    offset = torch.zeros(model.latent_shape)
    for name, strength in edits.items():
        if not abs(strength) <= STRONGEST:
            raise LatentiaError(f"{name} is {strength}. Give -{STRONGEST} to {STRONGEST}.")
        if name not in directions:
            known = f" It has {', '.join(directions)}." if directions else ""
            mend = "" if model.directions else " Add your own with `latentia directions`."
            raise LatentiaError(f"The model has no direction {name!r}.{known}{mend}")
        offset += strength * directions[name].cpu()
    return offset
