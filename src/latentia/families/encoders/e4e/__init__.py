"""e4e, encoder for editing (Tov et al., 2021): a pSp whose rows are offsets from the first."""

from collections.abc import Sequence

import torch

from latentia.core.codec import Codec, Decoder
from latentia.families.encoders import register_encoder
from latentia.families.encoders.config import EncoderConfig
from latentia.families.encoders.importer import encoder_type, options_of, read_rows
from latentia.families.encoders.model import Psp
from latentia.families.registry import File, Importer


class E4eConfig(EncoderConfig):
    progressive = True


@torch.no_grad()
def likelier(usual: Decoder, other: Decoder) -> Decoder:
    """Of two readings of one file, `other` only if it inverts its generator, and does so better."""
    assert isinstance(usual, Codec) and isinstance(other, Codec)
    rng = torch.Generator().manual_seed(0)
    images = usual.decode(usual.sample(2, rng))
    mean = usual.decode(usual.sample(1, rng, truncation=0))
    guessed = (mean - images).square().mean()

    def error(model: Codec) -> torch.Tensor:
        return (model.decode(model.encode(images)) - images).square().mean()

    return other if (own := error(other)) < guessed / 2 and own < error(usual) else usual


def _read(files: Sequence[File]) -> Decoder:
    model = read_rows(files[0], {"kind": "e4e"}, "MIT")
    if "encoder_type" in options_of(files[0]):
        return model
    return likelier(model, read_rows(files[0], {"kind": "psp"}, "MIT"))


_IMPORTER = Importer(lambda file: encoder_type(file) == "Encoder4Editing", _read)
register_encoder("e4e", E4eConfig, Psp, importer=_IMPORTER)
