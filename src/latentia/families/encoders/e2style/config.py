"""E2Style's shape and presets."""

from latentia.core.config import Settings
from latentia.core.settings import merge
from latentia.families.encoders.config import EncoderConfig, MapSide, Passes
from latentia.families.stylegan2.config import GeneratorConfig


class E2StyleConfig(EncoderConfig):
    # How many encoders follow one another.
    passes: Passes = 1
    # The side of the maps that its heads read.
    pooled_size: MapSide = 3

    @property
    def stages(self) -> int:
        return self.passes

    @classmethod
    def quick(cls, generator: GeneratorConfig) -> Settings:
        return merge(super().quick(generator), {"encoder": {"passes": 2, "pooled_size": 4}})

    @classmethod
    def published(cls, generator: GeneratorConfig) -> Settings:
        own = {"batch_size": 4, "losses": {"identity": 0.5}}
        return merge(
            super().published(generator), own | {"encoder": {"passes": 3, "pooled_size": 7}}
        )
