"""Every kind of model's config."""

from collections.abc import Mapping
from typing import Any

from latentia.config.autoencoders import AutoencoderConfig
from latentia.config.latent_diffusion import KlConfig
from latentia.config.networks import ModelConfig

AnyModel = ModelConfig | AutoencoderConfig | KlConfig


def model_config(stored: Mapping[str, Any]) -> AnyModel:
    if "first_stage" in stored:
        return KlConfig(**stored)
    return (AutoencoderConfig if "autoencoder" in stored else ModelConfig)(**stored)
