"""How distances between a model's codes relate to those between its images."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from latentia.api.pipeline import Model, Pipeline
from latentia.core.defaults import DEFAULT_MODEL
from latentia.core.errors import LatentiaError
from latentia.core.reporter import Reporter
from latentia.families.load import Name
from latentia.io.files import require_ours
from latentia.studies.findings.measure import measure_findings
from latentia.studies.findings.page import write_page
from latentia.studies.findings.report import FindingsReport


def findings(
    model: Model | Pipeline = DEFAULT_MODEL,
    *,
    directions: Name | Sequence[Name] = (),
    out: Name | None = None,
    count: int = 16,
    seed: int = 0,
    direction: str | None = None,
    refine: int | None = None,
    device: str = "auto",
    progress: bool | Reporter = True,
) -> FindingsReport:
    """Measure the manipulation-inversion paper's three findings on `count` of a model's samples.

    Args:
        directions: Files of directions to add to the model's own.
        out: The file for the HTML report.
        direction: The one that the third follows; by default the model's first.
    """
    if count < 2:
        raise LatentiaError(f"The findings compare samples. Ask for 2 or more, not {count}.")
    if out:
        require_ours(Path(out))
    pipe = Pipeline.load(model, device=device, refine=refine, progress=progress)
    # A copy, so that a model in memory does not keep the directions.
    own = pipe.model.shallow_copy()
    pipe = Pipeline.load(own, directions=directions, refine=pipe.refine, progress=pipe.reporter)
    report = measure_findings(pipe.codec, count, seed, direction, pipe.reporter)
    if out:
        first = model[0] if isinstance(model, list | tuple) else model
        name = Path(first).name if isinstance(first, str | PathLike) else "the model"
        write_page(Path(out), name, report)
    return report
