"""ReStyle's shape and presets."""

from latentia.core.config import Settings
from latentia.core.settings import merge
from latentia.families.encoders.config import EncoderConfig, Passes
from latentia.families.stylegan2.config import GeneratorConfig


class ReStyleConfig(EncoderConfig):
    # How often its encoder runs.
    passes: Passes = 1

    @classmethod
    def quick(cls, generator: GeneratorConfig) -> Settings:
        return merge(super().quick(generator), {"encoder": {"passes": 3}})

    @classmethod
    def published(cls, generator: GeneratorConfig) -> Settings:
        return merge(super().published(generator), {"encoder": {"passes": 5}})


class ProgressiveReStyleConfig(ReStyleConfig):
    progressive = True
