"""A catalogue entry as one model file, made at its first use."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import torch
from filelock import FileLock, Timeout
from platformdirs import user_cache_path
from rich.console import Console
from torch import Tensor

from latentia.analysis.directions import one_deviation, prior_latents
from latentia.core.codec import Decoder
from latentia.core.edits import STRONGEST
from latentia.core.errors import LatentiaError
from latentia.families.catalogue import CATALOGUE, Direction, Entry
from latentia.io.download import HubFile, Remote, download, sha256
from latentia.io.files import clear_partial_files
from latentia.io.foreign.directions import read_directions
from latentia.io.store.model_file import save_model


def cached_file(name: str) -> Path:
    return user_cache_path("latentia") / "models" / name / f"{name}.safetensors"


def fetch(name: str, read: Callable[[Sequence[Path]], Decoder], progress: bool = True) -> Path:
    """The entry's file. It appears whole or not at all, and processes that want it take turns.

    Args:
        read: Imports published files.
    """
    if (path := cached_file(name)).exists():
        return path
    entry, folder = CATALOGUE[name], path.parent
    downloads, console = folder / "downloads", Console(stderr=True, quiet=not progress)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / "lock")
        try:
            held = lock.acquire(timeout=0)
        except Timeout:
            console.out(f"Waiting for another process that is downloading {name}")
            held = lock.acquire()
        with held:
            if not path.exists():
                clear_partial_files(folder)
                files = {x: download(x, downloads, folder.parent, console) for x in entry.downloads}
                console.out(f"Converting {name}. Licence: {entry.card.licence}", highlight=False)
                save_model(_finished(read([files[x] for x in entry.files]), entry, files), path)
                shutil.rmtree(downloads, ignore_errors=True)
    except OSError as error:
        raise LatentiaError(
            f"{name} could not be stored in {folder}: {error.strerror or error}. "
            "Make room there, or allow writing, and repeat the command."
        ) from error
    return path


def _finished(model: Decoder, entry: Entry, files: Mapping[Remote | HubFile, Path]) -> Decoder:
    model.config = model.config.model_copy(update={"card": entry.card})
    latents = prior_latents(model)
    for name, published in entry.directions.items():
        stored = torch.zeros(model.latent_shape)
        found = read_directions(files[published.file], model).vectors[published.component or 0]
        stored[published.rows] = found[published.rows]
        model.directions[name] = one_deviation(stored * published.reach, latents)
        model.ranges[name] = _range(published, stored, model.directions[name])
    return model


def _range(published: Direction, stored: Tensor, deviation: Tensor) -> float:
    length = float(stored.norm() / deviation.norm()) if published.component is None else 1
    return min(float(f"{abs(published.reach) * length:.2g}"), STRONGEST)


def published_range(file: Path, stored: Tensor, deviation: Tensor) -> float | None:
    """In deviations, if `file` is one of the catalogue's single directions."""
    digest = sha256(file)
    for published in (x for entry in CATALOGUE.values() for x in entry.directions.values()):
        if published.component is None and published.file.sha256 == digest:
            return _range(published, stored, deviation)
    return None
