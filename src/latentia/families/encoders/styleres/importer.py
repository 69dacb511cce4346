"""The published StyleRes, whose own networks sit inside its generator."""

from collections.abc import Sequence

from latentia.core.codec import Decoder
from latentia.families.encoders.importer import assemble, row_encoder
from latentia.families.registry import File, Importer
from latentia.families.stylegan2 import nvidia
from latentia.io.foreign.rename import Rule, count, rename

_LICENCE = "the NVIDIA Source Code License (non-commercial use only)"
_OWN = "synthesis.b64.modify_feature_"
_PARTS: list[Rule] = [
    # It is stored, but never runs.
    (r"alignment\.dconv3", None),
    (r"alignment\.first_layer", "reader.enter"),
    (r"alignment\.conv(\d)", lambda m: f"reader.down.{int(m[1]) - 1}"),
    (r"alignment\.dconv(\d)", lambda m: f"reader.up.{int(m[1]) - 1}"),
    (r"alignment\.out_layer", "reader.leave"),
    (r"extraction\.first_layer", "reader.extract.0"),
    (r"extraction\.convs", "reader.extract.1"),
    (r"gates\.down1", "gates.own"),
    (r"gates\.down2", "gates.missed"),
    (r"gates\.convs2", "gates.gate"),
    (r"gates\.convs", "gates.delta"),
]
_BLOCKS: list[Rule] = [
    (r"(.*)res_layer", r"\1branch"),
    (r"(.*)shortcut_layer\.0", r"\1shortcut"),
    ("", ""),
]


def read(files: Sequence[File]) -> Decoder:
    (file,) = files
    tensors = file["generator_smooth"]
    own = {name.removeprefix(_OWN): x for name, x in tensors.items() if name.startswith(_OWN)}
    rest = {name: x for name, x in tensors.items() if not name.startswith(_OWN)}
    state, shape, rows = row_encoder(file["e4e"])
    state |= rename(rename(own, _PARTS), _BLOCKS)
    shape |= {
        "kind": "styleres",
        "feature_layer": 7,
        "detail_width": len(state["reader.enter.weight"]),
        "detail_depth": count(state, r"gates\.delta\.\d+\.branch\.0\.weight"),
    }
    generator = nvidia.generator(rest, nvidia.USUAL_CLAMP)
    # It names no data set, and was published for faces alone.
    return assemble(shape, state, rows, generator, file["latent_avg"], "ffhq", _LICENCE)


IMPORTER = Importer(lambda file: "generator_smooth" in file, read, precedence=1)
