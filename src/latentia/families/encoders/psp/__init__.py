"""pSp, pixel2style2pixel (Richardson et al., 2021): the encoder that the others build on."""

from collections.abc import Sequence

from latentia.core.codec import Decoder
from latentia.families.encoders import register_encoder
from latentia.families.encoders.config import EncoderConfig
from latentia.families.encoders.importer import encoder_type, parts_of, read_rows
from latentia.families.encoders.model import Psp
from latentia.families.registry import File, Importer
from latentia.io.foreign.rename import LayoutError


def _read(files: Sequence[File]) -> Decoder:
    if (name := encoder_type(files[0])) != "GradualStyleEncoder":
        raise LayoutError(f"its encoder_type is {name}, which Latentia does not read")
    return read_rows(files[0], {"kind": "psp"}, "MIT")


# The others took over its container, so it gets the files that none of them claims.
_IMPORTER = Importer(lambda file: bool(parts_of(file)), _read, precedence=-1)
register_encoder("psp", EncoderConfig, Psp, importer=_IMPORTER)
