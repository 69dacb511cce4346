"""The shapes of the networks. These travel in every model file."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from latentia.config.base import Config

Widths = Annotated[tuple[PositiveInt, ...], Field(min_length=2, max_length=10)]
# FSE: how often encoding reads its own reconstruction to correct the detail.
Corrections = Annotated[int, Field(ge=0, le=10)]
Stages = tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt]


class GeneratorConfig(Config):
    """A StyleGAN2 generator. `widths` runs from 4 px upwards, one entry per doubling."""

    widths: Widths
    latent_size: PositiveInt = 512
    # With no mapping layers, codes are drawn from a stored Gaussian.
    mapping_layers: NonNegativeInt = 8
    classes: NonNegativeInt = 0
    noise: bool = True
    clamp: PositiveFloat | None = None

    @property
    def size(self) -> int:
        return 2 << len(self.widths)

    @property
    def rows(self) -> int:
        """The number of rows in a W+ code."""
        return 2 * len(self.widths)

    def layer_shape(self, layer: int) -> tuple[int, int]:
        """The channels and side of the output of the styled layer that reads row `layer`."""
        level = (layer + 1) // 2
        return self.widths[level], 4 << level


class DiscriminatorConfig(Config):
    """A StyleGAN2 discriminator. `widths` runs from 4 px upwards, as the generator's does."""

    widths: Widths
    residual: bool = True
    group_size: PositiveInt = 4
    classes: NonNegativeInt = 0
    label_size: PositiveInt = 512
    label_layers: PositiveInt = 8
    clamp: PositiveFloat | None = None


class EncoderConfig(Config):
    """An e4e or FSE encoder. The defaults are the published sizes."""

    kind: Literal["e4e", "fse"] = "fse"
    # The side that the backbone reads; its four stages each halve it.
    input_size: Annotated[int, Field(ge=16, multiple_of=16)] = 256
    stem_width: PositiveInt = 64
    widths: Stages = (64, 128, 256, 512)
    depths: Stages = (3, 4, 14, 3)
    # FSE: each stage is averaged to this side before the linear heads.
    pooled_size: PositiveInt = 3
    # FSE: a linear layer of this width before the heads, which makes them far smaller.
    bottleneck: PositiveInt | None = None
    # FSE: the styled layer whose output the feature map stands in for, and the stage it reads.
    feature_layer: NonNegativeInt = 4
    feature_stage: Annotated[int, Field(ge=0, le=3)] = 2
    # FSE: replace only a learnt subspace of the layer's channels. None replaces them all.
    detail_channels: PositiveInt | None = None
    # FSE: keep that subspace at half the layer's side.
    detail_halved: bool = False
    # FSE: move the detail with an edit, and fade it where the edit draws something new.
    detail_follows: bool = False

    @model_validator(mode="after")
    def _halving_has_a_subspace(self) -> Self:
        if self.detail_halved and not self.detail_channels:
            raise ValueError("detail_halved needs detail_channels")
        return self

    def reads(self, generated: int) -> int:
        """The side of the images that it encodes, for a generator of this size."""
        return generated if self.kind == "fse" else min(generated, self.input_size)

    def feature_shape(self, generator: GeneratorConfig) -> tuple[int, int, int]:
        """The shape of FSE's feature map for one image."""
        width, side = generator.layer_shape(self.feature_layer)
        side >>= self.detail_halved
        return self.detail_channels or width, side, side


class Card(Config):
    """What a model says about itself."""

    description: str = ""
    licence: str = "unstated"
    credit: str = ""
    # Trained on faces cropped to FFHQ's geometry.
    faces: bool = False


class ModelConfig(Config):
    """A generator, with or without an encoder."""

    generator: GeneratorConfig
    encoder: EncoderConfig | None = None
    corrections: Corrections = 0
    card: Card = Card()

    @property
    def size(self) -> int:
        return self.generator.size

    @model_validator(mode="after")
    def _feature_layer_exists(self) -> Self:
        last = self.generator.rows - 3
        if self.encoder and self.encoder.kind == "fse" and self.encoder.feature_layer > last:
            raise ValueError(
                f"feature_layer is {self.encoder.feature_layer}, but a "
                f"{self.generator.size} px generator allows 0 to {last}"
            )
        return self
