"""ReStyle (Alaluf et al., 2021), on pSp's heads or on e4e's."""

from collections.abc import Sequence

from latentia.core.codec import Decoder
from latentia.families.encoders import register_encoder
from latentia.families.encoders.importer import encoder_type, options_of, read_rows
from latentia.families.encoders.restyle.config import ProgressiveReStyleConfig, ReStyleConfig
from latentia.families.encoders.restyle.model import ReStyle
from latentia.families.encoders.restyle.recipe import ReStyleRecipe
from latentia.families.registry import File, Importer


def _register(kind: str, config: type[ReStyleConfig], published: str) -> None:
    def read(files: Sequence[File]) -> Decoder:
        passes = options_of(files[0]).get("n_iters_per_batch", 5)
        return read_rows(files[0], {"kind": kind, "passes": passes}, "MIT", channels=6)

    importer = Importer(lambda file: encoder_type(file) in (published, f"ResNet{published}"), read)
    register_encoder(kind, config, ReStyle, ReStyleRecipe, importer)


_register("restyle-psp", ReStyleConfig, "BackboneEncoder")
_register("restyle-e4e", ProgressiveReStyleConfig, "ProgressiveBackboneEncoder")
