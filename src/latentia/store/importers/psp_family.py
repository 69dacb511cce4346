"""Encoders in pSp's container, with their generator: pSp, e4e, ReStyle, E2Style and HFGI."""

from typing import Any

from latentia.core import Decoder
from latentia.store.container import prefixed, section
from latentia.store.importers.inverter import (
    File,
    assemble,
    options_of,
    own_generator,
    row_encoder,
    with_backbone,
)
from latentia.store.importers.rename import LayoutError, Rule, State, count, rename

_KINDS = {
    "GradualStyleEncoder": "psp",
    "Encoder4Editing": "e4e",
    "BackboneEncoder": "restyle-psp",
    "ResNetBackboneEncoder": "restyle-psp",
    "ProgressiveBackboneEncoder": "restyle-e4e",
    "ResNetProgressiveBackboneEncoder": "restyle-e4e",
}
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
_E2STYLE: list[Rule] = [(r"output_layer_([345])", lambda m: f"heads.{int(m[1]) - 3}")]


def read(file: File) -> Decoder:
    tensors, options = file["state_dict"], options_of(file)
    generator, start = own_generator(file)
    parts = {name.partition(".")[0] for name in tensors}
    if "encoder_firststage" in parts:
        state, shape = _e2style(tensors)
        values = sum(len(state[f"encoder.0.heads.{head}.3.bias"]) for head in range(3))
        rows = values // generator.shape.latent_size
    else:
        name = options.get("encoder_type")
        if name not in _KINDS:
            raise LayoutError(f"its encoder_type is {name}, and Latentia reads {', '.join(_KINDS)}")
        state, shape, rows = row_encoder(section(tensors, "encoder."))
        shape["kind"] = _KINDS[name]
        if restyle := shape["kind"].startswith("restyle"):
            shape["passes"] = options.get("n_iters_per_batch", 5)
        if (channels := state["encoder.backbone.stem.0.weight"].shape[1]) != 3 + 3 * restyle:
            raise LayoutError(f"its encoder reads {channels} channels, not a colour picture")
        if "residue" in parts:
            state |= rename(rename(tensors, _HFGI), _UNITS)
            width = len(state["aligner.down.0.0.weight"])
            depth = count(state, r"aligner\.down\.1\.\d+\.branch\.0\.weight")
            shape |= {
                "kind": "hfgi",
                "feature_layer": 7,
                "detail_width": width,
                "detail_depth": depth,
            }
        elif unknown := parts - {"encoder", "decoder"}:
            raise LayoutError(f"its part {min(unknown)} is not of any encoder that Latentia knows")
    return assemble(shape, state, rows, generator, start, options.get("dataset_type", ""))


def _e2style(tensors: State) -> tuple[State, dict[str, Any]]:
    later = count(tensors, r"encoder_refinestage_list\.\d+\.input_layer\.0\.weight")
    names = ["encoder_firststage.", *(f"encoder_refinestage_list.{n}." for n in range(later))]
    state: State = {}
    for stage, name in enumerate(names):
        ours, sizes = with_backbone(section(tensors, name), _E2STYLE)
        # The backbone's last stage is stored, but never runs.
        ours = rename(ours, [(r"backbone\.stages\.3\.", None), ("", "")])
        state |= prefixed(ours, f"encoder.{stage}.")
    area = ours["heads.0.3.weight"].shape[1] // len(ours["heads.0.0.weight"])
    return state, sizes | {"kind": "e2style", "passes": len(names), "pooled_size": round(area**0.5)}
