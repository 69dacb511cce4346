"""Reference statistics on disk, with a record of how they were made."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import torch
from platformdirs import user_cache_path

from latentia.core.errors import LatentiaError
from latentia.core.processes import gathered
from latentia.io.files import value_digest
from latentia.io.store.container import open_container, prefixed, section, write_container
from latentia.metrics.extractors import Extracted, FeatureExtractors, FeatureSet
from latentia.metrics.features import Features


def cached_statistics(
    provenance: Mapping[str, str],
    extractors: FeatureExtractors,
    batches: Iterable[Extracted],
    file: Path | None = None,
) -> FeatureSet:
    """The set that `provenance` describes. Its `batches` are read only if it is not on disk.

    A `file` that was made differently is refused. Without one, the user's cache folder is used,
    where each provenance has its own name and a fault costs only time.
    """
    path = file or user_cache_path("latentia") / f"{value_digest(provenance)}.safetensors"
    faults = () if file else (LatentiaError,)
    found, whole = FeatureSet(extractors), False
    if path.exists():
        with suppress(*faults), open_container(path, "statistics") as (header, tensors):
            for key, value in provenance.items():
                if (stored := dict(header["making"]).get(key, "none")) != value:
                    raise LatentiaError(
                        f"{path} was made differently: its {key} is '{stored}', not '{value}'. "
                        "Repeat those settings, or name another --statistics file."
                    )
            for k in found.features:
                found.features[k] = Features.restore(section(tensors, f"{k}."), tensors["tally"])
            whole = True
    # Several processes make it together, even if one machine has it.
    if all(gathered(whole)):
        return found
    found = FeatureSet(extractors, batches)
    tensors = {"tally": sum((x.classes for x in found.features.values()), torch.zeros(()))}
    for name, features in found.features.items():
        tensors |= prefixed(features.state(), f"{name}.")
    with suppress(*faults):
        write_container(path, "statistics", {"making": dict(provenance)}, tensors)
    return found
