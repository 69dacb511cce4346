"""The commands about model files: `info` and `convert`."""

import json
from typing import Annotated

from typer import Argument, Option, Typer, echo

from latentia.cli.options import MODEL_HELP, AsJson, OutModel
from latentia.cli.terminal import printable, terminal

app = Typer()


@app.command()
def info(
    model: Annotated[list[str], Argument(help=MODEL_HELP)],
    as_json: AsJson = False,
) -> None:
    """Show what a model holds, its directions and its licence."""
    from latentia.workflows.models import describe, open_model

    with terminal():
        facts = describe(open_model(model, "cpu"))
        if as_json:
            echo(json.dumps(facts, indent=2))
            return
        for key, value in facts.items():
            text = ", ".join(map(str, value)) if isinstance(value, list) else value
            echo(printable(f"{key.replace('_', ' '):<14}{'none' if text in (None, '') else text}"))


@app.command()
def convert(
    files: Annotated[list[str], Argument(help="A published checkpoint, with its companions.")],
    out: OutModel,
    faces: Annotated[
        bool | None, Option(help="It is for FFHQ-aligned faces; a bare generator does not say.")
    ] = None,
) -> None:
    """Save a published checkpoint as one file in Latentia's format."""
    from latentia.workflows.convert import convert_files

    with terminal() as reporter:
        facts = convert_files(files, out, faces).facts()
        reporter.note(f"Wrote {out}: {facts['generator']}, encoder {facts['encoder'] or 'none'}")
