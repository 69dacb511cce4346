"""A model from its config and weights."""

from collections.abc import Mapping

import torch
from torch import Tensor

from latentia.config.autoencoders import AutoencoderConfig
from latentia.config.latent_diffusion import KlConfig
from latentia.config.models import AnyModel
from latentia.core import Decoder
from latentia.models.autoencoder import VectorAutoencoder
from latentia.models.first_stage import FirstStage
from latentia.models.inverters import new_inverter
from latentia.models.stylegan2 import StyleGAN2
from latentia.models.vqvae2 import VqVae2


def new_model(config: AnyModel) -> Decoder:
    """A model with fresh weights."""
    if isinstance(config, KlConfig):
        return FirstStage(config)
    if isinstance(config, AutoencoderConfig):
        return (VqVae2 if config.autoencoder.kind == "vqvae2" else VectorAutoencoder)(config)
    return new_inverter(config) if config.encoder else StyleGAN2(config)


def build_model(config: AnyModel, state: Mapping[str, Tensor]) -> Decoder:
    """A frozen model in evaluation mode. `state` must hold exactly its tensors."""
    # Building on the meta device allocates nothing, whatever sizes a file claims.
    with torch.device("meta"):
        model = new_model(config)
    state = {k: v.float() if v.is_floating_point() else v for k, v in state.items()}
    model.load_state_dict(state, assign=True)
    return model.requires_grad_(False).eval()
