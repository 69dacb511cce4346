"""A whole model in one file: config, card, weights, directions and painter."""

from os import PathLike
from pathlib import Path

from latentia.core.codec import Decoder
from latentia.io.store.container import prefixed, write_container


def save_model(model: Decoder, path: str | PathLike[str]) -> None:
    """Write any model in Latentia's format. It replaces no file but such a model."""
    header = {"config": model.config.model_dump(mode="json"), "directions": list(model.directions)}
    tensors = prefixed(model.state_dict(), "model.") | prefixed(model.directions, "directions.")
    tensors |= prefixed(model.painter, "painter.")
    write_container(Path(path), "model", header | {"family": model.config.family}, tensors)
