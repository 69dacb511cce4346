"""Whether a latent space is Gaussian, and how to sample it."""

import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from latentia.analysis.diagnosis.diagnosis import Diagnosis
from latentia.analysis.diagnosis.report import DiagnosisReport
from latentia.api.codes import Codes, encode_sources
from latentia.api.pipeline import Model, Pipeline
from latentia.api.progress import as_reporter
from latentia.core.codec import Code, checksum
from latentia.core.errors import LatentiaError
from latentia.core.reporter import Reporter
from latentia.faces.framing import suited
from latentia.families.load import MODEL_SUFFIXES, Name
from latentia.io.files import atomic_write, mark, protect_inputs, require_ours, require_writable
from latentia.io.foreign.arrays import as_real
from latentia.io.foreign.codes import SUFFIXES, read_any_codes
from latentia.io.images.sources import Pictures, find_images
from latentia.io.store.codes_file import require_replaceable

CodeSet = NDArray[Any] | Tensor | Code | Codes | Name


def diagnose(
    data: CodeSet | Sequence[CodeSet] | Pictures,
    *,
    model: Model | Pipeline | None = None,
    versus: CodeSet | Model | Pipeline | None = None,
    out: Name | None = None,
    sample: int | None = None,
    seed: int = 0,
    key: str | None = None,
    aligned: bool | None = None,
    size: int | None = None,
    device: str = "auto",
    progress: bool | Reporter = True,
) -> DiagnosisReport:
    """Test whether codes are Gaussian, and find the prior that fits them best.

    Args:
        data: Codes, (N, ...), or their file; or pictures, for `model` to encode.
        versus: A second set of codes, or a second model for the same pictures.
        out: The file for the HTML report.
        sample: Write so many new codes from the best prior to `out`, a .npy file, instead.
        seed: That of the new codes.
        key: Which of a file's arrays holds the codes.
        size: For a first stage, the side of the central squares that it reads.
    """
    reporter, out = as_reporter(progress), None if out is None else Path(out)
    sets, images = _sets_and_images(data, model, versus)
    if sample is not None and (sample < 1 or sets[1:] or not out or out.suffix != ".npy"):
        raise LatentiaError("--sample needs a count of 1 or more, one set, and --out FILE.npy.")
    if out:
        inputs = [*images, *(given for given, _ in sets)]
        protect_inputs([out], (Path(name) for x in inputs for name in _paths(x)))
        (require_writable if sample else require_ours)(out)
    sources, subjects = find_images(images, reporter.fail), []
    for (given, is_model), name in zip(sets, _names(sets), strict=True):
        notes: list[str] = []
        if is_model:
            encoder = suited(Pipeline.load(given, device=device).encoder, sources, size)
            batches = encode_sources(sources, encoder, reporter, aligned)
            latents = torch.cat([code.latent for _, code in batches] or [torch.empty(0)])
            flags = [] if aligned is None else ["--aligned" if aligned else "--align"]
            commands = _commands(name, images, given, flags + ["--size", str(size)] * bool(size))
        else:
            latents = _latents(given, name, key, notes.append)
            commands = _commands(name, given, None, ["--key", key] if key else [])
        subjects.append(Diagnosis(latents, name, commands))
        subjects[-1].notes += notes
    report = replace(subjects[0].report, versus=subjects[1].report if subjects[1:] else None)
    if out and sample:
        _save_samples(out, subjects[0], sample, seed)
    elif out:
        from latentia.analysis.diagnosis.page import write_page

        write_page(out, report, subjects)
    return report


def _items(given: object) -> list[Any]:
    return [*given] if isinstance(given, list | tuple) else [] if given is None else [given]


def _paths(given: object) -> list[str]:
    """The names of files or models that were given, unless any of them is in memory."""
    named = all(isinstance(x, str | PathLike) for x in _items(given))
    return [*map(os.fspath, _items(given))] if named else []


def _is_codes(given: object, pictures: bool) -> bool:
    """With `pictures` to encode, an array is one of those."""
    if isinstance(given, str | PathLike):
        return Path(given).suffix.lower() in SUFFIXES and not Path(given).is_dir()
    return isinstance(given, Code | Codes if pictures else Code | Codes | np.ndarray | Tensor)


def _sets_and_images(
    data: object, model: object, versus: object
) -> tuple[list[tuple[Any, bool]], list[Any]]:
    """Each set of codes or model, with whether it is a model; and the models' pictures."""
    sets = [(x, False) for x in _items(data) if _is_codes(x, bool(model))]
    images = [x for x in _items(data) if not _is_codes(x, bool(model))]
    sets += [(model, True)] if model else []
    if second := _items(versus):
        # Some suffixes serve both codes and models.
        weights = images and any(Path(x).suffix.lower() in MODEL_SUFFIXES for x in _paths(second))
        is_codes = all(_is_codes(x, False) for x in second) and not weights
        sets += [(x, False) for x in second] if is_codes else [(versus, True)]
    if bool(images) != any(is_model for _, is_model in sets):
        raise LatentiaError(
            f"{(_paths(images) or ['The input'])[0]} is not an array or a file of codes "
            f"({', '.join(SUFFIXES)}). For images, add --model."
            if images
            else "Codes need no model. Leave --model out, or give images."
        )
    if len(sets) not in (1, 2):
        raise LatentiaError(f"Give one set of codes, or two to go side by side, not {len(sets)}.")
    return sets, images


def _names(sets: list[tuple[Any, bool]]) -> list[str]:
    """A file goes without its folder, unless only that tells two apart."""
    full = [" + ".join(_paths(x)) or f"Set {n}" for n, (x, _) in enumerate(sets, 1)]
    short = [x if is_model else Path(x).name for x, (_, is_model) in zip(full, sets, strict=True)]
    return short if len({*short}) == len(short) else full


def _latents(given: CodeSet, name: str, key: str | None, note: Callable[[str], None]) -> Tensor:
    if isinstance(given, str | PathLike):
        return read_any_codes(Path(given), key, note)
    if isinstance(given, Codes) and len({x.latent.shape[1:] for x in given.batches}) != 1:
        raise LatentiaError(f"{name} needs codes of one shape. Encode the pictures with a size.")
    array = given.latent if isinstance(given, Code | Codes) else given
    # torch cannot share an array that is reversed or read-only.
    shared = np.require(array, requirements=["C", "W"]) if isinstance(array, np.ndarray) else array
    return as_real(shared, Path(name)).cpu()


def _commands(name: str, data: object, model: object, flags: list[str]) -> list[str]:
    """Those that draw from the best prior and, given a model, decode what is drawn."""
    if not _paths(data) or (model and not _paths(model)):
        return ['latentia.diagnose(..., sample=16, out="samples.npy")']
    out = f"samples-{Path(name).stem}"
    models = [word for x in _paths(model) for word in ("--model", x)]
    draw = ["diagnose", *_paths(data), *models, *flags, "--sample", "16", "--out", f"{out}.npy"]
    decode = [["decode", f"{out}.npy", *models, "--out", out]] if model else []
    return [shlex.join(["latentia", *words]) for words in (draw, *decode)]


def _save_samples(out: Path, subject: Diagnosis, count: int, seed: int) -> None:
    digests = [checksum({"codes": subject.codes[:256]})]
    require_replaceable(out, digests)
    with atomic_write(out) as file:
        np.save(file, subject.sample(count, torch.Generator().manual_seed(seed)).numpy())
        np.save(file, mark(digests).encode())
