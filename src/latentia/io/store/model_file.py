"""A whole model in one file: config, card, weights, directions and painter."""

from os import PathLike
from pathlib import Path

from latentia.core.codec import Decoder
from latentia.core.errors import LatentiaError
from latentia.io.store.container import prefixed, write_container

BUNDLED = Path(__file__).parents[2] / "bundled"


def bundled_files() -> dict[str, Path]:
    return {file.stem: file for file in sorted(BUNDLED.glob("*.safetensors"))}


def stored_family(model: Decoder) -> str:
    """The family that its file would name. A model that no file can hold is refused."""
    try:
        family = model.config.family
    except NotImplementedError as error:
        raise LatentiaError(
            f"A {type(model).__name__} could not be built again from a file, as its config names "
            "no family. Register a `Family`, or name the model as FILE.py:FUNCTION."
        ) from error
    if model.fitted_prior:
        raise LatentiaError(f"No file of the family {family} holds a fitted prior. Leave that out.")
    return family


def save_model(model: Decoder, path: str | PathLike[str]) -> None:
    """Write any model but a wrapped one in Latentia's format. It replaces only such a file."""
    family = stored_family(model)
    header = {"config": model.config.model_dump(mode="json"), "directions": list(model.directions)}
    header["ranges"] = model.ranges.of(model.directions)
    tensors = prefixed(model.state_dict(), "model.") | prefixed(model.directions, "directions.")
    tensors |= prefixed(model.painter, "painter.")
    write_container(Path(path), "model", header | {"family": family}, tensors)
