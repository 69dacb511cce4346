"""The shapes of the AE and VAE, their runs, and what they share with VQ-VAE-2."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, model_validator

from latentia.core.config import Config, MixtureShape, ModelConfig, Share, Side, Width
from latentia.training.config import Manipulation, Prior, Regulariser, RunConfig


class AutoencoderShape(Config):
    kind: str
    # The images' side.
    size: Side


class VectorShape(AutoencoderShape):
    """An AE or VAE whose latent is one vector. Each width halves the picture."""

    kind: Literal["ae", "vae"]
    # The channels at each level.
    widths: Annotated[tuple[Width, ...], Field(min_length=1, max_length=10)]
    # Values in a latent, or in each of its rows.
    latent_size: Width = 100


class AutoencoderConfig(ModelConfig):
    autoencoder: AutoencoderShape
    # The networks have one channel. Images still come and go as RGB.
    grey: bool = False
    # A quantised model has its own prior instead.
    prior: MixtureShape = MixtureShape()

    @property
    def family(self) -> str:
        return self.autoencoder.kind

    @property
    def size(self) -> int:
        return self.autoencoder.size


class VectorConfig(AutoencoderConfig):
    autoencoder: VectorShape


class AutoencoderLosses(Config):
    """The weight of each term."""

    # The error in the pixels.
    pixel: NonNegativeFloat = 1.0
    # The distance in the `perceptual` network's features.
    perceptual: NonNegativeFloat = 0.0
    # AE and VAE: fooling critics on the pixels and on ResNet-18's features.
    adversarial: NonNegativeFloat = 0.0
    # VAE: the KL divergence, summed over the latent.
    kl: NonNegativeFloat = 0.0
    # VQ-VAE-2: each level's squared distance from its codes.
    commitment: NonNegativeFloat = 0.01


class AutoencoderRun(RunConfig):
    autoencoder: AutoencoderShape
    losses: AutoencoderLosses = AutoencoderLosses()
    regulariser: Regulariser = Regulariser()
    manipulation: Manipulation = Manipulation()
    prior: Prior = Prior()
    # The optimiser's rate, before `decay`.
    learning_rate: PositiveFloat = 5e-4
    # The network of the perceptual terms: LPIPS-VGG, or the far cheaper ResNet-18.
    perceptual: Literal["lpips", "resnet"] = "resnet"
    # A local copy of that network's weights.
    perceptual_file: str | None = None
    # With `losses.adversarial`, the step at which it and the perceptual term join.
    adversarial_start: NonNegativeInt = 0
    # VQ-VAE-2: its priors learn from this step. With `two_stages`, the autoencoder then stops.
    prior_start: NonNegativeInt = 0
    # See `prior_start`.
    two_stages: bool = False
    # VQ-VAE-2: the share of each batch that is decoded from the top level alone. With none, a small
    # model leaves all the work to the bottom level.
    top_alone: Share = 0.125

    milestones = {"prior_start": 1, "adversarial_start": 0}

    @property
    def family(self) -> str:
        return self.autoencoder.kind

    def image_shape(self, base: ModelConfig | None) -> tuple[int, float]:
        return self.autoencoder.size, 1.0

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.losses.kl and self.autoencoder.kind != "vae":
            raise ValueError("only a VAE has a KL term")
        if self.losses.adversarial and self.autoencoder.kind == "vqvae2":
            raise ValueError("a VQ-VAE-2 has no adversarial term")
        if self.two_stages and not (self.autoencoder.kind == "vqvae2" and self.prior_start):
            raise ValueError("two_stages needs a VQ-VAE-2 and a prior_start")
        return self


class VectorRun(AutoencoderRun):
    autoencoder: VectorShape

    def earlier_preset(self, saved: Self) -> str | None:
        return "quick" if self.losses.adversarial and not saved.losses.adversarial else None
