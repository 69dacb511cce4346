"""HyperInverter's shape and presets."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from latentia.core.config import Settings, Width
from latentia.core.settings import merge
from latentia.families.encoders.config import EncoderConfig, MapSide
from latentia.families.stylegan2.config import GeneratorConfig


class HyperInverterConfig(EncoderConfig):
    # The side of its appearance maps: 2, 4, 8 or 16.
    pooled_size: MapSide
    # The side of the map that its first stage reads. At 1, a shallow one cannot place things.
    vector_side: MapSide = 1
    # The inputs of each regressor.
    detail_width: Annotated[Width, Field(ge=2)] = 16

    @model_validator(mode="after")
    def _maps_halve(self) -> Self:
        if self.pooled_size not in (2, 4, 8, 16):
            raise ValueError("HyperInverter's pooled_size is 2, 4, 8 or 16")
        return self

    @property
    def stages(self) -> int:
        return 2

    def image_width(self, generated: int) -> int:
        return generated

    @classmethod
    def quick(cls, generator: GeneratorConfig) -> Settings:
        return merge(
            super().quick(generator),
            {"encoder": {"pooled_size": 4, "vector_side": 4, "detail_width": 32}},
        )

    @classmethod
    def published(cls, generator: GeneratorConfig) -> Settings:
        steps = {"stage_steps": 250_000, "adversarial_start": 450_000}
        own = {"encoder": {"pooled_size": 8, "detail_width": 256}, "losses": {"adversarial": 0.005}}
        return merge(super().published(generator), steps | own)
