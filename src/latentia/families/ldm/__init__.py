"""Latent diffusion (Rombach et al., 2022): a first stage, and a diffusion prior on its latents."""

from functools import partial

from latentia.families.ldm.config import KlConfig
from latentia.families.ldm.diffusers_folder import (
    CONFIG,
    PLACES,
    WEIGHTS,
    read_first_stage,
    write_folder,
)
from latentia.families.ldm.diffusion_recipe import DiffusionRecipe
from latentia.families.ldm.first_stage_recipe import FirstStageRecipe
from latentia.families.ldm.model import FirstStage
from latentia.families.ldm.presets import diffusion_run, kl_run
from latentia.families.ldm.runs import DiffusionRun, KlRun
from latentia.families.registry import Family, FolderFormat, register

_LAYOUTS = [(place + CONFIG, place + file) for place in PLACES for file in WEIGHTS]
_FOLDER = FolderFormat(_LAYOUTS, read_first_stage, write_folder)
_family = partial(Family, config=KlConfig, model=FirstStage, starts_from_model=True)
register(_family("kl", run=KlRun, plan=kl_run, recipe=FirstStageRecipe, folder=_FOLDER))
register(_family("diffusion", run=DiffusionRun, plan=diffusion_run, recipe=DiffusionRecipe))
