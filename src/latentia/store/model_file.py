"""A whole model in one file: config, card, weights and directions."""

from pathlib import Path

from latentia.config.models import model_config
from latentia.core import Decoder
from latentia.models.build import build_model
from latentia.store.container import open_container, prefixed, section, write_container


def save_model(model: Decoder, path: Path) -> None:
    header = {"config": model.config.model_dump(mode="json"), "directions": list(model.directions)}
    tensors = prefixed(model.state_dict(), "model.") | prefixed(model.directions, "directions.")
    write_container(path, "model", header, tensors)


def read_model(path: Path) -> Decoder:
    with open_container(path, "model") as (header, tensors):
        model = build_model(model_config(header["config"]), section(tensors, "model."))
        for name in header["directions"]:
            model.directions[name] = tensors[f"directions.{name}"].view(model.latent_shape)
    return model
