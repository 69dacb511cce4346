"""The published layout of the feature-style encoder, which FSE and StyleFeatureEditor share."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from latentia.io.foreign.rename import Rule, State, count, rename
from latentia.io.store.container import prefixed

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


def feature_style_encoder(tensors: Mapping[str, Tensor]) -> tuple[State, dict[str, Any], int]:
    """Its tensors under our names, its backbone's sizes and its number of rows."""
    state = rename(tensors, _RULES)
    rows = count(state, r"heads\.\d+\.weight")
    for part in ("weight", "bias"):
        state[f"heads.{part}"] = torch.cat(
            [state.pop(f"heads.{row}.{part}") for row in range(rows)]
        )
    stages = [f"backbone.stages.{stage}" for stage in range(4)]
    sizes = {
        "stem_width": len(state["backbone.stem.0.weight"]),
        "widths": [len(state[f"{stage}.0.branch.5.weight"]) for stage in stages],
        "depths": [count(state, rf"{stage}\.\d+\.branch\.5\.weight") for stage in stages],
    }
    return prefixed(state, "encoder."), sizes, rows
