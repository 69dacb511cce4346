"""The shape of an encoder, and its presets. Each family adds keys and changes of its own."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, SerializeAsAny, model_validator

from latentia.core.config import Config, Depth, Settings, Width
from latentia.core.settings import merge
from latentia.families.registry import family
from latentia.families.stylegan2.config import GeneratorConfig, StyleGanConfig

Corrections = Annotated[int, Field(ge=0, le=10)]
MapSide = Annotated[int, Field(ge=1, le=64)]
Passes = Annotated[int, Field(ge=1, le=100)]
Units = Annotated[Depth, Field(ge=1)]
# Format 1 gave every encoder the keys of all the others.
_FORMAT_1 = {
    *("passes", "pooled_size", "vector_side", "bottleneck", "feature_layer", "feature_stage"),
    *("detail_width", "detail_depth", "detail_channels", "detail_halved", "detail_follows"),
}
_QUICK_STEPS = 7_000


class EncoderConfig(Config):
    """An encoder for StyleGAN2. The defaults are the published backbone's."""

    # The name of its family.
    kind: str
    # The width that the backbone reads; it shrinks that sixteenfold.
    input_size: Annotated[int, Field(ge=16, le=2048, multiple_of=16)] = 256
    # The pictures are 4:3, and the generator draws black bars above and below them.
    wide: bool = False
    # ResNet's blocks in place of ArcFace's.
    resnet: bool = False
    # The channels of the backbone's first layer.
    stem_width: Width = 64
    # The channels of its four stages.
    widths: tuple[Width, Width, Width, Width] = (64, 128, 256, 512)
    # The units in each stage.
    depths: tuple[Units, Units, Units, Units] = (3, 4, 14, 3)

    # Its rows are offsets from row 0, as in e4e.
    progressive: ClassVar[bool] = False
    # Its first stage is an encoder of this family, which it can inherit.
    builds_on: ClassVar[str | None] = None
    # That encoder only guides its edits. It finds a latent of its own, and inherits no stage.
    guided: ClassVar[bool] = False
    # The terms of `EncoderLosses` that act only in the families that name them here.
    own_losses: ClassVar[tuple[str, ...]] = ()

    @property
    def aspect(self) -> float:
        return 0.75 if self.wide else 1.0

    @property
    def stages(self) -> int:
        """How many parts learn one after another."""
        return 1

    def image_width(self, generated: int) -> int:
        """The width of the images that it encodes, for a generator of this size."""
        return min(generated, self.input_size)

    def require_fit(self, generator: GeneratorConfig) -> None:
        """Raise a ValueError if it cannot invert such a generator."""

    @classmethod
    def presets(cls, kind: str, generator: GeneratorConfig) -> dict[str, Settings]:
        """The settings of each preset, by its name."""
        presets = {f"quick-{kind}": cls.quick(generator), kind: cls.published(generator)}
        return {name: merge(x, {"encoder": {"kind": kind}}) for name, x in presets.items()}

    @classmethod
    def quick(cls, generator: GeneratorConfig) -> Settings:
        """A run for a computer without a GPU."""
        settings: Settings = {
            "batch_size": 24,
            "learning_rate": 0.004,
            "equalised_pace": 20,
            "gradient_limit": 1.0,
            "stage_steps": _QUICK_STEPS,
            "decay": {"start": 1_000, "end": _QUICK_STEPS, "floor": 0.02},
            "perceptual": "resnet",
            "focus": 6.0,
            "generated": 0.25,
            "losses": {"perceptual": 0.4, "code": 0.05},
            "encoder": {
                "input_size": quick_side(generator),
                "stem_width": 16,
                "widths": (32, 64, 96, 96),
                "depths": (1, 1, 2, 1),
            },
        }
        e4e = {"rows_start": 1_000, "rows_every": 200, "losses": {"offset": 2e-4, "critic": 0.01}}
        return merge(settings, e4e) if cls.progressive else settings

    @classmethod
    def published(cls, generator: GeneratorConfig) -> Settings:
        """The sizes, schedule and weights of its authors' run on faces."""
        settings: Settings = {"batch_size": 8, "stage_steps": 200_000, "losses": {"identity": 0.1}}
        e4e = {"rows_start": 20_000, "rows_every": 2_000, "losses": {"offset": 2e-4, "critic": 0.1}}
        return merge(settings, e4e) if cls.progressive else settings


class FeatureEncoderConfig(EncoderConfig):
    """An encoder whose detail changes the features of one of the generator's layers."""

    # The styled layer whose output the detail changes.
    feature_layer: NonNegativeInt = 4

    def require_fit(self, generator: GeneratorConfig) -> None:
        if self.feature_layer > generator.rows - 3:
            raise ValueError(
                f"feature_layer is {self.feature_layer}, but a "
                f"{generator.size} px generator allows 0 to {generator.rows - 3}"
            )


class FeatureStyleConfig(FeatureEncoderConfig):
    """An encoder that gives a feature map beside the latent."""

    # The backbone's first layer shrinks the image by this factor, which makes the rest cheaper.
    stem_stride: Annotated[int, Field(ge=1, le=8)] = 1
    # The side of the maps that its heads read.
    pooled_size: MapSide = 3
    # A linear layer of this width before the heads, which makes them far smaller.
    bottleneck: Width | None = None
    # The backbone's stage that the feature map is read from.
    feature_stage: Annotated[int, Field(ge=0, le=3)] = 2

    # How much each of the backbone's stages shrinks its map.
    strides: ClassVar[tuple[int, ...]] = (2, 2, 2, 2)

    def feature_shape(self, generator: GeneratorConfig) -> tuple[int, int, int]:
        """The shape of one image's feature map."""
        width, side = generator.layer_shape(self.feature_layer)
        return width, side, side


def quick_side(generator: GeneratorConfig) -> int:
    return min(max(generator.size, 32), 128)


def quarter_layer(generator: GeneratorConfig) -> int:
    """The first layer at a quarter of a quick encoder's input, or one that the generator has."""
    return max(min(2 * quick_side(generator).bit_length() - 11, generator.rows - 5), 0)


def _of_its_family(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    config = family(str(given.get("kind"))).encoder
    if config is None:
        raise ValueError(f"{given['kind']} is not an encoder for StyleGAN2")
    foreign = _FORMAT_1 - config.model_fields.keys()
    return config(**{key: value for key, value in given.items() if key not in foreign})


AnyEncoder = Annotated[SerializeAsAny[EncoderConfig], BeforeValidator(_of_its_family)]


class InverterConfig(StyleGanConfig):
    """A generator with an encoder."""

    encoder: AnyEncoder
    corrections: Corrections = 0

    @property
    def family(self) -> str:
        return self.encoder.kind

    @model_validator(mode="after")
    def _encoder_fits(self) -> Self:
        self.encoder.require_fit(self.generator)
        return self
