"""FSE's shape and presets."""

from typing import Self

from pydantic import model_validator

from latentia.core.config import Settings, Width
from latentia.core.settings import merge
from latentia.families.encoders.config import FeatureStyleConfig, quick_side
from latentia.families.stylegan2.config import GeneratorConfig

_SHARP_STEPS = 1_600


def _sharp(generator: GeneratorConfig) -> Settings:
    """What makes the quick preset affordable at 256 px, and its detail fine enough."""
    side = min(max(generator.size, 32), 256)
    return {
        "batch_size": 8,
        "optimizer": "soap",
        "learning_rate": 0.002,
        "equalised_pace": 10,
        "stage_steps": _SHARP_STEPS,
        "decay": {"warm_up": 50, "start": 600, "end": _SHARP_STEPS},
        "perceptual_size": 128,
        "losses": {"perceptual": 0, "patch": 0.6, "latent_perceptual": 1.5, "offset": 5e-4},
        "encoder": {
            "input_size": side,
            "stem_stride": max(side // 64, 1),
            "feature_layer": max(min(7, generator.rows - 5), 0),
            "feature_stage": 0,
            "detail_channels": 16,
        },
    }


class FseConfig(FeatureStyleConfig):
    kind: str = "fse"
    # Replace only a learnt subspace of the layer's channels. None replaces them all.
    detail_channels: Width | None = None
    # Keep that subspace at half the layer's side.
    detail_halved: bool = False
    # Move the detail with an edit, and fade it where the edit draws something new.
    detail_follows: bool = False

    own_losses = ("latent_pixel", "latent_perceptual", "feature")

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.detail_halved and not self.detail_channels:
            raise ValueError("detail_halved needs detail_channels")
        return self

    def image_width(self, generated: int) -> int:
        return generated

    def feature_shape(self, generator: GeneratorConfig) -> tuple[int, int, int]:
        """The shape of one image's feature map."""
        width, side = generator.layer_shape(self.feature_layer)
        side >>= self.detail_halved
        return self.detail_channels or width, side, side

    @classmethod
    def presets(cls, kind: str, generator: GeneratorConfig) -> dict[str, Settings]:
        """It is also the default, and what the manipulation-inversion paper trains by its Eq. 9."""
        presets = super().presets(kind, generator)
        paper = {
            "losses": {"pixel": 1.0, "perceptual": 0.8, "identity": 0.1},
            "manipulation": {"kind": "paper", "warm_up": 20_000},
        }
        quick = presets[f"quick-{kind}"]
        own = {"quick": quick, "sharp": merge(quick, _sharp(generator))}
        return presets | own | {"paper": presets[kind] | paper}

    @classmethod
    def quick(cls, generator: GeneratorConfig) -> Settings:
        shape = {
            "widths": (32, 64, 128, 192),
            "pooled_size": 4,
            "bottleneck": 192,
            # The detail enters at 32 px, or at the last size but one of a smaller generator.
            "feature_layer": max(min(5, generator.rows - 5), 0),
            "feature_stage": (quick_side(generator) // 64).bit_length(),
            "detail_channels": 10,
            "detail_halved": True,
            "detail_follows": True,
        }
        losses = {"pixel": 2.0, "perceptual": 0.5, "feature": 0.02, "offset": 2e-4, "code": 0.1}
        losses |= {"latent_pixel": 1.0, "latent_perceptual": 0.8}
        own = {"learning_rate": 0.003, "corrections": 2, "encoder": shape, "losses": losses}
        return merge(super().quick(generator), own)

    @classmethod
    def published(cls, generator: GeneratorConfig) -> Settings:
        own = {
            "stage_steps": 120_000,
            "batch_size": 2,
            "generated": 0.5,
            "decay": {"start": 100_000, "end": 100_000, "floor": 0.1},
            "detail_ramp": 10_000,
            "encoder": {"feature_layer": min(4, generator.rows - 3)},
            # 0.2 for each of the three sizes at which the original measures LPIPS.
            "losses": {"perceptual": 0.6, "feature": 0.01},
        }
        return merge(super().published(generator), own)
