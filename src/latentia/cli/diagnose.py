"""`latentia diagnose`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo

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
    key: Annotated[str | None, Option(help="Which of a file's arrays holds the codes.")] = None,
    aligned: Aligned = None,
    size: Side = None,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Say whether a latent space is Gaussian, and how to sample it."""
    from latentia.api.diagnosis import diagnose_inputs
    from latentia.io.files import protect_inputs, require_ours

    page = out or (None if as_json else Path("report.html"))
    with terminal() as reporter:
        if page:
            protect_inputs([page], inputs)
            require_ours(page)
        models = [names for names in (model, versus) if names]
        subjects = diagnose_inputs(inputs, models, reporter, key, aligned, device, size)
        first, *others = (subject.facts for subject in subjects)
        for facts in (first, *others):
            for note in facts["notes"]:
                reporter.note(note)
            if not as_json:
                lines = [f"{facts['name']}: {facts['verdict']}", *facts["advice"]]
                if facts["per_position"]:
                    lines.append(f"Per position: {facts['per_position']['verdict']}")
                echo("\n  ".join(map(printable, lines)))
        if as_json:
            echo(json.dumps(first | ({"versus": others[0]} if others else {}), indent=2))
        if page:
            from latentia.analysis.diagnosis.page import write_page

            write_page(page, subjects)
            reporter.note(f"Wrote {page}")
