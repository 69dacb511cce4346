"""The shapes of StyleGAN2's networks, and the settings of a run that trains them."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from latentia.core.config import Config, Depth, ModelConfig, Share, Width
from latentia.core.settings import checked
from latentia.training.config import Regulariser, RunConfig

Widths = Annotated[tuple[Width, ...], Field(min_length=2, max_length=10)]


class GeneratorConfig(Config):
    """A StyleGAN2 generator. `widths` runs from 4 px upwards, one entry per doubling."""

    # The channels at each level.
    widths: Widths
    # Values in a latent, or in each of its rows.
    latent_size: Width = 512
    # With no mapping layers, codes are drawn from a stored Gaussian.
    mapping_layers: Depth = 8
    # Of a conditional network, which can be loaded but not trained.
    classes: NonNegativeInt = 0
    # The mapping network's noise, inner layers and embedded label. None is `latent_size`.
    z_size: Width | None = None
    mapping_width: Width | None = None
    label_size: Width | None = None
    # Normalise the noise and the label as one vector, as StyleGAN2 did before ADA.
    joint_label: bool = False
    # Each layer adds a map of noise.
    noise: bool = True
    # Activations are clipped to this size.
    clamp: PositiveFloat | None = None

    @property
    def size(self) -> int:
        return 2 << len(self.widths)

    @property
    def rows(self) -> int:
        """The number of rows in a W+ code."""
        return 2 * len(self.widths)

    def grown(self, widths: Sequence[int]) -> Self:
        """With a further level for each of `widths`."""
        return checked(type(self), self.model_dump() | {"widths": (*self.widths, *widths)})

    def layer_shape(self, layer: int) -> tuple[int, int]:
        """The channels and side of the output of the styled layer that reads row `layer`."""
        level = (layer + 1) // 2
        return self.widths[level], 4 << level


class DiscriminatorConfig(Config):
    """A StyleGAN2 discriminator. `widths` runs from 4 px upwards, as the generator's does."""

    # The channels at each level.
    widths: Widths
    # Blocks have skip connections.
    residual: bool = True
    # Images to a minibatch standard deviation.
    group_size: PositiveInt = 4
    # Of a conditional network, which can be loaded but not trained.
    classes: NonNegativeInt = 0
    label_size: Width = 512
    label_layers: Annotated[Depth, Field(ge=1)] = 8
    # Activations are clipped to this size.
    clamp: PositiveFloat | None = None


class StyleGanConfig(ModelConfig):
    """A generator."""

    generator: GeneratorConfig

    @property
    def family(self) -> str:
        return "stylegan2"

    @property
    def size(self) -> int:
        return self.generator.size

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, given: Any) -> Any:
        """It gave a generator alone the keys of an encoder too."""
        if isinstance(given, dict) and given.get("encoder", True) is None:
            return {k: v for k, v in given.items() if k not in ("encoder", "corrections")}
        return given


class Adversarial(Config):
    """StyleGAN2's own training, with adaptive discriminator augmentation."""

    kind: Literal["adversarial"] = "adversarial"
    discriminator: DiscriminatorConfig
    # The optimiser's rate, before `decay`.
    learning_rate: PositiveFloat = 0.0025
    # The weight of the discriminator's R1 penalty.
    r1_gamma: NonNegativeFloat = 10.0
    # Steps between R1 penalties.
    r1_every: PositiveInt = 16
    # The weight of the path-length penalty.
    path_weight: NonNegativeFloat = 2.0
    # Steps between path-length penalties.
    path_every: PositiveInt = 4
    # The share of codes that are mixed from two.
    style_mixing: Share = 0.9
    # The mean sign of real logits that augmentation steers towards; 1 turns it off.
    augment_target: Share = 0.6
    # The number of images over which its probability can go from 0 to 1.
    augment_images: PositiveInt = 500_000


class Guided(Config):
    """An autoencoder first, then critics on frozen features: far sooner to first good images."""

    kind: Literal["guided"] = "guided"
    # The optimiser's rate, before `decay`.
    learning_rate: PositiveFloat = 0.02
    # That of the guide, which is the helper encoder, and of the critics.
    helper_learning_rate: PositiveFloat = 0.001
    # The step at which the critics join. Until then a trained generator is frozen.
    critics_start: NonNegativeInt = 1000
    pixel_weight: NonNegativeFloat = 2.0
    perceptual_weight: NonNegativeFloat = 2.0
    # That of the correlation between the guide's outputs.
    correlation_weight: NonNegativeFloat = 0.01
    critic_weight: NonNegativeFloat = 0.04
    regulariser: Regulariser = Regulariser()
    # A local copy of that network's weights.
    perceptual_file: str | None = None


class Projected(Guided):
    """`Guided` for a GPU, with critics on DINO's features and on full-size patches too."""

    kind: Literal["projected"] = "projected"  # type: ignore[assignment]
    # Larger pictures are shrunk to this side for all but the critics of patches.
    coarse_size: Annotated[int, Field(ge=16)] = 96
    # The side of those patches.
    patch_size: Annotated[int, Field(ge=16)] = 128
    # That of their critics.
    patch_weight: NonNegativeFloat = 0.04
    # That of a reconstruction's distance in DINO's features.
    dino_weight: NonNegativeFloat = 1.0
    # That of the samples' Fréchet distance in DINO's features, which keeps them varied.
    frechet_weight: NonNegativeFloat = 1.0
    # A local copy of timm/vit_small_patch16_224.dino's weights.
    dino_file: str | None = None


class GeneratorRun(RunConfig):
    generator: GeneratorConfig
    method: Annotated[Adversarial | Guided | Projected, Field(discriminator="kind")]
    # The half-life of the weights' moving average.
    average_images: PositiveInt = 10_000

    milestones = {"method.critics_start": 0}

    @property
    def family(self) -> str:
        return "stylegan2"

    def image_shape(self, base: ModelConfig | None) -> tuple[int, float]:
        return self.generator.size, 1.0

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        generator, method = self.generator, self.method
        if generator.classes:
            raise ValueError("class-conditional generators can be loaded, but not trained")
        if isinstance(method, Guided) != (generator.mapping_layers == 0):
            raise ValueError("the guided method, and it alone, takes mapping_layers = 0")
        if isinstance(method, Guided):
            if generator.size < 16:
                raise ValueError("the guided method needs a size of 16 or more")
        elif len(method.discriminator.widths) != len(generator.widths):
            raise ValueError("the discriminator needs as many widths as the generator")
        return self
