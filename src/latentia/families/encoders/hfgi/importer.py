"""The published HFGI, in pSp's container."""

from collections.abc import Sequence

from latentia.core.codec import Decoder
from latentia.families.encoders.importer import parts_of, read_rows
from latentia.families.registry import File, Importer
from latentia.io.foreign.rename import Rule, count, rename

_HFGI: list[Rule] = [
    (r"(en|de)coder\.", None),
    (r"grid_align\.conv_layer(\d)", lambda m: f"aligner.down.{int(m[1]) - 1}"),
    (r"grid_align\.dconv_layer(\d)", lambda m: f"aligner.up.{int(m[1]) - 1}"),
    (r"residue\.conv_layer(\d)", lambda m: f"consultation.down.{int(m[1]) - 1}"),
    (r"residue\.condition_(scale|shift)3\.0", r"consultation.\1.first"),
    (r"residue\.condition_(scale|shift)3\.2", r"consultation.\1.second"),
]
_UNITS: list[Rule] = [
    (r"(.*)res_layer", r"\1branch"),
    (r"(.*)shortcut_layer", r"\1shortcut"),
    ("", ""),
]


def read(files: Sequence[File]) -> Decoder:
    state = rename(rename(files[0]["state_dict"], _HFGI), _UNITS)
    shape = {
        "kind": "hfgi",
        "feature_layer": 7,
        "detail_width": len(state["aligner.down.0.0.weight"]),
        "detail_depth": count(state, r"aligner\.down\.1\.\d+\.branch\.0\.weight"),
    }
    return read_rows(files[0], shape, "unstated", others=state)


IMPORTER = Importer(lambda file: "residue" in parts_of(file), read, precedence=1)
