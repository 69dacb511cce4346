"""The commands about model files: `models`, `info` and `convert`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from rich.filesize import decimal
from typer import Argument, Option, Typer, echo

import latentia
from latentia.api.progress import printable
from latentia.cli.options import MODEL_HELP, AsJson, Directions
from latentia.cli.terminal import terminal

app = Typer()


@app.command()
def models(as_json: AsJson = False) -> None:
    """List the names that --model knows, with their sizes and licences."""

    with terminal():
        found = latentia.models()
        if as_json:
            echo(json.dumps([asdict(each) for each in found], indent=2))
            return
        for each in found:
            size = ("" if each.size_known else "over ") + decimal(each.download_bytes)
            state = f"downloads {size} at first use"
            if each.path:
                place = f"in {each.path}" if each.download_bytes else "bundled"
                state = f"{decimal(Path(each.path).stat().st_size)}, {place}"
            echo(printable(f"{each.name:<18}{state}"))
            directions = ", ".join(each.directions) or "none"
            for line in (each.description, f"Directions: {directions}", f"Licence: {each.licence}"):
                echo(f"  {line}")


@app.command()
def info(
    model: Annotated[list[str], Argument(help=MODEL_HELP)],
    directions: Directions = None,
    as_json: AsJson = False,
) -> None:
    """Show what a model holds, its directions and its licence."""

    with terminal():
        facts = (
            latentia.Pipeline.load(model, directions=directions or (), device="cpu")
            .info()
            .as_dict()
        )
        if as_json:
            echo(json.dumps(facts, indent=2))
            return
        facts["ranges"] = ", ".join(f"{name} {x:g}" for name, x in facts["ranges"].items())
        for key, value in facts.items():
            text = ", ".join(map(str, value)) if isinstance(value, list) else value
            echo(printable(f"{key.replace('_', ' '):<14}{'none' if text in (None, '') else text}"))


@app.command()
def convert(
    files: Annotated[list[str], Argument(help="A model, with any files that it needs.")],
    out: Annotated[
        Path, Option(help="A .safetensors file or, for latent diffusion, a folder for diffusers.")
    ],
    faces: Annotated[
        bool | None, Option(help="It is for FFHQ-aligned faces; a bare generator does not say.")
    ] = None,
    description: Annotated[str | None, Option(help="What the model is.")] = None,
    licence: Annotated[str | None, Option("--licence", "--license", help="Its terms.")] = None,
    credit: Annotated[str | None, Option(help="Whose work and data it is.")] = None,
    directions: Directions = None,
) -> None:
    """Save a published checkpoint in Latentia's format, or latent diffusion in diffusers'."""

    with terminal() as reporter:
        card = dict(faces=faces, description=description, licence=licence, credit=credit)
        facts = latentia.convert(files, out, directions=directions or (), **card).facts()
        reporter.note(f"Wrote {out}: {facts['generator']}, encoder {facts['encoder'] or 'none'}")
