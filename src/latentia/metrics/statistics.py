"""Reference statistics on disk, with a record of how they were made."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from latentia.core.errors import LatentiaError
from latentia.core.processes import gathered
from latentia.io.files import value_digest
from latentia.io.store.container import open_container, prefixed, section, write_container
from latentia.metrics.collection import Collection
from latentia.metrics.features import Features
from latentia.metrics.judges import Judges

Making = Mapping[str, str]


def remembered(
    making: Making, judges: Judges, make: Callable[[], Collection], file: Path | None = None
) -> Collection:
    """The collection that `making` describes, made only if it is not on disk.

    A `file` that was made differently is refused. Without one, the user's cache folder is used,
    where each making has its own name and a fault costs only time.
    """
    path = file or user_cache_path("latentia") / f"{value_digest(making)}.safetensors"
    faults = () if file else (LatentiaError,)
    found = None
    if path.exists():
        with suppress(*faults):
            found = _read(path, making, judges)
    # Several processes make it together, even if one machine has it.
    if all(gathered(found is not None)) and found:
        return found
    collection = make()
    tensors = {"tally": collection.tally}
    for name, features in collection.features.items():
        tensors |= prefixed(features.state(), f"{name}.")
    with suppress(*faults):
        write_container(path, "statistics", {"making": dict(making)}, tensors)
    return collection


def _read(path: Path, making: Making, judges: Judges) -> Collection:
    with open_container(path, "statistics") as (header, tensors):
        for key, value in making.items():
            if (stored := dict(header["making"]).get(key, "none")) != value:
                raise LatentiaError(
                    f"{path} was made differently: its {key} is '{stored}', not '{value}'. "
                    "Repeat those settings, or name another --statistics file."
                )
        collection = Collection(judges)
        collection.tally = tensors["tally"]
        for name in collection.features:
            collection.features[name] = Features.restore(section(tensors, f"{name}."))
    return collection
