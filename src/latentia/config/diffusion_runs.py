"""The settings and presets of latent diffusion's two runs."""

from collections.abc import Callable
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from latentia.config.base import Config, Settings
from latentia.config.latent_diffusion import DenoiserShape, FirstStageShape, Sampling, Widths
from latentia.config.training import Prior, Regulariser, RunConfig


class LargeRun(RunConfig):
    size: Annotated[int, Field(ge=16, le=1024)]
    learning_rate: PositiveFloat
    # Work through each batch in this many pieces, which needs less memory.
    accumulate: PositiveInt = 1

    @model_validator(mode="after")
    def _pieces_are_equal(self) -> Self:
        if self.batch_size % self.accumulate:
            raise ValueError("batch_size must be a multiple of accumulate")
        return self


class KlLosses(Config):
    """The weight of each term, beside a mean absolute error in the pixels."""

    pixel: PositiveFloat = 1.0
    perceptual: NonNegativeFloat = 1.0
    # The KL divergence of a whole latent, over the number of values in its picture.
    kl: NonNegativeFloat = 1e-6
    # Multiplies the adaptive weight.
    adversarial: NonNegativeFloat = 0.5


class KlRun(LargeRun):
    first_stage: FirstStageShape
    # Start from the given model. Naming one sets this.
    fine_tune: bool = False
    losses: KlLosses = KlLosses()
    regulariser: Regulariser = Regulariser()
    # The warm-up: the discriminator joins at this step.
    adversarial_start: NonNegativeInt = 0
    critic_widths: Widths = (64, 128, 256, 512)
    perceptual: Literal["lpips", "resnet"] = "lpips"
    perceptual_file: str | None = None
    prior: Prior = Prior(kind="gaussian", images=1000)

    @model_validator(mode="after")
    def _critic_fits(self) -> Self:
        if self.size < 1 << len(self.critic_widths):
            raise ValueError("critic_widths has too many layers for this size")
        return self


class DiffusionRun(LargeRun):
    denoiser: DenoiserShape
    loss: Literal["l1", "mse"] = "l1"
    # Take each channel's mean off the latents before they are scaled.
    centre: bool = True
    # The half-life of the weights' moving average.
    average_images: PositiveInt = 20_000
    sampling: Sampling = Sampling()


def _quick_kl(size: int) -> Settings:
    """For a few thousand images on a computer without a GPU."""
    # The latent has a side of 16 to 32, as far as 8 px to a position allow.
    levels = 3 if size <= 128 else 4
    return {
        "steps": 6_000,
        "batch_size": 16,
        "learning_rate": 1e-3,
        "gradient_limit": 1.0,
        "decay": {"start": 3_000, "end": 6_000, "floor": 0.05},
        "adversarial_start": 3_000,
        "critic_widths": (32, 64, 128),
        "perceptual": "resnet",
        "first_stage": {
            "widths": (16, 32, 64, 64)[:levels],
            "blocks": 1,
            "groups": 8,
            "attention": False,
        },
        "losses": {"perceptual": 0.5, "adversarial": 0.2},
        "prior": {"kind": "gaussian", "images": 4_000},
    }


def _paper_kl(size: int) -> Settings:
    """Appendix B: 4 images on each of two GPUs, accumulated 6 times."""
    return {
        "steps": 100_000,
        "batch_size": 48,
        "accumulate": 12,
        # Latent diffusion multiplies its base rate by the images in a step.
        "learning_rate": 48 * 4.5e-6,
        "adversarial_start": 50_000,
        "first_stage": {},
    }


def _tune_kl(size: int) -> Settings:
    """Small steps from a trained model."""
    return {
        "steps": 1_000,
        "batch_size": 4,
        "learning_rate": 1e-5,
        "gradient_limit": 1.0,
        # A new discriminator has nothing to teach a decoder that is already sharp.
        "losses": {"adversarial": 0},
        "first_stage": {},
        "prior": {"kind": "gaussian", "images": 256},
    }


def _levels(side: int, most: int) -> int:
    """As many as halve a latent evenly, and leave it 2 positions or more."""
    return min(most, (side & -side).bit_length(), max(side.bit_length() - 1, 1))


def _quick_diffusion(side: int) -> Settings:
    """For a computer without a GPU."""
    widths = (32, 64, 96)[: _levels(side, 3)]
    return {
        "steps": 12_000,
        "batch_size": 32,
        "learning_rate": 2e-3,
        "gradient_limit": 1.0,
        "decay": {"warm_up": 100, "start": 6_000, "end": 12_000, "floor": 0.05},
        "loss": "mse",
        "average_images": 8_000,
        "denoiser": {"widths": widths, "blocks": 1, "groups": 8, "predicts": "v_prediction"},
    }


def _paper_diffusion(side: int) -> Settings:
    """Appendix B, with the U-Net and batch of Rombach et al. for LSUN's churches."""
    widths = (192, 384, 384, 768, 768)[: _levels(side, 5)]
    return {
        "steps": 500_000,
        "batch_size": 96,
        "learning_rate": 5e-5,
        "decay": {"warm_up": 10_000, "start": 10_000, "end": 500_000, "floor": 0.0},
        "centre": False,
        # A decay of 0.9999 a step.
        "average_images": 96 * 6_931,
        "denoiser": {
            "widths": widths,
            "attention": (0, 1, 2, 3),
            "head_width": 48,
            "rich_blocks": True,
        },
        "sampling": {"steps": 200},
    }


# Name → (the size unless one is asked for, the settings at a size).
KL_PRESETS: dict[str, tuple[int, Callable[[int], Settings]]] = {
    "quick": (64, _quick_kl),
    "paper": (256, _paper_kl),
    "tune": (256, _tune_kl),
}
# Name → the settings for a latent of some side.
DIFFUSION_PRESETS: dict[str, Callable[[int], Settings]] = {
    "quick": _quick_diffusion,
    "paper": _paper_diffusion,
}
