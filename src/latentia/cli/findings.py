"""`latentia findings`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option, Typer, echo

import latentia
from latentia.api.progress import printable
from latentia.cli.options import DEFAULT_MODEL, AsJson, Device, Model, Refine
from latentia.cli.terminal import terminal

app = Typer()


@app.command()
def findings(
    model: Model = DEFAULT_MODEL,
    out: Annotated[
        Path | None, Option(help="The HTML report; findings.html unless --json is given.")
    ] = None,
    count: Annotated[int, Option(min=2, max=256, help="How many samples.")] = 16,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="Of the samples.")] = 0,
    direction: Annotated[
        str | None, Option(help="The one to follow; by default the model's first.")
    ] = None,
    refine: Refine = None,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Measure how distances between codes relate to distances between images."""
    from latentia.io.files import require_ours
    from latentia.studies.findings.measure import measure_findings, verdicts
    from latentia.studies.findings.page import write_page

    page = out or (None if as_json else Path("findings.html"))
    with terminal() as reporter:
        if page:
            require_ours(page)
        codec = latentia.Pipeline.load(model, device=device, refine=refine).codec
        found = measure_findings(codec, count, seed, direction, reporter)
        facts = {key: finding.facts for key, finding in found.items()}
        echo(json.dumps(facts, indent=2) if as_json else "\n".join(map(printable, verdicts(found))))
        if page:
            write_page(page, Path(model[0]).name, found)
            reporter.note(f"Wrote {page}")
