"""The web editor, and the results of its preference studies."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo

import latentia
from latentia.api.progress import printable
from latentia.cli.options import DEFAULT_MODEL, AsJson, Device, Directions, Model
from latentia.cli.terminal import terminal
from latentia.core.errors import LatentiaError
from latentia.core.extras import needs_extra

app = Typer()


@app.command()
def serve(
    model: Model = DEFAULT_MODEL,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 7860,
    host: Annotated[
        str, Option(help="0.0.0.0 lets in other computers, with the secret in the printed link.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None,
        Option(envvar="LATENTIA_TOKEN", help="Your own secret, so that links outlast a restart."),
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            help="Where directions are saved, and read at the next start: a .directions file, "
            "by default named after the model, or a .safetensors copy of the model."
        ),
    ] = None,
    directions: Directions = None,
    study: Annotated[
        tuple[Path, Path] | None,
        Option(metavar="FIRST SECOND", help="Hold a preference study of two folders instead."),
    ] = None,
    votes: Annotated[Path, Option(help="Where the study's votes are kept.")] = Path("votes.sqlite"),
    question: Annotated[str | None, Option(help="What the study's voters are asked.")] = None,
    device: Device = "auto",
) -> None:
    """Open the web editor, or a preference study."""
    with terminal() as reporter:
        with needs_extra("editor"):
            from latentia.editor.server import serving

        if question and not study:
            raise LatentiaError("--question is for a study. Give its folders with --study.")
        with serving(host, port, reporter, token) as server:
            if study:
                from latentia.api.preference import Poll
                from latentia.editor.voting import voting_page

                server.run(voting_page(Poll(*study, votes, reporter, question)))
            else:
                from latentia.editor.page import editor_page
                from latentia.editor.state import EditorState

                state = EditorState(model, reporter, device, out, directions or ())
                server.run(editor_page(state))


@app.command("votes")
def votes_(
    file: Annotated[Path, Argument(help="A study's votes, or a table of counts.")] = Path(
        "votes.sqlite"
    ),
    as_json: AsJson = False,
) -> None:
    """Say which side of a preference study won, with shares and binomial tests."""
    with terminal():
        report = latentia.votes(file)
        lines = map(printable, report.summary())
        echo(json.dumps(report.as_dict(), indent=2) if as_json else "\n".join(lines))
