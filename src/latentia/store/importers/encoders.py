"""The published e4e and FSE encoders."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from latentia.config.networks import Card, EncoderConfig, ModelConfig
from latentia.core import Decoder
from latentia.models.build import build_model
from latentia.networks.backbones import published_name
from latentia.store.container import prefixed, section
from latentia.store.importers import rosinality
from latentia.store.importers.rename import LayoutError, Rule, State, count, rename

File = Mapping[str, Any]

_BRANCH = ("bn1", "conv1", "bn2", "prelu", "conv2", "bn3")


def _block(number: str) -> str:
    return f"backbone.stages.{int(number) - 1}"


_E4E: list[Rule] = [
    (r"(input_layer|body\.\d+\.(res|shortcut)_layer).*", lambda m: published_name(m[0])),
    # The original counts its activations as layers.
    (r"styles\.(\d+)\.convs\.(\d+)", lambda m: f"heads.{m[1]}.convs.{int(m[2]) // 2}"),
    (r"styles", "heads"),
    (r"latlayer([12])", lambda m: f"laterals.{int(m[1]) - 1}"),
]
_FSE: list[Rule] = [
    (r"conv\.", "backbone.stem."),
    (r"block_(\d)\.(\d+)\.downsample", lambda m: f"{_block(m[1])}.{m[2]}.shortcut"),
    (r"block_(\d)\.(\d+)\.(\w+)", lambda m: f"{_block(m[1])}.{m[2]}.branch.{_BRANCH.index(m[3])}"),
    (r"content_layer", "feature"),
    (r"styles", "heads"),
]


def e4e(file: File) -> Decoder:
    options = file["opts"]
    if options.get("encoder_type") != "Encoder4Editing" or "residue" in map(
        _top, file["state_dict"]
    ):
        raise LayoutError("of the encoders in this layout, only e4e can be read")
    if "car" in options.get("dataset_type", ""):
        raise LayoutError("encoders of non-square images cannot be read")
    state = rename(section(file["state_dict"], "encoder."), _E4E)
    rows = count(state, r"heads\.\d+\.linear\.weight")
    return _inverter(EncoderConfig(kind="e4e"), state, rows, file)


def is_fse(file: File) -> bool:
    return "content_layer.0.weight" in file.get("enc_state_dict", file)


def fse(files: Sequence[File]) -> Decoder:
    """FSE's file has no generator; that and the mean code come from pSp's."""
    own = next(filter(is_fse, files))
    companion = next((file for file in files if "state_dict" in file), None)
    if companion is None:
        raise LayoutError("an FSE encoder needs its generator's file too, psp_ffhq_encode.pt")
    state = rename(own.get("enc_state_dict", own), _FSE)
    rows = count(state, r"heads\.\d+\.weight")
    for part in ("weight", "bias"):
        state[f"heads.{part}"] = torch.cat(
            [state.pop(f"heads.{row}.{part}") for row in range(rows)]
        )
    return _inverter(EncoderConfig(kind="fse"), state, rows, companion)


def _top(name: str) -> str:
    return name.partition(".")[0]


def _inverter(encoder: EncoderConfig, state: State, rows: int, file: File) -> Decoder:
    """Join an encoder's tensors to the generator in a file of pSp's family."""
    average: Tensor | None = file.get("latent_avg")
    generator = rosinality.generator(section(file["state_dict"], "decoder."), average)
    if rows != generator.shape.rows:
        raise LayoutError(
            f"the encoder is for {2 << rows // 2} px, but the generator makes "
            f"{generator.shape.size} px; use the generator that it was trained for"
        )
    options = file.get("opts", {})
    start = torch.zeros(generator.latent_shape)
    if average is not None and options.get("start_from_latent_avg", True):
        start += average
    dataset = options.get("dataset_type", "")
    card = Card(
        description=f"An imported {encoder.kind} encoder with its generator.",
        faces="ffhq" in dataset or "celeb" in dataset,
    )
    config = ModelConfig(generator=generator.shape, encoder=encoder, card=card)
    tensors = prefixed(generator.state_dict(), "generator.") | prefixed(state, "encoder.")
    return build_model(config, tensors | {"start": start})
