"""Saving a copy of a model in our format or diffusers', at no cost to any other file."""

import re
from collections.abc import Sequence
from pathlib import Path

from latentia.core import Decoder
from latentia.errors import LatentiaError
from latentia.files import protect_inputs, require_writable
from latentia.models.first_stage import FirstStage
from latentia.store.container import require_same_kind
from latentia.store.diffusers_folder import CONFIG, write_folder
from latentia.store.load import load
from latentia.store.model_file import read_model, save_model
from latentia.workflows.models import model_files


def convert_files(names: Sequence[str], out: Path, faces: bool | None = None) -> Decoder:
    """Write the model that `names` hold to `out`, a model file or a folder for diffusers.

    Args:
        faces: Corrects what its card says.
    """
    # The end of a name such as sd-v1.5 is no file type.
    if out.is_dir() or not re.fullmatch(r"\.[a-zA-Z]\w*", out.suffix):
        require_writable(out / CONFIG)
        if isinstance(model := load(names), FirstStage):
            write_folder(model, out)
            return model
    check_target(out, names)
    model = load(names)
    if faces is not None:
        card = model.config.card.model_copy(update={"faces": faces})
        model.config = model.config.model_copy(update={"card": card})
    save_copy(model, out)
    return model


def check_target(out: Path, origin: Sequence[str]) -> None:
    if out.suffix.lower() != ".safetensors":
        raise LatentiaError(f"{out} will be a model file. End its name in .safetensors.")
    require_writable(out)
    protect_inputs([out], model_files(origin))
    require_same_kind(out, "model")


def require_same_model(model: Decoder, out: Path) -> Decoder | None:
    """The earlier copy of `model` in `out`, if there is one. Another model there is refused."""
    if not out.exists():
        return None
    old = read_model(out)
    ours, theirs = model.state_dict(), old.state_dict()
    if ours.keys() != theirs.keys() or not all(x.cpu().equal(theirs[k]) for k, x in ours.items()):
        raise LatentiaError(f"{out} holds another model. Choose another --out.")
    return old


def save_copy(model: Decoder, out: Path) -> None:
    """An earlier result of the same command may be replaced; other work may not."""
    old = require_same_model(model, out)
    if old and old.directions.keys() - model.directions.keys():
        raise LatentiaError(f"{out} holds other directions. Choose another --out.")
    if old and old.painter and not model.painter:
        raise LatentiaError(f"{out} holds a painter, which would be lost. Choose another --out.")
    save_model(model, out)
