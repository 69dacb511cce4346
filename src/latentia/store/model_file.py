"""A whole model in one file: config, card, weights, directions and painter."""

from math import prod
from pathlib import Path

from latentia.config.models import model_config
from latentia.core import Decoder
from latentia.faces.painter.model import Painter
from latentia.models.build import build_model
from latentia.store.container import open_container, prefixed, section, write_container


def save_model(model: Decoder, path: Path) -> None:
    header = {"config": model.config.model_dump(mode="json"), "directions": list(model.directions)}
    tensors = prefixed(model.state_dict(), "model.") | prefixed(model.directions, "directions.")
    tensors |= prefixed(model.painter, "painter.")
    write_container(path, "model", header, tensors)


def read_model(path: Path) -> Decoder:
    with open_container(path, "model") as (header, tensors):
        model = build_model(model_config(header["config"]), section(tensors, "model."))
        for name in header["directions"]:
            model.directions[name] = tensors[f"directions.{name}"].view(model.latent_shape)
        if painter := section(tensors, "painter."):
            if len(Painter(**painter).regression) != prod(model.latent_shape):
                raise ValueError("the painter is for other latents")
            model.painter = painter
    return model
