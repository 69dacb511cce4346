"""Scoring one model or set of pictures, and comparing variants over seeds."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import torch

from latentia.api.pipeline import Model, Pipeline
from latentia.api.progress import as_reporter
from latentia.core.codec import Decoder
from latentia.core.defaults import DEFAULT_MODEL
from latentia.core.edits import Edits
from latentia.core.errors import LatentiaError
from latentia.core.processes import leads
from latentia.core.reporter import Reporter
from latentia.core.settings import checked, read_settings
from latentia.families.load import Name
from latentia.io.files import require_writable
from latentia.io.images.sources import Pictures, find_images
from latentia.metrics.config import EvaluationConfig, Reference
from latentia.metrics.evaluate import evaluate_model, evaluate_pictures
from latentia.metrics.extractors import FeatureExtractors
from latentia.metrics.output import EvaluationFiles
from latentia.metrics.results import Evaluation
from latentia.studies.grid.config import read_study
from latentia.studies.grid.output import StudyFiles
from latentia.studies.grid.runs import Runner
from latentia.studies.grid.summary import StudySummary, summarise


def evaluate(
    model: Model | Pipeline | None,
    images: Pictures,
    *,
    directions: Name | Sequence[Name] = (),
    against: Pictures | None = None,
    train: Pictures | None = None,
    by: Edits | None = None,
    references: Sequence[Reference] | None = None,
    aligned: bool | None = None,
    statistics: Name | None = None,
    config: Name | None = None,
    out: Name | None = None,
    progress: bool | Reporter = True,
    **settings: Any,
) -> Evaluation:
    """Score a model's reconstructions, round trips, edits and samples on images new to it.

    Args:
        model: None is `faces256`, or no model with `against`. A `Pipeline` gives its device
            and `refine`, unless the settings do.
        directions: Files of directions to add to the model's own.
        against: Real pictures to compare `images` with, in place of a model.
        train: The training images, for floors, for `prior` and to look for copies.
        by: A round trip and a curve for each entry; it stands for the setting `edits`.
        references: What samples are compared with; it stands for the setting `against`.
        statistics: A file that keeps the real images' statistics.
        config: A TOML file of settings.
        out: A folder for the scores, curves and pictures.
        settings: Those of such a file, which they override: `metrics=["mse"]`, `parts`, `limit`,
            `mask={"place": "top", "share": 0.3}` and so on. One that is None is left as it is.
    """
    if against is not None and (model is not None or directions):
        raise LatentiaError("--against compares two sets without a model. Leave one out.")
    reporter = as_reporter(progress)
    settings = {k: fspath(x) if isinstance(x, PathLike) else x for k, x in settings.items()}
    if by:
        settings["edits"] = [f"{name}={strength:.15g}" for name, strength in by.items()]
    asked = read_settings(Path(config) if config else None, settings | {"against": references})
    if isinstance(model, Pipeline):
        own = {"refine": model.refine or 0, "tune": model.tune or 0}
        asked = {"device": str(model.model.device), **own} | asked
        model = model.model
    if statistics:
        # The file then suits every machine.
        asked = {"exact": True} | asked
    if against is not None:
        asked["parts"] = ["generation"]
    chosen = checked(EvaluationConfig, asked)
    sources, real, training = (
        find_images([] if x is None else x, reporter.fail) for x in (images, against, train)
    )
    inputs = {source.path for source in (*sources, *real, *training)}
    files = EvaluationFiles(Path(out), inputs) if out else None
    kept = Path(statistics) if statistics else None
    if kept and not kept.is_file():
        require_writable(kept, "--statistics")
    if against is None and not isinstance(model, Decoder):
        # First, as a user's file may register metrics.
        model = Pipeline.load(model or DEFAULT_MODEL, device=chosen.device).model
    extractors = FeatureExtractors(chosen)
    if not isinstance(model, Decoder):
        result = evaluate_pictures(sources, real, extractors, reporter, training, kept, aligned)
    else:
        with _borrowed(model, extractors.device, directions) as ready:
            result = evaluate_model(ready, sources, extractors, reporter, training, kept, aligned)
    if files and leads():
        files.write(result)
        reporter.note(f"Wrote {files.scores}, with its pictures beside it")
    return result


@contextmanager
def _borrowed(
    model: Decoder, device: torch.device, directions: Name | Sequence[Name]
) -> Iterator[Decoder]:
    """The model on `device`, in evaluation mode, with `directions`. It is put back as it was."""
    home, modes = model.device, {module: module.training for module in model.modules()}
    try:
        # Loading sets the device's precision, as it does for a file.
        yield Pipeline.load(model.to(device).eval().shallow_copy(), directions=directions).model
    finally:
        model.to(home)
        for module, training in modes.items():
            module.training = training


def study(
    file: Name,
    out: Name,
    *,
    setting: str | None = None,
    data: Name | None = None,
    progress: bool | Reporter = True,
) -> StudySummary:
    """Train and score whatever of a study is missing in `out`, then write its results there.

    Args:
        setting: One of the file's [settings]; by default the first.
        data: The folder that the file's paths start from; by default its own.
    """
    reporter, (name, grid) = as_reporter(progress), read_study(Path(file), setting)
    files = StudyFiles(Path(out), name)
    runner = Runner(grid, Path(data or Path(file).parent), Path(out), reporter)
    trials = runner.trials()
    summary = summarise(grid, trials, runner.results(trials))
    files.write(summary)
    reporter.note(f"Wrote {files.table}, with its JSON and pictures beside it")
    return summary
