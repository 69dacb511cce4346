"""Published checkpoints. Foreign layouts stop here: importers return our models."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from latentia.core import Decoder
from latentia.errors import LatentiaError
from latentia.store.importers import encoders, nvidia, rosinality
from latentia.store.importers.rename import LayoutError
from latentia.store.importers.unpickle import read_foreign


def import_files(paths: Sequence[Path]) -> Decoder:
    """The model in one published file, or in several that belong together."""
    contents = [read_foreign(path) for path in paths]
    names = " and ".join(map(str, paths))
    try:
        return import_contents(contents)
    except LayoutError as error:
        raise LatentiaError(f"{names}: {error}.") from error
    except (KeyError, IndexError, TypeError, AttributeError, ValueError, RuntimeError) as error:
        raise LatentiaError(
            f"{names}: tensors are missing or have the wrong shape. Fetch the original again."
        ) from error


def import_contents(contents: Sequence[Any]) -> Decoder:
    """Recognise a layout by what it holds, never by a file's name."""
    files = [content for content in contents if isinstance(content, Mapping)]
    if len(files) == len(contents):
        if any(map(encoders.is_fse, files)):
            return encoders.fse(files)
        match files:
            case [{"state_dict": _, "opts": _} as file]:
                return encoders.e4e(file)
            case [{"g_ema": state} as file]:
                return rosinality.generator(state, file.get("latent_avg"))
            case [{"G_ema": module}]:
                return nvidia.pickled_generator(module)
    raise LayoutError("the layout is not a StyleGAN2, e4e or FSE checkpoint that Latentia knows")
