"""Whether a latent space is Gaussian, and how to sample it."""

import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, get_args

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from latentia.analysis import priors
from latentia.analysis.diagnosis.diagnosis import Diagnosis
from latentia.analysis.diagnosis.ranking import rank_sets
from latentia.analysis.diagnosis.report import DiagnosisReport
from latentia.api.codes import Codes, encode_sources
from latentia.api.pipeline import Model, Pipeline
from latentia.api.progress import as_reporter
from latentia.core.codec import Code, Codec, checksum
from latentia.core.defaults import PriorKind
from latentia.core.errors import LatentiaError
from latentia.core.reporter import Reporter
from latentia.faces.framing import suited
from latentia.families.load import MODEL_SUFFIXES, Name
from latentia.io.files import protect_inputs, require_ours
from latentia.io.foreign.arrays import as_real
from latentia.io.foreign.codes import SUFFIXES, read_any_codes
from latentia.io.images.batch import digests_of
from latentia.io.images.sources import Pictures, Source, find_images
from latentia.io.store.prior_file import Prior, check_prior_target, is_prior_file

CodeSet = NDArray[Any] | Tensor | Code | Codes | Name
_PUBLISHED = {*MODEL_SUFFIXES} - {".safetensors"}


def diagnose(
    data: CodeSet | Sequence[CodeSet] | Pictures,
    *,
    model: Model | Pipeline | None = None,
    versus: CodeSet | Model | Pipeline | Sequence[CodeSet | Model | Pipeline] | None = None,
    out: Name | None = None,
    key: str | None = None,
    aligned: bool | None = None,
    size: int | None = None,
    device: str = "auto",
    progress: bool | Reporter = True,
) -> DiagnosisReport:
    """Test whether codes are Gaussian, and find the prior that fits them best.

    Of several sets, it also says which is nearest to Gaussian.

    Args:
        data: Codes, (N, ...), their file, or a list of such sets; or pictures for `model`.
        versus: Further sets of codes, or further models for the same pictures.
        out: The file for the HTML report.
        key: Which of a file's arrays holds the codes.
        size: For a first stage, the side of the central squares that it reads.
    """
    reporter, out = as_reporter(progress), None if out is None else Path(out)
    sets, images = _sets_and_images(data, model, versus)
    if out:
        inputs = [*images, *(given for given, _ in sets)]
        protect_inputs([out], (Path(name) for x in inputs for name in _paths(x)))
        require_ours(out)
    sources, subjects, names = find_images(images, reporter.fail), [], _names(sets)
    for (given, is_model), name, stem in zip(sets, names, _stems(sets), strict=True):
        notes: list[str] = []
        if is_model:
            encoder = suited(Pipeline.load(given, device=device).encoder, sources, size)
            latents = _encoded(sources, encoder, reporter, aligned)
            flags = [] if aligned is None else ["--aligned" if aligned else "--align"]
            commands = _commands(stem, images, given, flags + ["--size", str(size)] * bool(size))
        else:
            latents = _latents(given, name, key, notes.append)
            commands = _commands(stem, given, None, ["--key", key] if key else [])
        subjects.append(Diagnosis(latents, name, commands))
        subjects[-1].notes += notes
    report, *rest = (subject.report for subject in subjects)
    if rest:
        report = replace(
            report, versus=rest[0], others=rest[1:] or None, ranking=rank_sets(subjects)
        )
    if out:
        from latentia.analysis.diagnosis.page import write_page

        write_page(out, report, subjects)
    return report


