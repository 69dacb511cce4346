"""Encoders for StyleGAN2: what they share, and a folder for each.

An encoder of your own is an `EncoderConfig`, an `Inverter` and a call of `register_encoder`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from latentia.families.encoders.config import EncoderConfig, InverterConfig
from latentia.families.encoders.model import Inverter
from latentia.families.encoders.planning import encoder_run
from latentia.families.encoders.recipe import InversionRecipe
from latentia.families.encoders.runs import EncoderRun
from latentia.families.registry import Family, Importer, register

__all__ = ["EncoderConfig", "InversionRecipe", "Inverter", "InverterConfig", "register_encoder"]


def register_encoder(
    name: str,
    config: type[EncoderConfig],
    model: Callable[[InverterConfig], Inverter],
    recipe: type[InversionRecipe[Any]] = InversionRecipe,
    importer: Importer | None = None,
) -> None:
    """Let `train encoder` train it, by the presets NAME and quick-NAME, and `load` open it."""
    shared = partial(
        Family, config=InverterConfig, run=EncoderRun, plan=encoder_run, starts_from_model=True
    )
    register(shared(name, model=model, recipe=recipe, importer=importer, encoder=config))
