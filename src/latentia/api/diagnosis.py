"""The one or two sets of codes that a command names."""

from collections.abc import Sequence
from pathlib import Path

import torch

from latentia.analysis.diagnosis.diagnosis import Diagnosis
from latentia.api.codes import encode_sources
from latentia.api.pipeline import Pipeline
from latentia.core.errors import LatentiaError
from latentia.core.reporter import Reporter
from latentia.faces.framing import suited
from latentia.io.foreign.codes import SUFFIXES, read_any_codes
from latentia.io.images.sources import find_images


def diagnose_inputs(
    inputs: Sequence[Path],
    models: Sequence[Sequence[str]],
    reporter: Reporter,
    key: str | None = None,
    aligned: bool | None = None,
    device: str = "auto",
    size: int | None = None,
) -> list[Diagnosis]:
    """A diagnosis for each file of codes, and for the images under each model."""
    files = [path for path in inputs if path.suffix.lower() in SUFFIXES and not path.is_dir()]
    images = [path for path in inputs if path not in files]
    if bool(images) != bool(models):
        raise LatentiaError(
            f"{images[0]} is not a file of codes ({', '.join(SUFFIXES)}). For images, add --model."
            if images
            else "A file of codes needs no model. Leave --model out, or give images."
        )
    if len(files) + len(models) > 2:
        raise LatentiaError("At most two sets of codes go side by side. Name fewer.")
    found = []
    for path in files:
        notes: list[str] = []
        found.append(Diagnosis(read_any_codes(path, key, notes.append), str(path.name)))
        found[-1].notes += notes
    if len(found) == 2 and found[0].name == found[1].name:
        found[0].name, found[1].name = map(str, files)
    sources = find_images(images, reporter.fail)
    for names in models:
        model = suited(Pipeline.load(names, device=device).encoder, sources, size)
        batches = encode_sources(sources, model, reporter, aligned)
        latents = [code.latent for _, code in batches] or [torch.empty(0)]
        found.append(Diagnosis(torch.cat(latents), " + ".join(names)))
    return found
