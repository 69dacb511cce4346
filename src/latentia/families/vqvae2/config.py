"""The shape of VQ-VAE-2, and the settings of a run that trains it."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from latentia.core.config import Depth, Settings, Width
from latentia.families.autoencoder.config import AutoencoderConfig, AutoencoderRun, AutoencoderShape
from latentia.families.autoencoder.presets import QUICK_SCHEDULE, autoencoder_run
from latentia.training.config import Prior


class QuantisedShape(AutoencoderShape):
    """A VQ-VAE-2 with levels at a quarter and an eighth of the side, and a prior for each."""

    kind: Literal["vqvae2"] = "vqvae2"
    # The channels between blocks.
    width: Annotated[Width, Field(ge=2)] = 128
    # The channels within a residual block.
    residual_width: Width = 64
    # Residual blocks to a level.
    blocks: Depth = 2
    # Values in each vector of a codebook.
    code_size: Width = 64
    # Vectors in each codebook.
    codes: Annotated[int, Field(ge=2, le=1 << 20)] = 512
    # The channels of each level's prior.
    prior_width: Width = 256
    # The blocks of each level's prior.
    prior_blocks: Annotated[Depth, Field(ge=1)] = 12


class QuantisedConfig(AutoencoderConfig):
    autoencoder: QuantisedShape


class QuantisedRun(AutoencoderRun):
    autoencoder: QuantisedShape

    @model_validator(mode="after")
    def _suits_a_codebook(self) -> Self:
        if self.prior != Prior():
            raise ValueError("VQ-VAE-2 learns its own prior, so leave prior out")
        if self.manipulation.kind != "none":
            raise ValueError(
                "VQ-VAE-2 rounds its latent to a codebook, so an edit cannot be read back from the "
                "image and the decoder has no Jacobian; leave manipulation out"
            )
        return self


def _quick(size: int) -> Settings:
    """For a few thousand images on a computer without a GPU."""
    shape = {"width": 48, "residual_width": 24, "blocks": 1, "code_size": 8, "codes": 128}
    return QUICK_SCHEDULE | {
        "batch_size": 32,
        "learning_rate": 2e-3,
        "gradient_limit": 1.0,
        "prior_start": 500,
        "autoencoder": {"kind": "vqvae2", "size": size, "prior_width": 64, "prior_blocks": 4}
        | shape,
    }


def _paper(size: int) -> Settings:
    """The sizes of Razavi et al."""
    return {
        "steps": 600_000,
        "batch_size": 128,
        "learning_rate": 3e-4,
        "prior_start": 300_000,
        "two_stages": True,
        "autoencoder": {"kind": "vqvae2", "size": size},
    }


def quantised_run(asked: Settings, base: None = None) -> QuantisedRun:
    return autoencoder_run(QuantisedRun, {"quick": (64, _quick), "paper": (256, _paper)}, asked)
