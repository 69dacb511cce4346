"""`latentia directions`."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import latentia
from latentia.cli.options import DEFAULT_MODEL, Aligned, Device, Images, Model, OutDirections
from latentia.cli.terminal import terminal
from latentia.core.edits import STRONGEST

app = Typer(
    help="Fit or import directions, and save them.",
    no_args_is_help=True,
)

_SHOWN = 10
Layers = Annotated[str | None, Option(help="Move only the rows FIRST-LAST.")]


@contextmanager
def _adding(
    model: list[str], out: Path, device: str = "cpu", aligned: bool | None = None
) -> Iterator[tuple["latentia.Pipeline", list["latentia.DirectionFit | str"]]]:
    """Check `out` before the work. Afterwards save there, and preview what was put in the list."""
    from latentia.api.directions import preview_path
    from latentia.api.pictures import save_png

    with terminal() as reporter:
        pipe = latentia.Pipeline.load(model, device=device, progress=reporter)
        pipe.check_save(out)
        preview, added = preview_path(out), list["latentia.DirectionFit | str"]()
        yield pipe, added
        (pipe.save_directions if out.suffix.lower() == ".directions" else pipe.save)(out)
        for fit in (each for each in added if not isinstance(each, str)):
            reporter.note(str(fit))
        reporter.note(f"Wrote {out}. The directions are {', '.join(pipe.directions)}.")
        if added:
            save_png(pipe.preview_directions(added[:_SHOWN], aligned=aligned), preview, "edited")
            reporter.note(f"Look at them in {preview}")


@app.command()
def labels(
    data: Images,
    table: Annotated[Path, Option("--labels", help="A table with a row for each image.")],
    fit: Annotated[list[str], Option(help="COLUMN or NAME=COLUMN. Repeatable.")],
    out: OutDirections,
    hold: Annotated[list[str] | None, Option(help="A column to keep fixed. Repeatable.")] = None,
    model: Model = DEFAULT_MODEL,
    aligned: Aligned = None,
    device: Device = "auto",
) -> None:
    """Fit directions to the columns of a label table (InterFaceGAN)."""
    columns = {name: column or name for name, _, column in (x.partition("=") for x in fit)}
    with _adding(model, out, device, aligned) as (pipe, added):
        added += pipe.fit_labelled_directions(
            data, table, columns, hold=hold or [], aligned=aligned
        )


@app.command()
def folders(
    low: Annotated[Path, Argument(help="Images without the attribute: a folder, zip or file.")],
    high: Annotated[Path, Argument(help="Images with it.")],
    name: Annotated[str, Option(help="What to call the direction.")],
    out: OutDirections,
    model: Model = DEFAULT_MODEL,
    aligned: Aligned = None,
    device: Device = "auto",
) -> None:
    """Fit the direction from one set of images to another, or from before to after."""
    with _adding(model, out, device, aligned) as (pipe, added):
        added.append(pipe.fit_direction(name, positive=high, negative=low, aligned=aligned))


@app.command()
def rescale(
    data: Images,
    out: OutDirections,
    model: Model = DEFAULT_MODEL,
    aligned: Aligned = None,
    device: Device = "auto",
) -> None:
    """Make each direction one standard deviation long again, after the encoder has changed."""
    with _adding(model, out, device) as (pipe, _):
        pipe.rescale_directions(data, aligned=aligned)


@app.command()
def pca(
    out: OutDirections,
    count: Annotated[int, Option(min=1, help="How many components.")] = 10,
    layers: Layers = None,
    name: Annotated[str, Option(help="Directions are called NAME0, NAME1…")] = "pc",
    model: Model = DEFAULT_MODEL,
) -> None:
    """Take the principal components of the prior; needs no images (GANSpace)."""
    with _adding(model, out) as (pipe, added):
        added += pipe.fit_components(count, layers=layers, name=name)


@app.command("import")
def import_(
    files: Annotated[list[Path], Argument(help="Directions as .npy or .pt, or GANSpace's file.")],
    out: OutDirections,
    name: Annotated[str | None, Option(help="By default the file's, or pc for GANSpace.")] = None,
    layers: Layers = None,
    count: Annotated[int, Option(min=1, help="How many of GANSpace's components.")] = 10,
    reach: Annotated[
        float | None,
        Option(
            "--range",
            min=0.1,
            max=STRONGEST,
            help="How many deviations they are useful for. By default as published, or 4.",
        ),
    ] = None,
    model: Model = DEFAULT_MODEL,
) -> None:
    """Take published directions for W or W+, and scale each to one standard deviation."""
    with _adding(model, out) as (pipe, added):
        with warnings.catch_warnings(record=True, action="always", category=UserWarning) as doubts:
            added += (
                names := pipe.import_directions(*files, name=name, layers=layers, count=count)
            )
        for doubt in doubts:
            pipe.reporter.note(str(doubt.message))
        if reach is not None:
            pipe.model.ranges |= dict.fromkeys(names, reach)
