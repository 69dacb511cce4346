"""What the importers of all encoders share: backbones, heads, and the joining to a generator."""

import re
from collections.abc import Mapping
from itertools import groupby
from typing import Any

import torch
from torch import Tensor

from latentia.core.codec import Decoder
from latentia.core.config import Card, Settings
from latentia.families.build import build_model
from latentia.families.encoders.config import InverterConfig
from latentia.families.registry import File
from latentia.families.stylegan2 import rosinality
from latentia.families.stylegan2.model import StyleGAN2
from latentia.io.foreign.rename import LayoutError, Rule, State, count, rename
from latentia.io.store.container import prefixed, section
from latentia.networks.backbones import published_name

_GENERATORS = "NVIDIA's generators are for non-commercial use only."
ROW_HEADS: list[Rule] = [
    # The original counts its activations as layers.
    (r"styles\.(\d+)\.convs\.(\d+)", lambda m: f"heads.{m[1]}.convs.{int(m[2]) // 2}"),
    (r"styles", "heads"),
    (r"latlayer([12])", lambda m: f"laterals.{int(m[1]) - 1}"),
]


def with_backbone(state: Mapping[str, Tensor], rules: list[Rule]) -> tuple[State, dict[str, Any]]:
    """A network on IR-SE or ResNet under our names, and its backbone's sizes."""
    resnet = "conv1.weight" in state
    last = "conv2.weight" if resnet else "res_layer.3.weight"
    units = range(count(state, rf"body\.\d+\.{re.escape(last)}"))
    stages = [(w, len([*run])) for w, run in groupby(len(state[f"body.{n}.{last}"]) for n in units)]
    widths, depths = zip(*stages, strict=True)
    backbone: Rule = (
        r"(input_layer|body|conv1|bn1|relu)\..*",
        lambda m: published_name(m[0], depths),
    )
    ours = rename(state, [backbone, *rules])
    stem_width = len(ours["backbone.stem.0.weight"])
    return ours, {"resnet": resnet, "stem_width": stem_width, "widths": widths, "depths": depths}


def row_encoder(state: Mapping[str, Tensor]) -> tuple[State, dict[str, Any], int]:
    """The tensors, sizes and number of rows of an encoder with a head for each row."""
    ours, sizes = with_backbone(state, ROW_HEADS)
    sizes["input_size"] = 16 << count(ours, r"heads\.0\.convs\.\d+\.weight")
    return prefixed(ours, "encoder."), sizes, count(ours, r"heads\.\d+\.linear\.weight")


def own_generator(file: File) -> tuple[StyleGAN2, Tensor | None]:
    """The generator in a file of pSp's family, and the code that its encoder starts from."""
    decoder, average = section(tensors_of(file), "decoder."), file.get("latent_avg")
    if not decoder:
        raise LayoutError("the generator's tensors, decoder.*, are missing from it")
    generator = rosinality.generator(decoder, average)
    if not options_of(file).get("start_from_latent_avg", True):
        return generator, None
    # e4e's own program measures a missing one too.
    return generator, generator.average if average is None else average


def tensors_of(file: File) -> State:
    """Without the level that DataParallel adds, around the whole or around each network."""
    state = file.get("state_dict", file)
    return {re.sub(r"^(\w+\.)?module\.", r"\1", str(name)): x for name, x in state.items()}


def options_of(file: File) -> Mapping[str, Any]:
    options = file.get("opts") or {}
    return options if isinstance(options, Mapping) else vars(options)


def assemble(
    shape: Mapping[str, Any],
    state: State,
    rows: int,
    generator: StyleGAN2,
    start: Tensor | None,
    dataset: str,
    licence: str,
) -> Decoder:
    """Join an encoder's tensors to their generator.

    Args:
        dataset: The original's name for it.
        licence: That of the code, beside which the weights are published.
    """
    if rows != generator.shape.rows:
        raise LayoutError(
            f"the encoder is for {2 << rows // 2} px, but the generator makes "
            f"{generator.shape.size} px; use the generator that it was trained for"
        )
    words = set(re.split(r"[^a-z]+", dataset.lower()))
    encoder = {**shape, "wide": bool(words & {"car", "cars"})}
    card = Card(
        description=f"An imported {shape['kind']} encoder with its generator.",
        licence=f"Its authors' code: {licence}. {_GENERATORS}",
        faces=bool(re.search("ffhq|celeb|face|toonify", dataset)) and "afhq" not in dataset,
    )
    config = InverterConfig.model_validate(
        {"generator": generator.shape, "encoder": encoder, "card": card}
    )
    start = torch.zeros(generator.latent_shape) + (0 if start is None else start.squeeze())
    starts = rename({"latent_avg": start}, [(".+", "start")])
    return build_model(config, prefixed(generator.state_dict(), "generator.") | state | starts)


def parts_of(file: File) -> set[str]:
    """The networks in a file of pSp's family."""
    names = tensors_of(file)
    parts = {name.partition(".")[0] for name in names} - {"latent_avg"}
    if "opts" in file and "state_dict" in file:
        return parts
    # Latent diffusion calls its networks the same.
    plain = parts == {"encoder", "decoder"} and "encoder.styles.0.linear.weight" in names
    return parts if plain else set()


def encoder_type(file: File) -> str | None:
    """pSp has the same tensors as e4e, whose importer tells them apart if the file does not."""
    usual = "Encoder4Editing" if (parts := parts_of(file)) == {"encoder", "decoder"} else None
    return options_of(file).get("encoder_type", usual) if parts else None


def read_rows(
    file: File, shape: Settings, licence: str, channels: int = 3, others: State | None = None
) -> Decoder:
    """A file of pSp's family whose encoder has a head for each row.

    Args:
        shape: What the encoder's own tensors do not show.
        others: The file's other networks, under our names.
    """
    generator, start = own_generator(file)
    state, sizes, rows = row_encoder(section(tensors_of(file), "encoder."))
    if (found := state["encoder.backbone.stem.0.weight"].shape[1]) != channels:
        raise LayoutError(f"its encoder reads {found} channels, not a colour picture")
    if not others and (unknown := parts_of(file) - {"encoder", "decoder"}):
        raise LayoutError(f"its part {min(unknown)} is not of any encoder that Latentia knows")
    # At 1024 px, only encoders of faces have been published.
    dataset = options_of(file).get("dataset_type", "ffhq" if generator.size == 1024 else "")
    return assemble(sizes | shape, state | (others or {}), rows, generator, start, dataset, licence)