def fit_prior(
    data: CodeSet | Pictures,
    *,
    model: Model | Pipeline | None = None,
    kind: PriorKind | None = None,
    out: Name | None = None,
    key: str | None = None,
    aligned: bool | None = None,
    size: int | None = None,
    device: str = "auto",
    progress: bool | Reporter = True,
) -> Prior:
    """Fit the prior that `diagnose` recommends, to at most 10,000 codes. It takes the same input.

    Args:
        kind: Another one: "standard", "gaussian", "kmeans", "mixture" or "flow".
        out: A .prior file to save it in.
    """
    reporter, (sets, images) = as_reporter(progress), _sets_and_images(data, model, None)
    if sets[1:]:
        raise LatentiaError(f"A prior is fitted to one set of codes, not {len(sets)}. Give one.")
    if kind not in (None, *get_args(PriorKind)):
        raise LatentiaError(
            f"There is no prior {kind!r}; choose one of {', '.join(get_args(PriorKind))}."
        )
    (given, is_model), name = sets[0], _names(sets)[0]
    if is_model:
        found = digests_of(find_images(images, reporter.fail), reporter)
        sources, digests = [*found], {*found.values()}
    else:
        latents = _latents(given, name, key, reporter.note)
        digests = {checksum({"codes": latents[:: len(latents) // 256 + 1]})}
    if out:
        check_prior_target(Path(out), digests)
    decoder = given.model.fingerprint() if isinstance(given, Codes) else None
    if is_model:
        encoder = suited(Pipeline.load(given, device=device).encoder, sources, size)
        latents, decoder = _encoded(sources, encoder, reporter, aligned), encoder.fingerprint()
    subject = Diagnosis(latents, name)
    mixture = priors.fit_prior(subject.shuffled(), kind or subject.best_prior()[0])
    prior = Prior(mixture, tuple(subject.latent_shape), decoder, digests)
    for note in subject.notes:
        reporter.note(note)
    if out:
        prior.save(out)
    return prior


def _encoded(
    sources: Sequence[Source], encoder: Codec, reporter: Reporter, aligned: bool | None
) -> Tensor:
    batches = encode_sources(sources, encoder, reporter, aligned, detail=False)
    return torch.cat([code.latent for _, code in batches] or [torch.empty(0)])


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


def _grouped(given: list[Any]) -> list[Any]:
    """Each model apart. Published files in a row are one, and a prior joins the one before it."""
    groups: list[list[Any]] = []
    for item in given:
        path, last = (Path(*_paths(x)[-1:]) for x in (item, groups[-1] if groups else None))
        published = {path.suffix.lower(), last.suffix.lower()} <= _PUBLISHED
        if isinstance(item, str | PathLike) and last.name and (published or is_prior_file(path)):
            groups[-1] += [item]
        else:
            groups.append([*_items(item)])
    return [group if group[1:] else group[0] for group in groups]


def _sets_and_images(
    data: object, model: object, versus: object
) -> tuple[list[tuple[Any, bool]], list[Any]]:
    """Each set of codes or model, with whether it is a model; and the models' pictures."""
    sets = [(x, False) for x in _items(data) if _is_codes(x, bool(model))]
    images = [x for x in _items(data) if not _is_codes(x, bool(model))]
    sets += [(model, True)] if model else []
    for given in _grouped(_items(versus)) if images else _items(versus):
        # Some suffixes serve both codes and models.
        weights = images and any(Path(x).suffix.lower() in MODEL_SUFFIXES for x in _paths(given))
        sets.append((given, bool(weights) or not _is_codes(given, False)))
    if bool(images) != any(is_model for _, is_model in sets):
        raise LatentiaError(
            f"{(_paths(images) or ['The input'])[0]} is not an array or a file of codes "
            f"({', '.join(SUFFIXES)}). For images, add --model."
            if images
            else "Codes need no model. Leave --model out, or give images."
        )
    if not sets:
        raise LatentiaError("There are no codes. Give a set of them, or images with --model.")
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


def _stems(sets: list[tuple[Any, bool]]) -> list[str]:
    """A word for the files that each set's advice would write. No two sets share one."""
    stems = [Path((_paths(x) or ["."])[0]).stem or "codes" for x, _ in sets]
    return [f"{x}-{n}" if len({*stems}) < len(stems) else x for n, x in enumerate(stems, 1)]


def _commands(stem: str, data: object, model: object, flags: list[str]) -> list[str]:
    """Those that fit the best prior and draw from it: pictures if there is a model, else codes."""
    if not _paths(data) or (model and not _paths(model)):
        return [f"latentia.fit_prior({'pictures, model=model' if model else 'codes'}).sample(16)"]
    file = f"{stem}.prior"
    models = [word for x in _paths(model) for word in ("--model", x)]
    fit = shlex.join(["latentia", "fit-prior", *_paths(data), *models, *flags, "--out", file])
    draw = ["latentia", "sample", *models, "--model", file, "--out", f"samples-{stem}"]
    if model:
        return [fit, shlex.join(draw)]
    return [fit, "and then, in Python:", f"latentia.Prior.load({file!r}).sample(16)"]
