"""e4e, encoder for editing (Tov et al., 2021): a pSp whose rows are offsets from the first."""

from latentia.families.encoders import register_encoder
from latentia.families.encoders.config import EncoderConfig
from latentia.families.encoders.importer import encoder_type, read_rows
from latentia.families.encoders.model import Psp
from latentia.families.registry import Importer


class E4eConfig(EncoderConfig):
    progressive = True


_IMPORTER = Importer(
    lambda file: encoder_type(file) == "Encoder4Editing",
    lambda files: read_rows(files[0], {"kind": "e4e"}, "MIT"),
)
register_encoder("e4e", E4eConfig, Psp, importer=_IMPORTER)
