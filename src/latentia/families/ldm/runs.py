"""The settings of latent diffusion's two runs."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from latentia.core.config import Config, ModelConfig
from latentia.families.ldm.config import DenoiserShape, FirstStageShape, Sampling, Widths
from latentia.training.config import Prior, Regulariser, RunConfig


class LargeRun(RunConfig):
    # The images' side.
    size: Annotated[int, Field(ge=16, le=1024)]
    # The optimiser's rate, before `decay`.
    learning_rate: PositiveFloat
    # Work through each batch in this many pieces, which needs less memory.
    accumulate: PositiveInt = 1

    def image_shape(self, base: ModelConfig | None) -> tuple[int, float]:
        return self.size, 1.0

    @model_validator(mode="after")
    def _pieces_are_equal(self) -> Self:
        if self.batch_size % self.accumulate:
            raise ValueError("batch_size must be a multiple of accumulate")
        return self


class KlLosses(Config):
    """The weight of each term, beside a mean absolute error in the pixels."""

    # The error in the pixels.
    pixel: PositiveFloat = 1.0
    # The distance in the `perceptual` network's features.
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
    # The channels of the patch discriminator's layers.
    critic_widths: Widths = (64, 128, 256, 512)
    # The network of the perceptual terms: LPIPS-VGG, or the far cheaper ResNet-18.
    perceptual: Literal["lpips", "resnet"] = "lpips"
    # A local copy of that network's weights.
    perceptual_file: str | None = None
    prior: Prior = Prior(kind="gaussian", images=1000)

    milestones = {"adversarial_start": 0}

    @property
    def family(self) -> str:
        return "kl"

    @model_validator(mode="after")
    def _critic_fits(self) -> Self:
        if self.size < 1 << len(self.critic_widths):
            raise ValueError("critic_widths has too many layers for this size")
        return self


class DiffusionRun(LargeRun):
    denoiser: DenoiserShape
    # The error of the U-Net's prediction.
    loss: Literal["l1", "mse"] = "l1"
    # Take each channel's mean off the latents before they are scaled.
    centre: bool = True
    # The half-life of the weights' moving average.
    average_images: PositiveInt = 20_000
    sampling: Sampling = Sampling()

    @property
    def family(self) -> str:
        return "diffusion"
