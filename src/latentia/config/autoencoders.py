"""The shapes of the autoencoders and their priors. These travel in every model file."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from latentia.config.base import Config, Depth, Width
from latentia.config.networks import Card

Side = Annotated[int, Field(ge=8, le=1024)]
PriorKind = Literal["gaussian", "kmeans", "mixture", "standard"]


class VectorShape(Config):
    """An AE or VAE whose latent is one vector. Each width halves the picture."""

    kind: Literal["ae", "vae"]
    size: Side
    widths: Annotated[tuple[Width, ...], Field(min_length=1, max_length=10)]
    latent_size: Width = 100


class QuantisedShape(Config):
    """A VQ-VAE-2 with levels at a quarter and an eighth of the side, and a prior for each."""

    kind: Literal["vqvae2"] = "vqvae2"
    size: Side
    width: Annotated[Width, Field(ge=2)] = 128
    residual_width: Width = 64
    blocks: Depth = 2
    code_size: Width = 64
    codes: Annotated[int, Field(ge=2, le=1 << 20)] = 512
    prior_width: Width = 256
    prior_blocks: Annotated[Depth, Field(ge=1)] = 12


class MixtureShape(Config):
    """A fitted prior: components that each vary along `rank` axes, and `shared` axes for all."""

    kind: PriorKind = "standard"
    components: PositiveInt = 1
    rank: NonNegativeInt = 0
    shared: NonNegativeInt = 0


class AutoencoderConfig(Config):
    autoencoder: Annotated[VectorShape | QuantisedShape, Field(discriminator="kind")]
    # The networks have one channel. Images still come and go as RGB.
    grey: bool = False
    # A quantised model has its own prior instead.
    prior: MixtureShape = MixtureShape()
    card: Card = Card()

    @property
    def size(self) -> int:
        return self.autoencoder.size
