"""`latentia diagnose` and `latentia fit-prior`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo

import latentia
from latentia.api.progress import printable
from latentia.cli.options import MODEL_HELP, Aligned, AsJson, Device, Side
from latentia.cli.terminal import terminal
from latentia.core.defaults import PriorKind

app = Typer()
_CODES = "codes (.npy, .npz, .safetensors, .pt, .csv)"
ImageModel = Annotated[list[str] | None, Option(help=f"For images. {MODEL_HELP}")]
Key = Annotated[str | None, Option(help="Which of a file's arrays holds the codes.")]


@app.command()
def diagnose(
    inputs: Annotated[list[Path], Argument(help=f"One or more files of {_CODES}, or images.")],
    model: ImageModel = None,
    versus: Annotated[
        list[str] | None, Option(help="Another model to compare with. Repeatable.")
    ] = None,
    out: Annotated[
        Path | None, Option(help="The HTML report; report.html unless --json is given.")
    ] = None,
    key: Key = None,
    aligned: Aligned = None,
    size: Side = None,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Say whether a latent space is Gaussian, how to sample it, and which of several is nearest."""
    out = out or (None if as_json else Path("report.html"))
    with terminal() as reporter:
        report = latentia.diagnose(
            inputs,
            model=model,
            versus=versus,
            out=out,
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


@app.command()
def fit_prior(
    inputs: Annotated[list[Path], Argument(help=f"A file of {_CODES}, or images.")],
    out: Annotated[Path, Option(help="The .prior file. Add it as a second --model to sample.")],
    model: ImageModel = None,
    kind: Annotated[
        PriorKind | None, Option(help="By default the one that `diagnose` recommends.")
    ] = None,
    key: Key = None,
    aligned: Aligned = None,
    size: Side = None,
    device: Device = "auto",
) -> None:
    """Fit a prior to codes, from which to draw new ones."""
    with terminal() as reporter:
        prior = latentia.fit_prior(
            inputs,
            model=model,
            kind=kind,
            out=out,
            key=key,
            aligned=aligned,
            size=size,
            device=device,
            progress=reporter,
        )
        reporter.note(f"Wrote {out}, a prior of the kind {prior.kind}")
