"""Saving a copy of a model in our format or diffusers', at no cost to any other file."""

from collections.abc import Sequence
from pathlib import Path

from latentia.core import Decoder
from latentia.errors import LatentiaError
from latentia.files import protect_inputs
from latentia.models.first_stage import FirstStage
from latentia.store.diffusers_folder import write_folder
from latentia.store.load import MODEL_SUFFIXES, load
from latentia.store.model_file import read_model, save_model
from latentia.workflows.models import model_files


def convert_files(names: Sequence[str], out: Path, faces: bool | None = None) -> Decoder:
    """Write the model that `names` hold to `out`, a model file or a folder for diffusers.

    Args:
        faces: Corrects what its card says.
    """
    model = load(names)
    if isinstance(model, FirstStage) and out.suffix.lower() not in MODEL_SUFFIXES:
        write_folder(model, out)
        return model
    check_target(out, names)
    if faces is not None:
        card = model.config.card.model_copy(update={"faces": faces})
        model.config = model.config.model_copy(update={"card": card})
    save_copy(model, out)
    return model


def check_target(out: Path, origin: Sequence[str]) -> None:
    if out.suffix.lower() != ".safetensors":
        raise LatentiaError(f"{out} will be a model file. End its name in .safetensors.")
    protect_inputs([out], model_files(origin))


def save_copy(model: Decoder, out: Path) -> None:
    """An earlier result of the same command may be replaced; other work may not."""
    if out.exists():
        old = read_model(out)
        ours, theirs = model.state_dict(), old.state_dict()
        same = ours.keys() == theirs.keys() and all(
            x.cpu().equal(theirs[k]) for k, x in ours.items()
        )
        if not same or old.directions.keys() - model.directions.keys():
            raise LatentiaError(
                f"{out} holds another model or other directions. Choose another --out."
            )
    save_model(model, out)
