"""Published checkpoints. Foreign layouts stop here: importers return our models."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

from latentia.core import Decoder
from latentia.errors import LatentiaError
from latentia.models.stylegan2 import StyleGAN2
from latentia.networks.discriminator import Discriminator
from latentia.store.container import MISFITS
from latentia.store.importers import (
    fse,
    hyperinverter,
    nvidia,
    psp_family,
    rosinality,
    styleres,
    tensorflow,
)
from latentia.store.importers.inverter import File
from latentia.store.importers.rename import LayoutError
from latentia.store.importers.unpickle import read_foreign


@contextmanager
def _naming(paths: Sequence[Path]) -> Iterator[None]:
    names = " and ".join(map(str, paths))
    try:
        yield
    except LayoutError as error:
        raise LatentiaError(f"{names}: {error}.") from error
    except (UnpicklingError, *MISFITS) as error:
        raise LatentiaError(
            f"{names}: tensors are missing or have the wrong shape; fetch the original again."
        ) from error


def import_files(paths: Sequence[Path]) -> Decoder:
    """The model in one published file, or in several that belong together."""
    contents = [read_foreign(path) for path in paths]
    with _naming(paths):
        return _model([_as_file(content) for content in contents])


def import_discriminator(path: Path) -> Discriminator:
    """The discriminator in one of NVIDIA's pickles."""
    content = read_foreign(path)
    with _naming([path]):
        network = _as_file(content).get("D")
        if not isinstance(network, Mapping):
            raise LayoutError("it is not one of NVIDIA's pickles, with a discriminator")
        if tensorflow.is_network(network):
            return tensorflow.discriminator(network)
        return nvidia.pickled_discriminator(network)


def _as_file(content: Any) -> File:
    """A pickle of the TensorFlow era is three networks, or the averaged generator alone."""
    if tensorflow.is_network(content):
        return {"G_ema": content}
    if isinstance(content, list | tuple) and len(content) == 3:
        return dict(zip(("G", "D", "G_ema"), content, strict=True))
    return content if isinstance(content, Mapping) else {}


def _model(files: Sequence[File]) -> Decoder:
    """Recognise a layout by what it holds, never by a file's name."""
    if any(map(fse.recognises, files)):
        _require_at_most(2, files)
        return fse.read(files)
    if any(hyperinverter.is_hypernetwork(x) or hyperinverter.is_w_encoder(x) for x in files):
        _require_at_most(3, files)
        # Its generators come from TensorFlow, and do not clamp.
        generators = (_generator(file, clamp=None) for file in files)
        return hyperinverter.read(files, next(filter(None, generators), None))
    _require_at_most(1, files)
    match files[0]:
        case {"generator_smooth": _} as file:
            return styleres.read(file)
        case {"state_dict": _, "opts": _} as file:
            return psp_family.read(file)
    if generator := _generator(files[0]):
        return generator
    raise LayoutError("it holds no StyleGAN2 generator or encoder in a layout that Latentia knows")


def _require_at_most(count: int, files: Sequence[File]) -> None:
    if len(files) > count:
        raise LayoutError("these files do not belong to one model; leave out those of any other")


def _generator(file: File, clamp: float | None = nvidia.USUAL_CLAMP) -> StyleGAN2 | None:
    if stored := file.get("G_ema", file.get("G")):
        if tensorflow.is_network(stored):
            return tensorflow.generator(stored)
        return nvidia.any_generator(stored, clamp)
    if nvidia.is_generator(file):
        return nvidia.generator(file, clamp)
    if "g_ema" in file or "input.input" in file:
        return rosinality.generator(file.get("g_ema", file), file.get("latent_avg"))
    return None
