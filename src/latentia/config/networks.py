"""The shapes of the networks. These travel in every model file."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from latentia.config.base import Config, Depth, Width

Widths = Annotated[tuple[Width, ...], Field(min_length=2, max_length=10)]
# FSE: how often encoding reads its own reconstruction to correct the detail.
Corrections = Annotated[int, Field(ge=0, le=10)]
Units = Annotated[Depth, Field(ge=1)]
MapSide = Annotated[int, Field(ge=1, le=64)]
EncoderKind = Literal[
    "psp",
    "e4e",
    "restyle-psp",
    "restyle-e4e",
    "e2style",
    "hfgi",
    "fse",
    "hyperinverter",
    "styleres",
]

# Their rows are offsets from row 0, as in e4e.
PROGRESSIVE = ("e4e", "restyle-e4e", "hfgi", "styleres")


class GeneratorConfig(Config):
    """A StyleGAN2 generator. `widths` runs from 4 px upwards, one entry per doubling."""

    widths: Widths
    latent_size: Width = 512
    # With no mapping layers, codes are drawn from a stored Gaussian.
    mapping_layers: Depth = 8
    classes: NonNegativeInt = 0
    # The mapping network's noise, inner layers and embedded label. None is `latent_size`.
    z_size: Width | None = None
    mapping_width: Width | None = None
    label_size: Width | None = None
    # Normalise the noise and the label as one vector, as StyleGAN2 did before ADA.
    joint_label: bool = False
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
    label_size: Width = 512
    label_layers: Units = 8
    clamp: PositiveFloat | None = None


class EncoderConfig(Config):
    """An encoder for StyleGAN2. The defaults are FSE's published sizes."""

    kind: EncoderKind = "fse"
    # The width that the backbone reads; it shrinks that sixteenfold.
    input_size: Annotated[int, Field(ge=16, le=2048, multiple_of=16)] = 256
    # The pictures are 4:3, and the generator draws black bars above and below them.
    wide: bool = False
    # ResNet's blocks in place of ArcFace's.
    resnet: bool = False
    stem_width: Width = 64
    widths: tuple[Width, Width, Width, Width] = (64, 128, 256, 512)
    depths: tuple[Units, Units, Units, Units] = (3, 4, 14, 3)
    # ReStyle: how often its encoder runs. E2Style: how many encoders follow one another.
    passes: Annotated[int, Field(ge=1, le=100)] = 1
    # FSE, E2Style and HyperInverter: the side of the maps that their heads read.
    pooled_size: MapSide = 3
    # HyperInverter: the same for its first stage. At 1, a shallow one cannot tell where things are.
    vector_side: MapSide = 1
    # HFGI's narrowest layers, StyleRes's detail map, and the inputs of HyperInverter's regressors.
    detail_width: Annotated[Width, Field(ge=2)] = 16
    # HFGI and StyleRes: the most units in a row at one size.
    detail_depth: Annotated[int, Field(ge=1, le=3)] = 3
    # FSE: a linear layer of this width before the heads, which makes them far smaller.
    bottleneck: Width | None = None
    # FSE, HFGI and StyleRes: the styled layer whose output the detail changes.
    feature_layer: NonNegativeInt = 4
    # FSE: the stage that its feature map is read from.
    feature_stage: Annotated[int, Field(ge=0, le=3)] = 2
    # FSE: replace only a learnt subspace of the layer's channels. None replaces them all.
    detail_channels: Width | None = None
    # FSE: keep that subspace at half the layer's side.
    detail_halved: bool = False
    # FSE: move the detail with an edit, and fade it where the edit draws something new.
    detail_follows: bool = False

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.kind == "hyperinverter" and self.pooled_size not in (2, 4, 8, 16):
            raise ValueError("HyperInverter's pooled_size is 2, 4, 8 or 16")
        if self.detail_halved and not self.detail_channels:
            raise ValueError("detail_halved needs detail_channels")
        return self

    @property
    def progressive(self) -> bool:
        return self.kind in PROGRESSIVE

    @property
    def aspect(self) -> float:
        return 0.75 if self.wide else 1.0

    @property
    def stages(self) -> int:
        """How many parts learn one after another."""
        if self.kind == "e2style":
            return self.passes
        return 2 if self.kind in ("hfgi", "hyperinverter", "styleres") else 1

    def reads(self, generated: int) -> int:
        """The width of the images that it encodes, for a generator of this size."""
        shrinks_its_own = self.kind in ("fse", "hyperinverter")
        return generated if shrinks_its_own else min(generated, self.input_size)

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
        uses_it = self.encoder and self.encoder.kind in ("fse", "hfgi", "styleres")
        if self.encoder and uses_it and self.encoder.feature_layer > last:
            raise ValueError(
                f"feature_layer is {self.encoder.feature_layer}, but a "
                f"{self.generator.size} px generator allows 0 to {last}"
            )
        return self
