"""StyleFeatureEditor's shape and presets."""

from typing import Annotated

from pydantic import Field

from latentia.core.config import Settings
from latentia.core.settings import merge
from latentia.families.encoders.config import FeatureStyleConfig, quarter_layer
from latentia.families.stylegan2.config import GeneratorConfig


class SfeConfig(FeatureStyleConfig):
    # The residual units of its fuser, and of its feature editor.
    detail_depth: Annotated[int, Field(ge=1, le=16)] = 5

    # The third stage keeps the second's size, so the feature map is a quarter of the input.
    strides = (2, 2, 1, 2)
    progressive = True
    builds_on = "e4e"
    guided = True
    own_losses = ("feature",)

    @property
    def stages(self) -> int:
        return 2

    def image_width(self, generated: int) -> int:
        return min(generated, 4 * self.input_size)

    @classmethod
    def quick(cls, generator: GeneratorConfig) -> Settings:
        shape = {
            "feature_layer": quarter_layer(generator) + 1,
            "detail_depth": 1,
            "pooled_size": 4,
            "bottleneck": 192,
        }
        return merge(super().quick(generator), {"encoder": shape, "losses": {"feature": 0.01}})

    @classmethod
    def published(cls, generator: GeneratorConfig) -> Settings:
        own = {
            "stage_steps": 250_000,
            "detail_ramp": 10_000,
            "adversarial_start": 45_000,
            "cycle": 1.0,
            "encoder": {"feature_layer": min(8, generator.rows - 3)},
            "losses": {"adversarial": 0.01, "feature": 0.01},
        }
        return merge(super().published(generator), own)
