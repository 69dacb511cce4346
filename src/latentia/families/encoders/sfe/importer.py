"""The published StyleFeatureEditor. It takes these files, in any order:

- `sfe_editor_light.pt`, with the inverter and the feature editor.
- `e4e_ffhq_encode.pt`, for the guide, and for its copies of the generator and the mean code.
- Optionally `stylegan2-ffhq-config-f.pt`, from which the original reads those two instead.

The authors' full checkpoint holds all of that, and opens alone.
"""

from collections.abc import Sequence

from torch import Tensor

from latentia.core.codec import Decoder
from latentia.families.encoders.feature_style import feature_style_encoder
from latentia.families.encoders.importer import (
    assemble,
    encoder_type,
    own_generator,
    row_encoder,
    tensors_of,
)
from latentia.families.registry import File, Importer
from latentia.families.stylegan2 import rosinality
from latentia.families.stylegan2.model import StyleGAN2
from latentia.io.foreign.rename import LayoutError, Rule, State, count, rename
from latentia.io.store.container import prefixed, section

_MARK = "fs_backbone.content_layer.0.weight"
_RULES: list[Rule] = [
    # Read apart, or of use in training alone.
    (r"(inverter\.fs_backbone|e4e_encoder|decoder|discriminator)\.", None),
    (r"inverter\.fuser\.conv", "fuser.enter"),
    (r"inverter\.fuser\.body\.(\d+)\.body", r"fuser.units.\1.branch"),
    # The original calls whatever it trains its encoder.
    (r"encoder\.conv", "editor.enter"),
    (r"encoder\.body\.(\d+)\.body", r"editor.units.\1.branch"),
]


def recognises(file: File) -> bool:
    return not tensors_of(file).keys().isdisjoint((f"inverter.{_MARK}", f"encoder.{_MARK}"))


def _borrowed(own: File, others: Sequence[File]) -> tuple[State, StyleGAN2, Tensor | None]:
    """The e4e's tensors, the generator and the mean code. As in the original, other files win."""
    e4e = next((x for x in others if encoder_type(x) == "Encoder4Editing"), None)
    bare = next((x for x in others if "g_ema" in x and "latent_avg" in x), None)
    if any(file is not e4e and file is not bare for file in others):
        raise LayoutError(
            "StyleFeatureEditor goes with e4e_ffhq_encode.pt and stylegan2-ffhq-config-f.pt "
            "alone; leave any other file out"
        )
    guide = (
        section(tensors_of(e4e), "encoder.") if e4e else section(tensors_of(own), "e4e_encoder.")
    )
    if not guide:
        raise LayoutError("StyleFeatureEditor needs its e4e's file too, e4e_ffhq_encode.pt")
    if bare:
        return guide, rosinality.generator(bare["g_ema"], bare["latent_avg"]), bare["latent_avg"]
    return guide, *own_generator(e4e or own)


def read(files: Sequence[File]) -> Decoder:
    own = next(filter(recognises, files))
    tensors = tensors_of(own)
    if f"inverter.{_MARK}" not in tensors:
        raise LayoutError(
            "this is StyleFeatureEditor's first phase, which cannot edit; use sfe_editor_light.pt"
        )
    e4e, generator, start = _borrowed(own, [file for file in files if file is not own])
    state, _, rows = feature_style_encoder(section(tensors, "inverter.fs_backbone."))
    guide, shape, guide_rows = row_encoder(e4e)
    if guide_rows != rows:
        raise LayoutError("the e4e is for another generator; use e4e_ffhq_encode.pt")
    state |= rename(tensors, _RULES) | prefixed(section(guide, "encoder."), "guide.")
    depth = count(state, r"editor\.units\.\d+\.branch\.1\.weight")
    shape |= {"kind": "sfe", "feature_layer": 8, "detail_depth": depth}
    # It names no data set, and was published for faces alone.
    return assemble(shape, state, rows, generator, start, "ffhq", "MIT")


IMPORTER = Importer(recognises, read, most_files=3, precedence=4)
