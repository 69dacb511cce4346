"""The published FSE. Its generator and mean code come from pSp's file."""

from collections.abc import Sequence

import torch

from latentia.core.codec import Decoder
from latentia.families.encoders.importer import assemble, options_of, own_generator
from latentia.families.registry import File, Importer
from latentia.io.foreign.rename import LayoutError, Rule, count, rename
from latentia.io.store.container import prefixed

_LICENCE = "InterDigital's evaluation licence (non-commercial research only)"
_BRANCH = ("bn1", "conv1", "bn2", "prelu", "conv2", "bn3")


def _block(number: str) -> str:
    return f"backbone.stages.{int(number) - 1}"


_RULES: list[Rule] = [
    (r"conv\.", "backbone.stem."),
    (r"block_(\d)\.(\d+)\.downsample", lambda m: f"{_block(m[1])}.{m[2]}.shortcut"),
    (r"block_(\d)\.(\d+)\.(\w+)", lambda m: f"{_block(m[1])}.{m[2]}.branch.{_BRANCH.index(m[3])}"),
    (r"content_layer", "feature"),
    (r"styles", "heads"),
]


def recognises(file: File) -> bool:
    return "content_layer.0.weight" in file.get("enc_state_dict", file)


def read(files: Sequence[File]) -> Decoder:
    own = next(filter(recognises, files))
    companion = next((file for file in files if "state_dict" in file), None)
    if companion is None:
        raise LayoutError("an FSE encoder needs its generator's file too, psp_ffhq_encode.pt")
    state = rename(own.get("enc_state_dict", own), _RULES)
    rows = count(state, r"heads\.\d+\.weight")
    for part in ("weight", "bias"):
        state[f"heads.{part}"] = torch.cat(
            [state.pop(f"heads.{row}.{part}") for row in range(rows)]
        )
    stages = [f"backbone.stages.{stage}" for stage in range(4)]
    shape = {
        "kind": "fse",
        "stem_width": len(state["backbone.stem.0.weight"]),
        "widths": [len(state[f"{stage}.0.branch.5.weight"]) for stage in stages],
        "depths": [count(state, rf"{stage}\.\d+\.branch\.5\.weight") for stage in stages],
    }
    dataset = options_of(companion).get("dataset_type", "")
    return assemble(
        shape, prefixed(state, "encoder."), rows, *own_generator(companion), dataset, _LICENCE
    )


IMPORTER = Importer(recognises, read, most_files=2, precedence=3)
