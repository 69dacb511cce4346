"""The commands that make pictures and codes."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import latentia
from latentia.cli.options import (
    DEFAULT_MODEL,
    MODEL_HELP,
    Aligned,
    Device,
    Directions,
    Edits,
    Face,
    Fast,
    Format,
    Images,
    Model,
    OutFolder,
    OutPictures,
    Refine,
    Side,
    Tune,
)
from latentia.cli.terminal import terminal
from latentia.core.edits import parse_edits, parse_variants

app = Typer()


@app.command()
def demo(out: OutFolder = Path("demo")) -> None:
    """Edit two real portraits with the bundled model."""
    with terminal() as reporter:
        reporter.note(f"Wrote {latentia.demo(out)}")


@app.command()
def edit(
    images: Images,
    out: OutPictures,
    by: Annotated[
        list[str] | None,
        Option(
            help="NAME=STRENGTH in standard deviations, such as smile=2, or smile=0.5,1,2 for a "
            "result of each. Repeatable."
        ),
    ] = None,
    strengths: Annotated[
        Path | None,
        Option(
            metavar="TABLE",
            help="Each photo's own: a column of file names, and one for each direction.",
        ),
    ] = None,
    sheet: Annotated[
        bool, Option("--sheet", help="Also write a contact sheet, before and after.")
    ] = False,
    mask: Annotated[
        bool, Option("--mask", help="Also write where each picture changed, in white.")
    ] = False,
    model: Model = DEFAULT_MODEL,
    aligned: Annotated[
        bool | None,
        Option(
            "--aligned/--align",
            help="Give the model's own output for images that are already cropped, or edit the "
            "face in each. By default a face model edits faces, and any other the whole picture.",
        ),
    ] = None,
    face: Face = "largest",
    format: Format = None,
    refine: Refine = None,
    tune: Tune = None,
    directions: Directions = None,
    device: Device = "auto",
) -> None:
    """Edit each photo or the face in it, at the photo's own size."""
    from latentia.core.devices import keep_freed_memory

    keep_freed_memory()
    with terminal() as reporter:
        edits = parse_variants(by or [], reporter.note)
        pipe = latentia.Pipeline.load(
            model,
            directions=directions or (),
            device=device,
            refine=refine,
            tune=tune,
            progress=reporter,
        )
        reporter.wrote(
            latentia.edit_files(
                pipe,
                images,
                out,
                edits,
                strengths=strengths,
                sheet=sheet,
                mask=mask,
                face=face,
                aligned=aligned,
                format=format,
            )
        )


@app.command()
def align(
    images: Images,
    out: OutPictures,
    model: Model = DEFAULT_MODEL,
    size: Annotated[
        int | None, Option(min=8, max=4096, help="The crops' side; by default the model's input.")
    ] = None,
    aligned: Aligned = None,
    face: Face = "largest",
    format: Format = None,
) -> None:
    """Write the crops that the model sees."""
    with terminal() as reporter:
        pipe = latentia.Pipeline.load(model, device="cpu", progress=reporter)
        reporter.wrote(
            latentia.align_files(
                pipe, images, out, size=size, face=face, aligned=aligned, format=format
            )
        )


@app.command()
def encode(
    images: Images,
    out: Annotated[Path, Option(help="A .safetensors, .npz, .npy or .pt file.")],
    model: Model = DEFAULT_MODEL,
    aligned: Aligned = None,
    face: Face = "largest",
    size: Side = None,
    refine: Refine = None,
    tune: Tune = None,
    device: Device = "auto",
    fast: Fast = False,
) -> None:
    """Turn images into codes."""
    with terminal(shared=True) as reporter:
        pipe = latentia.Pipeline.load(
            model, device=device, refine=refine, tune=tune, fast=fast, progress=reporter
        )
        count = latentia.encode_files(pipe, images, out, size=size, face=face, aligned=aligned)
        reporter.note(f"Wrote {out}, which holds {count} code{'s' * (count != 1)}")


