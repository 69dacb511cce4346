"""Finding the model that a name stands for."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from os import PathLike
from pathlib import Path

from latentia.config.defaults import DEFAULT_MODEL
from latentia.core import Decoder
from latentia.errors import LatentiaError
from latentia.store.diffusers_folder import CONFIG, PLACES, WEIGHTS, read_first_stage
from latentia.store.importers import import_files
from latentia.store.model_file import read_model
from latentia.training.folder import MODEL_FILE

Name = str | PathLike[str]
BUNDLED = Path(__file__).parents[1] / "bundled"
MODEL_SUFFIXES = (".safetensors", ".pt", ".pth", ".pkl", ".ckpt")
# What makes a folder a model, in the order tried.
_FILES = (MODEL_FILE, *(place + file for place in PLACES for file in WEIGHTS))
_HUB = "hf://"
_REPOSITORY = re.compile(rf"({_HUB})?(\w[\w.-]*/[\w.-]+)")
_USUAL_FOLDERS = (
    *("runs", "models", "checkpoints", "ckpts", "weights", "pretrained", "pretrained_models"),
    *("out", "outputs", "results", "experiments", "exp", "logs", "studies", "data", "tmp"),
)


def locate(name: Name) -> Path:
    """The file for a bundled name, a path, a run folder or a Hugging Face name, in that order."""
    bundled = {file.stem: file for file in BUNDLED.glob("*.safetensors")}
    if isinstance(name, str) and name in bundled:
        return bundled[name]
    path = Path(name)
    if path.is_dir():
        if found := next((path / file for file in _FILES if (path / file).is_file()), None):
            return found
        raise LatentiaError(
            f"{path} holds no {MODEL_FILE}. Give a run's folder, an AutoencoderKL's or a file."
        )
    if path.exists():
        return path
    known = ", ".join(bundled)
    advice = f"Give a file, a run folder, a Hugging Face name or a bundled name ({known})."
    if isinstance(name, str) and (match := _REPOSITORY.fullmatch(name)):
        if match[1] or not _looks_local(path):
            return _download(match[2])
        advice = f"Check the path; or, if it is on Hugging Face, write {_HUB}{name}."
    raise LatentiaError(f"There is no model {name}. {advice}")


def _looks_local(path: Path) -> bool:
    """Whether OWNER/NAME is rather a mistyped path, which must not be sent to the hub."""
    folders = [*_USUAL_FOLDERS, *(x.name.casefold() for x in Path().iterdir() if x.is_dir())]
    near = get_close_matches(path.parent.name.casefold(), folders, cutoff=0.75)
    return bool(near) or path.parent.exists() or path.suffix.lower() in MODEL_SUFFIXES


def _download(name: str) -> Path:
    from latentia.networks.hub import hf_hub_download

    def fetched(file: str) -> Path | None:
        try:
            return Path(hf_hub_download(name, file))
        except Exception:  # The hub's client raises its HTTP library's types too.
            return None

    if ours := fetched(MODEL_FILE):
        return ours
    theirs = (
        fetched(place + file) for place in PLACES if fetched(place + CONFIG) for file in WEIGHTS
    )
    if found := next(filter(None, theirs), None):
        return found
    raise LatentiaError(
        f"{name} is not on this computer, and Hugging Face gave no {MODEL_FILE} or AutoencoderKL "
        "for it. Check the name and the connection."
    )


def load(model: Name | Sequence[Name] = DEFAULT_MODEL) -> Decoder:
    """A frozen model on the CPU, in evaluation mode. It is a `Codec` if it has an encoder.

    Args:
        model: A bundled name, a file, a run folder or a Hugging Face name; or a list of
            published files that belong together.
    """
    paths = [locate(name) for name in ([model] if isinstance(model, str | PathLike) else model)]
    if len(paths) == 1 and paths[0].name in WEIGHTS:
        return read_first_stage(paths[0].parent)
    if len(paths) == 1 and _is_safetensors(paths[0]):
        return read_model(paths[0])
    return import_files(paths)


def _is_safetensors(path: Path) -> bool:
    """Such a file starts with an 8-byte length, then JSON."""
    try:
        with path.open("rb") as file:
            return file.read(10)[8:] == b'{"'
    except OSError as error:
        raise LatentiaError(f"{path} could not be opened: {error.strerror}.") from error
