"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from latentia.core import defaults

DEFAULT_MODEL = [defaults.DEFAULT_MODEL]
MODEL_HELP = (
    "A name from `latentia models`, a file, a run folder, a Hugging Face name, or "
    "FILE.py:FUNCTION. Repeat it to add a .prior file, or for published files that belong "
    "together."
)

Images = Annotated[list[Path], Argument(help="Image files, folders, zips or tars.")]
Model = Annotated[list[str], Option(help=MODEL_HELP)]
Directions = Annotated[
    list[Path] | None, Option(help="A .directions file, to add to the model's own. Repeatable.")
]
OutFolder = Annotated[Path, Option("--out", help="The folder for the pictures.")]
OutPictures = Annotated[
    Path, Option("--out", help="The folder for the pictures, or one's .png, .jpg or .webp file.")
]
Format = Annotated[
    str | None, Option(help="That of a folder's pictures: png (default), jpg or webp.")
]
OutDirections = Annotated[
    Path, Option("--out", help="A small .directions file, or a .safetensors copy of the model.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON, and nothing else.")]
Device = Annotated[str, Option(help="auto, cpu, cuda, mps…")]
Face = Annotated[str, Option(help="largest, all, or a number from 1 at the left.")]
Fast = Annotated[
    bool, Option("--fast", help="Use bfloat16, and compile where it pays: for many images.")
]
Edits = Annotated[
    list[str] | None,
    Option("--by", help="NAME=STRENGTH in standard deviations, such as smile=2. Repeatable."),
]
Side = Annotated[
    int | None,
    Option(min=8, max=4096, help="For a first stage: take central squares of this side."),
]
Refine = Annotated[
    int | None,
    Option(
        min=0,
        max=1000,
        metavar="STEPS",
        help="Optimise each code further; try 5. A generator without an encoder takes 10.",
    ),
]
Tune = Annotated[
    int | None,
    Option(min=0, max=10_000, metavar="STEPS", help="Fit a StyleGAN2 to each picture; try 100."),
]
Aligned = Annotated[
    bool | None,
    Option(
        "--aligned/--align",
        help="Take the images as already cropped, or align the face in each. By default a face "
        "model aligns, and any other takes the central part.",
    ),
]