@app.command()
def decode(
    file: Annotated[Path, Argument(help="Codes from `encode`, e4e or NVIDIA's projector.")],
    out: OutPictures,
    by: Edits = None,
    model: Annotated[
        list[str] | None,
        Option(help=f"{MODEL_HELP} By default the bundled one that made the codes."),
    ] = None,
    format: Format = None,
    directions: Directions = None,
    device: Device = "auto",
    fast: Fast = False,
) -> None:
    """Turn codes into images."""
    from latentia.api.batch import bundled_maker

    with terminal() as reporter:
        pipe = latentia.Pipeline.load(
            model or bundled_maker(file),
            directions=directions or (),
            device=device,
            fast=fast,
            progress=reporter,
        )
        reporter.wrote(latentia.decode_file(pipe, file, out, parse_edits(by or []), format=format))


@app.command()
def sample(
    out: OutPictures,
    count: Annotated[int, Option(min=1, max=1_000_000, help="How many pictures.")] = 16,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="One seed, one set of pictures.")] = 0,
    truncation: Annotated[
        float, Option(min=0, max=2, help="Below 1, pictures are tidier and more alike.")
    ] = 1.0,
    label: Annotated[
        int | None, Option(min=0, help="A conditional generator's class, from 0; by default any.")
    ] = None,
    sampler: Annotated[str | None, Option(help="For a diffusion model: ddim or ddpm.")] = None,
    steps: Annotated[int | None, Option(help="That sampler's steps.")] = None,
    format: Format = None,
    model: Model = DEFAULT_MODEL,
    device: Device = "auto",
    fast: Fast = False,
) -> None:
    """Draw new images from the model's prior."""
    with terminal(shared=True) as reporter:
        pipe = latentia.Pipeline.load(model, device=device, fast=fast, progress=reporter)
        pipe.set_sampler(sampler, steps)
        reporter.wrote(
            latentia.sample_files(
                pipe, count, out, seed=seed, truncation=truncation, label=label, format=format
            )
        )


@app.command()
def interpolate(
    images: Images,
    out: OutPictures,
    steps: Annotated[int, Option(min=1, max=10_000, help="From each image to the next.")] = 8,
    format: Format = None,
    model: Model = DEFAULT_MODEL,
    aligned: Aligned = None,
    refine: Refine = None,
    tune: Tune = None,
    device: Device = "auto",
) -> None:
    """Blend each image into the next, through their codes."""
    with terminal() as reporter:
        pipe = latentia.Pipeline.load(
            model, device=device, refine=refine, tune=tune, progress=reporter
        )
        reporter.wrote(
            latentia.interpolate_files(pipe, images, out, steps, aligned=aligned, format=format)
        )


@app.command()
def sweep(
    out: Annotated[Path, Option(help="A strip ending in .png, or an animation ending in .gif.")],
    images: Annotated[
        list[Path] | None, Argument(help="One photo to edit, several to blend, or none.")
    ] = None,
    by: Edits = None,
    frames: Annotated[int, Option(min=2, max=100, help="From end to end.")] = 9,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="Without a photo, the sample's.")] = 0,
    model: Model = DEFAULT_MODEL,
    aligned: Aligned = None,
    face: Face = "largest",
    refine: Refine = None,
    tune: Tune = None,
    directions: Directions = None,
    device: Device = "auto",
) -> None:
    """Show an edit from its opposite to itself, or a blend of photos, in one file."""
    with terminal() as reporter:
        pipe = latentia.Pipeline.load(
            model,
            directions=directions or (),
            device=device,
            refine=refine,
            tune=tune,
            progress=reporter,
        )
        edits = parse_edits(by or [])
        latentia.sweep_file(
            pipe, images or [], out, edits, frames, seed=seed, face=face, aligned=aligned
        )
        reporter.wrote([out])
