"""StyleRes's shape and presets."""

from typing import Annotated

from pydantic import Field

from latentia.core.config import Settings, Width
from latentia.core.settings import merge
from latentia.families.encoders.config import FeatureEncoderConfig, quarter_layer
from latentia.families.stylegan2.config import GeneratorConfig


class StyleResConfig(FeatureEncoderConfig):
    # The channels of its detail map.
    detail_width: Annotated[Width, Field(ge=2)] = 16
    # The most units in a row at one size.
    detail_depth: Annotated[int, Field(ge=1, le=3)] = 3

    progressive = True
    builds_on = "e4e"
    own_losses = ("feature",)

    @property
    def stages(self) -> int:
        return 2

    @classmethod
    def quick(cls, generator: GeneratorConfig) -> Settings:
        shape = {"feature_layer": quarter_layer(generator), "detail_width": 48, "detail_depth": 1}
        return merge(super().quick(generator), {"encoder": shape, "losses": {"feature": 0.02}})

    @classmethod
    def published(cls, generator: GeneratorConfig) -> Settings:
        shape = {"feature_layer": min(7, generator.rows - 3), "detail_width": 512}
        return merge(super().published(generator), {"encoder": shape, "losses": {"feature": 0.02}})
