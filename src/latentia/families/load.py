"""Finding the model that a name stands for."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from functools import cache
from math import prod
from os import PathLike
from pathlib import Path

from latentia.core.codec import Decoder
from latentia.core.config import Settings
from latentia.core.defaults import DEFAULT_MODEL
from latentia.core.errors import LatentiaError
from latentia.faces.painter.model import Painter
from latentia.families.build import build_model
from latentia.families.cache import fetch
from latentia.families.catalogue import CATALOGUE
from latentia.families.registry import FolderFormat, families, family
from latentia.families.script import is_script, run_script
from latentia.io.foreign.rename import LayoutError, naming_files
from latentia.io.foreign.unpickle import as_mapping, read_foreign
from latentia.io.store.container import open_container, section
from latentia.io.store.directions_file import is_directions_file, stored_ranges
from latentia.io.store.model_file import bundled_files
from latentia.io.store.prior_file import Prior, is_prior_file, sampling_from
from latentia.training.folder import MODEL_FILE

Name = str | PathLike[str]
MODEL_SUFFIXES = (".safetensors", ".pt", ".pth", ".pkl", ".ckpt")
_HUB = "hf://"
_REPOSITORY = re.compile(rf"({_HUB})?(\w[\w.-]*/[\w.-]+)")
_USUAL_FOLDERS = (
    *("runs", "models", "checkpoints", "ckpts", "weights", "pretrained", "pretrained_models"),
    *("out", "outputs", "results", "experiments", "exp", "logs", "studies", "data", "tmp"),
)


def locate(name: Name, progress: bool = True) -> Path:
    """The file for a bundled name, a path, a catalogue name or a Hugging Face name, in that order.

    What it returns never runs code, so a name from a stored file goes through here first.
    """
    if is_script(name):
        raise LatentiaError(
            f"{name} would run code, which a name in a file may not. Name a model's file."
        )
    bundled = bundled_files()
    if isinstance(name, str) and name in bundled:
        return bundled[name]
    path = Path(name)
    if path.is_dir():
        weights = [layout[-1] for layout in _layouts()]
        if found := next((path / file for file in weights if (path / file).is_file()), None):
            return found
    # A folder of results may well be named after the model.
    if isinstance(name, str) and name in CATALOGUE and not path.is_file():
        return fetch(name, import_files, progress)
    if path.is_dir():
        raise LatentiaError(
            f"{path} holds no {MODEL_FILE}. Give a run's folder, an AutoencoderKL's or a file."
        )
    if path.suffix.lower() == ".py":
        raise LatentiaError(f"To run {name}, add its function that gives a model: {name}:build.")
    if path.exists():
        return path
    if is_prior_file(path):
        raise LatentiaError(f"{path} does not exist. Write it with `latentia fit-prior`.")
    known = [*bundled, *CATALOGUE]
    advice = f"Give a file, a run folder, a Hugging Face name or one of {', '.join(known)}."
    if near := get_close_matches(str(name).casefold(), known, 1, cutoff=0.8):
        advice = f"Did you mean {near[0]}? `latentia models` lists the names."
    if isinstance(name, str) and (match := _REPOSITORY.fullmatch(name)):
        misspelt = name.replace("/", "-").casefold() in known
        if match[1] or not (misspelt or _looks_local(path)):
            return _download(match[2])
        if not misspelt:
            advice = f"Check the path; or, if it is on Hugging Face, write {_HUB}{name}."
    raise LatentiaError(f"There is no model {name}. {advice}")


def _folder_formats() -> list[FolderFormat]:
    return [each.folder for each in families() if each.folder]


def _layouts() -> list[Sequence[str]]:
    """What makes a folder a model, in the order tried."""
    return [[MODEL_FILE], *(layout for folder in _folder_formats() for layout in folder.layouts)]


def _looks_local(path: Path) -> bool:
    """Whether OWNER/NAME is rather a mistyped path, which must not be sent to the hub."""
    folders = [*_USUAL_FOLDERS, *(x.name.casefold() for x in Path().iterdir() if x.is_dir())]
    near = get_close_matches(path.parent.name.casefold(), folders, cutoff=0.75)
    return bool(near) or path.parent.exists() or path.suffix.lower() in MODEL_SUFFIXES


def _download(name: str) -> Path:
    from latentia.networks.hub import hf_hub_download

    @cache
    def fetched(file: str) -> Path | None:
        try:
            return Path(hf_hub_download(name, file))
        except Exception:  # The hub's client raises its HTTP library's types too.
            return None

    for layout in _layouts():
        if all(map(fetched, layout)) and (weights := fetched(layout[-1])):
            return weights
    raise LatentiaError(
        f"{name} is not on this computer, and Hugging Face gave no {MODEL_FILE} or AutoencoderKL "
        "for it. Check the name and the connection."
    )


def model_files(model: Name | Sequence[Name], progress: bool = True) -> list[Path]:
    names = [model] if isinstance(model, str | PathLike) else model
    return [Path(name) if is_script(name) else locate(name, progress) for name in names]


def load(model: Name | Sequence[Name] = DEFAULT_MODEL) -> Decoder:
    """A frozen model on the CPU, in evaluation mode. It is a `Codec` if it has an encoder.

    Args:
        model: A name from `models`, a file, a run folder, a Hugging Face name, or
            FILE.py:FUNCTION, which runs that file. Or a list: of published files that belong
            together, or of a model and a .prior file for it to sample from.
    """
    paths = model_files(model)
    if priors := [*filter(is_prior_file, paths)]:
        if not (rest := [path for path in paths if path not in priors]):
            raise LatentiaError(f"{priors[0]} holds a prior alone. Name its model as well.")
        return sampling_from(Prior.load(priors[-1]), load(rest), priors[-1])
    if script := next(filter(is_script, paths), None):
        if paths[1:]:
            raise LatentiaError(f"{script} builds a whole model. Leave the other files out.")
        return run_script(script)
    if lost := next(filter(is_directions_file, paths), None):
        raise LatentiaError(f"{lost} holds directions alone. Give it as --directions.")
    for folder in _folder_formats() if len(paths) == 1 else ():
        if any(paths[0].name == Path(layout[-1]).name for layout in folder.layouts):
            return folder.read(paths[0].parent)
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


def read_model(path: Path) -> Decoder:
    with open_container(path, "model") as (header, tensors):
        config = family(header.get("family") or _first_family(header["config"])).config
        model = build_model(config(**header["config"]), section(tensors, "model."))
        for name in header["directions"]:
            model.directions[name] = tensors[f"directions.{name}"].view(model.latent_shape)
        model.ranges |= stored_ranges(header, model.directions)
        if painter := section(tensors, "painter."):
            if len(Painter(**painter).regression) != prod(model.latent_shape):
                raise ValueError("the painter is for other latents")
            model.painter = painter
    return model


def _first_family(config: Settings) -> str:
    """The family in a file of format 1 that does not name it."""
    shape = config.get("encoder") or config.get("autoencoder")
    return shape["kind"] if shape else "kl" if "first_stage" in config else "stylegan2"


def import_files(paths: Sequence[Path]) -> Decoder:
    """The model in one published file, or in several that belong together."""
    contents = [read_foreign(path) for path in paths]
    with naming_files(paths):
        files = [as_mapping(content) for content in contents]
        able = [
            x.importer for x in families() if x.importer and any(map(x.importer.recognises, files))
        ]
        if not able:
            raise LayoutError(
                "it holds no StyleGAN2 generator or encoder in a layout that Latentia knows"
            )
        importer = max(able, key=lambda importer: importer.precedence)
        if len(files) > importer.most_files:
            raise LayoutError(
                "these files do not belong to one model; leave out those of any other"
            )
        return importer.read(files)
