"""Folders in diffusers' layout: reading an AutoencoderKL, and writing one or a pipeline."""

import json
from inspect import signature
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from latentia.core.codec import Decoder
from latentia.core.errors import LatentiaError
from latentia.core.limits import SETTINGS_BYTES, require_modest_zip, require_size
from latentia.families.build import build_model
from latentia.families.ldm.config import FirstStageShape, KlConfig
from latentia.families.ldm.model import FirstStage
from latentia.families.ldm.networks import diffusers, new_first_stage, new_scheduler
from latentia.io.files import partial_beside
from latentia.io.store.container import MISFITS, prefixed, require_finite

CONFIG = "config.json"
WEIGHTS = ("diffusion_pytorch_model.safetensors", "diffusion_pytorch_model.bin")
# A pipeline keeps its autoencoder in a folder of its own.
PLACES = ("", "vae/", "vqvae/")
_SHAPE = {
    "widths": "block_out_channels",
    "blocks": "layers_per_block",
    "groups": "norm_num_groups",
    "channels": "latent_channels",
    "attention": "mid_block_add_attention",
}


def read_first_stage(folder: Path) -> Decoder:
    kind = diffusers().AutoencoderKL
    try:
        require_size(folder / CONFIG, SETTINGS_BYTES, "settings")
        given = json.loads((folder / CONFIG).read_bytes())
        if (name := given.get("_class_name")) != "AutoencoderKL":
            raise LatentiaError(f"{folder} holds a {name}, and Latentia reads only AutoencoderKL.")
        _require_fitting(folder, given)
        vae, found = kind.from_pretrained(
            folder, low_cpu_mem_usage=False, output_loading_info=True, local_files_only=True
        )
        if found["missing_keys"] or found["unexpected_keys"]:
            raise KeyError
        config = _config({k: x for k, x in vae.config.items() if not k.startswith("_")}, folder)
    except (OSError, BadZipFile, *MISFITS) as error:
        raise LatentiaError(
            f"{folder} holds a damaged AutoencoderKL, or weights that do not fit its {CONFIG}; "
            "fetch both again."
        ) from error
    require_finite(vae.state_dict(), folder)
    return build_model(config, prefixed(vae.state_dict(), "vae."))


def _require_fitting(folder: Path, given: dict[str, Any]) -> None:
    """diffusers builds whatever the config describes, before it looks at the weights."""
    FirstStageShape(**{ours: given[theirs] for ours, theirs in _SHAPE.items() if theirs in given})
    weights = next(folder / name for name in WEIGHTS if (folder / name).is_file())
    require_modest_zip(weights)
    with torch.device("meta"):
        described = diffusers().AutoencoderKL.from_config(given)
    if sum(x.numel() for x in described.parameters()) > weights.stat().st_size:
        raise ValueError


def _config(arguments: dict[str, Any], folder: Path) -> KlConfig:
    if (arguments["in_channels"], arguments["out_channels"]) != (3, 3):
        raise LatentiaError(f"{folder} holds an autoencoder of other than colour pictures.")
    known = signature(diffusers().AutoencoderKL).parameters
    size = arguments.pop("sample_size")
    return KlConfig.model_validate(
        {
            "first_stage": {ours: arguments.pop(theirs) for ours, theirs in _SHAPE.items()},
            "size": size if isinstance(size, int) else min(size),
            "scaling_factor": arguments.pop("scaling_factor"),
            "imported": json.loads(json.dumps({k: x for k, x in arguments.items() if k in known})),
            "card": {"description": "An imported AutoencoderKL.", "licence": "See its model card."},
        }
    )


def write_folder(model: FirstStage, out: Path) -> None:
    """A first stage as an AutoencoderKL; with a diffusion prior, both as an LDMPipeline."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise LatentiaError(f"{out} exists and is not an empty folder. Choose another --out.")
    config, prior = model.config, model.diffusion
    if prior:
        config = config.model_copy(update={"scaling_factor": float(prior.scale)})
    saved = new_first_stage(config)
    saved.load_state_dict(model.vae.state_dict())
    if prior:
        _centre(saved, prior.shift.flatten())
        scheduler = new_scheduler(prior.shape, config.sampling.sampler)
        saved = diffusers().LDMPipeline(saved, prior.unet, scheduler)
    try:
        # safetensors takes only tensors that lie in order.
        for network in (saved.vqvae, saved.unet) if prior else (saved,):
            network.to(memory_format=torch.contiguous_format)
        with partial_beside(out) as partial:
            saved.save_pretrained(partial)
            partial.replace(out)
    except (OSError, SafetensorError) as error:
        raise LatentiaError(
            f"{out} could not be written: {error}. Choose another place."
        ) from error


@torch.no_grad()
def _centre(vae: Any, shift: Tensor) -> None:
    """Make latents less `shift` the autoencoder's own, since the pipeline only scales them."""
    if vae.post_quant_conv is None:
        vae.post_quant_conv = nn.Conv2d(len(shift), len(shift), 1)
        nn.init.dirac_(vae.post_quant_conv.weight)
        nn.init.zeros_(vae.post_quant_conv.bias)
    (vae.quant_conv or vae.encoder.conv_out).bias[: len(shift)] -= shift
    vae.post_quant_conv.bias += vae.post_quant_conv.weight.flatten(1) @ shift
    unshifted = dict.fromkeys(("shift_factor", "latents_mean", "latents_std"))
    vae.register_to_config(use_post_quant_conv=True, **unshifted)
