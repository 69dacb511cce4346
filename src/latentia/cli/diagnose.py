"""`latentia diagnose`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo

import latentia
from latentia.api.progress import printable
from latentia.cli.options import MODEL_HELP, Aligned, AsJson, Device, Side
from latentia.cli.terminal import terminal

app = Typer()


@app.command()
def diagnose(
    inputs: Annotated[
        list[Path],
        Argument(
            help="One or two files of codes (.npy, .npz, .safetensors, .pt, .csv), or images."
        ),
    ],
    model: Annotated[list[str] | None, Option(help=f"For images. {MODEL_HELP}")] = None,
    versus: Annotated[
        list[str] | None, Option(help="A second model, to show beside the first.")
    ] = None,
    out: Annotated[
        Path | None, Option(help="The HTML report; report.html unless --json is given.")
    ] = None,
    sample: Annotated[
        int | None,
        Option(min=1, max=1_000_000, help="Write so many new codes from the best prior to --out."),
    ] = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="Of the new codes.")] = 0,
    key: Annotated[str | None, Option(help="Which of a file's arrays holds the codes.")] = None,
    aligned: Aligned = None,
    size: Side = None,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Say whether a latent space is Gaussian, and how to sample it."""
    out = out or (None if as_json else Path("report.html"))
    with terminal() as reporter:
        report = latentia.diagnose(
            inputs,
            model=model,
            versus=versus,
            out=out,
            sample=sample,
            seed=seed,
            key=key,
            aligned=aligned,
            size=size,
            device=device,
            progress=reporter,
        )
        lines = map(printable, report.summary())
        echo(json.dumps(report.as_dict(), indent=2) if as_json else "\n".join(lines))
        for each in report.sets:
            for note in each.notes:
                reporter.note(note)
        reporter.wrote([out] if out else [])
