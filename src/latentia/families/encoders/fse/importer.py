"""The published FSE. Its generator and mean code come from pSp's file."""

from collections.abc import Sequence

from latentia.core.codec import Decoder
from latentia.families.encoders.feature_style import feature_style_encoder
from latentia.families.encoders.importer import assemble, options_of, own_generator
from latentia.families.registry import File, Importer
from latentia.io.foreign.rename import LayoutError

_LICENCE = "InterDigital's evaluation licence (non-commercial research only)"


def recognises(file: File) -> bool:
    return "content_layer.0.weight" in file.get("enc_state_dict", file)


def read(files: Sequence[File]) -> Decoder:
    own = next(filter(recognises, files))
    companion = next((file for file in files if "state_dict" in file), None)
    if companion is None:
        raise LayoutError("an FSE encoder needs its generator's file too, psp_ffhq_encode.pt")
    state, sizes, rows = feature_style_encoder(own.get("enc_state_dict", own))
    dataset = options_of(companion).get("dataset_type", "")
    shape = sizes | {"kind": "fse"}
    return assemble(shape, state, rows, *own_generator(companion), dataset, _LICENCE)


IMPORTER = Importer(recognises, read, most_files=2, precedence=3)
