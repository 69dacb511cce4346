"""`latentia directions`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from latentia.cli.options import DEFAULT_MODEL, Aligned, Device, Images, Model, OutModel
from latentia.cli.terminal import terminal

app = Typer(
    help="Fit or import directions, and save a copy of the model that has them.",
    no_args_is_help=True,
)

Layers = Annotated[str | None, Option(help="Move only the rows FIRST-LAST.")]


@app.command()
def labels(
    data: Images,
    table: Annotated[Path, Option("--labels", help="A table with a row for each image.")],
    fit: Annotated[list[str], Option(help="COLUMN or NAME=COLUMN. Repeatable.")],
    out: OutModel,
    hold: Annotated[list[str] | None, Option(help="A column to keep fixed. Repeatable.")] = None,
    model: Model = DEFAULT_MODEL,
    aligned: Aligned = None,
    device: Device = "auto",
) -> None:
    """Fit directions to the columns of a label table (InterFaceGAN)."""
    from latentia.workflows.directions import adding_directions, from_labels
    from latentia.workflows.models import open_codec

    with terminal() as reporter:
        codec = open_codec(model, device)
        with adding_directions(codec, model, out, reporter) as added:
            added |= from_labels(data, table, fit, hold or [], codec, reporter, aligned)


@app.command()
def folders(
    low: Annotated[Path, Argument(help="Images without the attribute: a folder or zip.")],
    high: Annotated[Path, Argument(help="Images with it.")],
    name: Annotated[str, Option(help="What to call the direction.")],
    out: OutModel,
    model: Model = DEFAULT_MODEL,
    aligned: Aligned = None,
    device: Device = "auto",
) -> None:
    """Fit the direction from one set of images to another (InterFaceGAN)."""
    from latentia.workflows.directions import adding_directions, from_folders
    from latentia.workflows.models import open_codec

    with terminal() as reporter:
        codec = open_codec(model, device)
        with adding_directions(codec, model, out, reporter) as added:
            added |= from_folders(low, high, name, codec, reporter, aligned)


@app.command()
def rescale(
    data: Images,
    out: OutModel,
    model: Model = DEFAULT_MODEL,
    aligned: Aligned = None,
    device: Device = "auto",
) -> None:
    """Make each direction one standard deviation long again, after the encoder has changed."""
    from latentia.workflows.directions import adding_directions, rescaled
    from latentia.workflows.models import open_codec

    with terminal() as reporter:
        codec = open_codec(model, device)
        with adding_directions(codec, model, out, reporter) as added:
            added |= rescaled(data, codec, reporter, aligned)


@app.command()
def pca(
    out: OutModel,
    count: Annotated[int, Option(min=1, help="How many components.")] = 10,
    layers: Layers = None,
    name: Annotated[str, Option(help="Directions are called NAME0, NAME1…")] = "pc",
    model: Model = DEFAULT_MODEL,
) -> None:
    """Take the principal components of the prior; needs no images (GANSpace)."""
    from latentia.workflows.directions import adding_directions, from_pca
    from latentia.workflows.models import open_model

    with terminal() as reporter:
        decoder = open_model(model, "cpu")
        with adding_directions(decoder, model, out, reporter) as added:
            added |= from_pca(decoder, count, layers, name)


@app.command("import")
def import_(
    files: Annotated[list[Path], Argument(help="Directions as .npy or .pt, or GANSpace's file.")],
    out: OutModel,
    name: Annotated[str | None, Option(help="By default the file's, or pc for GANSpace.")] = None,
    layers: Layers = None,
    count: Annotated[int, Option(min=1, help="How many of GANSpace's components.")] = 10,
    model: Model = DEFAULT_MODEL,
) -> None:
    """Take published directions for W or W+, and scale each to one standard deviation."""
    from latentia.workflows.directions import adding_directions, from_files
    from latentia.workflows.models import open_model

    with terminal() as reporter:
        decoder = open_model(model, "cpu")
        with adding_directions(decoder, model, out, reporter) as added:
            added |= from_files(files, decoder, name, layers, count)
