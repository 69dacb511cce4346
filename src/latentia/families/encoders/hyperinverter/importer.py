"""The published HyperInverter: a hypernetwork, a W encoder and a generator, in a file each."""

import re
from collections.abc import Sequence

from latentia.core.codec import Decoder
from latentia.families.encoders.importer import ROW_HEADS, assemble, options_of, with_backbone
from latentia.families.registry import File, Importer
from latentia.families.stylegan2.importer import holds_generator, read_generator
from latentia.io.foreign.rename import LayoutError, Rule, count, rename
from latentia.io.store.container import prefixed, section

_REGRESSOR = r"b(\d+)_(conv0|conv1|torgb)_weight\."


def _has(file: File, prefix: str) -> bool:
    return any(name.startswith(prefix) for name in file.get("state_dict", ()))


def is_hypernetwork(file: File) -> bool:
    return _has(file, "hypernet.")


def is_w_encoder(file: File) -> bool:
    return _has(file, "encoder.linear.")


def read(files: Sequence[File]) -> Decoder:
    # Its generators come from TensorFlow, and do not clamp.
    generator = next((read_generator(x, clamp=None) for x in files if holds_generator(x)), None)
    own, first = (next(filter(test, files), None) for test in (is_hypernetwork, is_w_encoder))
    if own is None or first is None or generator is None:
        parts = {
            "its hypernetwork": own,
            "its W encoder": first,
            "its generator's pickle": generator,
        }
        missing = " and ".join(name for name, part in parts.items() if part is None)
        raise LayoutError(f"HyperInverter is three files, and needs {missing} too")
    options = options_of(own)
    if (target := options.get("target_shape_name", "conv_without_bias")) != "conv_without_bias":
        raise LayoutError(f"its target_shape_name is {target}, and not conv_without_bias")
    encoder, shape = with_backbone(section(first["state_dict"], "encoder."), [("linear", "linear")])
    appearance, sizes = with_backbone(section(own["state_dict"], "w_bar_encoder."), ROW_HEADS)
    if sizes != shape:
        raise LayoutError("the W encoder has another backbone; use the one published beside it")
    rows = count(appearance, r"heads\.\d+\.convs\.0\.weight")

    def index(match: re.Match[str]) -> int:
        level = int(match[1]).bit_length() - 3
        return {"conv0": 2 * level - 1, "conv1": 2 * level, "torgb": rows - 1 + level}[match[2]]

    rules: list[Rule] = [
        (_REGRESSOR + r"fusion", lambda m: f"summarisers.{index(m)}"),
        (
            _REGRESSOR + r"feature_extractor\.(\d)",
            lambda m: f"summarisers.{index(m)}.{int(m[3]) + 3}",
        ),
        (_REGRESSOR, lambda m: f"regressors.{index(m)}."),
    ]
    state = rename(section(own["state_dict"], "hypernet.weight_regressors."), rules)
    shape |= {
        "kind": "hyperinverter",
        "pooled_size": 8,
        "detail_width": len(state["regressors.0.w1"]),
    }
    state |= prefixed(encoder, "encoder.") | prefixed(appearance, "appearance.")
    dataset = options.get("dataset_type", "")
    return assemble(shape, state, rows, generator, generator.average, dataset, "BSD 3-clause")


IMPORTER = Importer(
    lambda x: is_hypernetwork(x) or is_w_encoder(x), read, most_files=3, precedence=2
)
