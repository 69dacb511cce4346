"""The published E2Style, in pSp's container."""

from collections.abc import Sequence

from latentia.core.codec import Decoder
from latentia.families.encoders.importer import (
    assemble,
    options_of,
    own_generator,
    parts_of,
    with_backbone,
)
from latentia.families.registry import File, Importer
from latentia.io.foreign.rename import Rule, State, count, rename
from latentia.io.store.container import prefixed, section

_E2STYLE: list[Rule] = [(r"output_layer_([345])", lambda m: f"heads.{int(m[1]) - 3}")]


def read(files: Sequence[File]) -> Decoder:
    tensors, (generator, start) = files[0]["state_dict"], own_generator(files[0])
    later = count(tensors, r"encoder_refinestage_list\.\d+\.input_layer\.0\.weight")
    names = ["encoder_firststage.", *(f"encoder_refinestage_list.{n}." for n in range(later))]
    state: State = {}
    for stage, name in enumerate(names):
        ours, sizes = with_backbone(section(tensors, name), _E2STYLE)
        # The backbone's last stage is stored, but never runs.
        ours = rename(ours, [(r"backbone\.stages\.3\.", None), ("", "")])
        state |= prefixed(ours, f"encoder.{stage}.")
    area = ours["heads.0.3.weight"].shape[1] // len(ours["heads.0.0.weight"])
    shape = sizes | {"kind": "e2style", "passes": len(names), "pooled_size": round(area**0.5)}
    values = sum(len(state[f"encoder.0.heads.{head}.3.bias"]) for head in range(3))
    rows, dataset = (
        values // generator.shape.latent_size,
        options_of(files[0]).get("dataset_type", ""),
    )
    return assemble(shape, state, rows, generator, start, dataset, "unstated")


IMPORTER = Importer(lambda file: "encoder_firststage" in parts_of(file), read, precedence=1)
