"""`latentia findings`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option, Typer, echo

import latentia
from latentia.api.progress import printable
from latentia.cli.options import DEFAULT_MODEL, AsJson, Device, Directions, Model, Refine
from latentia.cli.terminal import terminal

app = Typer()


@app.command()
def findings(
    model: Model = DEFAULT_MODEL,
    directions: Directions = None,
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
    out = out or (None if as_json else Path("findings.html"))
    with terminal() as reporter:
        report = latentia.findings(
            model,
            directions=directions or (),
            out=out,
            count=count,
            seed=seed,
            direction=direction,
            refine=refine,
            device=device,
            progress=reporter,
        )
        lines = map(printable, report.summary())
        echo(json.dumps(report.as_dict(), indent=2) if as_json else "\n".join(lines))
        reporter.wrote([out] if out else [])
