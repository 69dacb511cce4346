"""The shapes of latent diffusion's two stages. These travel in every model file."""

from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from latentia.core.config import Config, Depth, MixtureShape, ModelConfig, Width

Widths = Annotated[tuple[Width, ...], Field(min_length=1, max_length=8)]


class Blocks(Config):
    """Levels of residual blocks. Each level after the first has half the side."""

    # The channels at each level.
    widths: Widths
    # Residual blocks to a level.
    blocks: Annotated[Depth, Field(ge=1)] = 2
    # For GroupNorm.
    groups: PositiveInt = 32

    @property
    def stride(self) -> int:
        return 1 << len(self.widths) - 1

    @model_validator(mode="after")
    def _groups_divide(self) -> Self:
        if any(width % self.groups for width in self.widths):
            raise ValueError("every width must be a multiple of groups")
        return self


class FirstStageShape(Blocks):
    """diffusers' AutoencoderKL. The defaults are Stable Diffusion's."""

    # The channels at each level.
    widths: Widths = (128, 256, 512, 512)
    # The latent's channels.
    channels: Width = 4
    # Its middle block has attention.
    attention: bool = True


class DenoiserShape(Blocks):
    """diffusers' UNet2DModel, with the noise that it learns to remove."""

    # The levels that have attention, counted from 0 at the largest.
    attention: tuple[NonNegativeInt, ...] = ()
    # Channels to an attention head.
    head_width: PositiveInt = 32
    # Halve and double with residual blocks, and let the time scale their features too.
    rich_blocks: bool = False
    # Levels of noise.
    timesteps: Annotated[int, Field(ge=2, le=10_000)] = 1000
    # The root of β rises linearly between these, which is what latent diffusion calls linear.
    betas: tuple[Annotated[float, Field(gt=0, lt=1)], Annotated[float, Field(gt=0, lt=1)]] = (
        0.0015,
        0.0155,
    )
    # What the U-Net outputs: the noise, or v.
    predicts: Literal["epsilon", "v_prediction"] = "epsilon"


class Sampling(Config):
    sampler: Literal["ddim", "ddpm"] = "ddim"
    # None is 50 for DDIM, and every timestep for DDPM.
    steps: PositiveInt | None = None


class KlConfig(ModelConfig):
    """A first stage, with a fitted prior, a diffusion prior or none."""

    first_stage: FirstStageShape
    # The side that its prior and directions are for. It encodes any other size too.
    size: Annotated[int, Field(ge=8, le=4096)]
    # What diffusers' pipelines multiply the latents by.
    scaling_factor: PositiveFloat = 1.0
    # Any other arguments of an imported AutoencoderKL.
    imported: dict[str, JsonValue] = {}
    prior: MixtureShape | None = None
    denoiser: DenoiserShape | None = None
    sampling: Sampling = Sampling()

    @property
    def family(self) -> str:
        return "kl"

    @property
    def side(self) -> int:
        """That of the latent."""
        return -(-self.size // self.first_stage.stride)

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if (self.prior or self.denoiser) and self.size % self.first_stage.stride:
            raise ValueError(f"the size must be a multiple of {self.first_stage.stride}")
        if self.denoiser and self.side % self.denoiser.stride:
            raise ValueError(
                f"the denoiser halves its input {len(self.denoiser.widths) - 1} times, which a "
                f"latent of side {self.side} does not allow"
            )
        if self.denoiser and (self.sampling.steps or 0) > self.denoiser.timesteps:
            raise ValueError(f"sampling takes at most {self.denoiser.timesteps} steps")
        return self
