"""`latentia evaluate`, `latentia study` and `latentia compare`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer, echo

import latentia
from latentia.api.progress import printable
from latentia.cli.options import (
    DEFAULT_MODEL,
    MODEL_HELP,
    Aligned,
    AsJson,
    Directions,
    Images,
    Tune,
)
from latentia.cli.terminal import terminal

app = Typer()


def _listed(text: str | None) -> list[str] | None:
    return None if text is None else [item.strip().lower() for item in text.split(",")]


@app.command()
def evaluate(
    images: Images,
    model: Annotated[
        list[str] | None, Option(help=f"{MODEL_HELP} [default: {DEFAULT_MODEL[0]}]")
    ] = None,
    directions: Directions = None,
    against: Annotated[
        list[Path] | None, Option(help="Real images to compare IMAGES with, in place of a model.")
    ] = None,
    train: Annotated[
        list[Path] | None, Option(help="The training images, to look for copies. Repeatable.")
    ] = None,
    metrics: Annotated[str | None, Option(help="Only these, such as mse,ssim,frechet.")] = None,
    parts: Annotated[
        str | None, Option(help="Some of reconstruction,round_trip,editing,generation,latent.")
    ] = None,
    by: Annotated[
        list[str] | None, Option(help="NAME=STRENGTH for a round trip and curve. Repeatable.")
    ] = None,
    strengths: Annotated[str | None, Option(help="For the curves, such as -2,0,2.")] = None,
    mask: Annotated[
        str | None, Option(help="Also score with a part hidden, such as top=0.3 or centre=0.4.")
    ] = None,
    aligned: Aligned = None,
    refine: Annotated[int | None, Option(help="Optimise each code for so many steps.")] = None,
    tune: Tune = None,
    samples: Annotated[int | None, Option(help="How many; by default one per image.")] = None,
    seed: Annotated[int | None, Option(help="Of the samples.")] = None,
    prior: Annotated[str | None, Option(help="Sample from this prior, fitted to --train.")] = None,
    limit: Annotated[int | None, Option(help="Score only so many images.")] = None,
    size: Annotated[int | None, Option(help="Score at this side, not the model's input.")] = None,
    statistics: Annotated[
        Path | None, Option(help="Keep the real images' statistics in this file.")
    ] = None,
    exact: Annotated[
        bool, Option("--exact", help="Score in float32 on a CPU that has bfloat16. It is slower.")
    ] = False,
    dino_size: Annotated[int | None, Option(help="The side that DINOv2 reads.")] = None,
    lpips_file: Annotated[str | None, Option(help="A copy of timm/vgg16.tv_in1k.")] = None,
    dino_folder: Annotated[str | None, Option(help="A copy of facebook/dinov2-small.")] = None,
    inception: Annotated[
        str | None, Option(help="FID's weights: tensorflow (the standard) or torchvision.")
    ] = None,
    inception_file: Annotated[str | None, Option(help="A copy of FID's weights.")] = None,
    arcface_file: Annotated[str | None, Option(help="model_ir_se50.pth, for identity.")] = None,
    config: Annotated[Path | None, Option(help="A TOML file of these settings.")] = None,
    out: Annotated[
        Path | None, Option(help="A folder for the scores, curves and pictures.")
    ] = None,
    device: Annotated[str | None, Option(help="auto, cpu, cuda, mps…")] = None,
    as_json: AsJson = False,
) -> None:
    """Score reconstructions, round trips, edits and samples."""
    from latentia.core.devices import keep_freed_memory
    from latentia.core.processes import leads

    keep_freed_memory()
    hidden = dict(zip(("place", "share"), mask.split("=", 1), strict=False)) if mask else None
    given: dict[str, Any] = dict(against=against or None, train=train, edits=by, mask=hidden)
    given |= dict(metrics=_listed(metrics), parts=_listed(parts), strengths=_listed(strengths))
    given |= dict(aligned=aligned, samples=samples, seed=seed, prior=prior)
    given |= dict(refine=refine, tune=tune, exact=exact or None)
    given |= dict(limit=limit, size=size, statistics=statistics, config=config, device=device)
    given |= dict(dino_size=dino_size, dino_folder=dino_folder, lpips_file=lpips_file)
    given |= dict(inception=inception, inception_file=inception_file, arcface_file=arcface_file)
    given |= dict(directions=directions or ())
    with terminal(shared=True) as reporter:
        result = latentia.evaluate(model or None, images, out=out, progress=reporter, **given)
        if leads():
            shown = "\n".join(map(printable, result.lines()))
            echo(json.dumps(result.as_dict(), indent=2) if as_json else shown)


@app.command()
def study(
    file: Annotated[Path, Argument(help="The study's TOML file.")],
    out: Annotated[Path, Option(help="The folder for its runs and results.")],
    setting: Annotated[
        str | None, Option(help="One of the file's [settings]; by default the first.")
    ] = None,
    data: Annotated[
        Path | None, Option(help="Where the file's paths start; by default its own folder.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Train and score variants over seeds. The same command resumes."""
    with terminal() as reporter:
        summary = latentia.study(file, out, setting=setting, data=data, progress=reporter)
        echo(json.dumps(summary.as_dict(), indent=2) if as_json else summary.markdown())


@app.command()
def compare(
    runs: Annotated[
        list[Path],
        Argument(
            help="`evaluate`'s JSON files or their folders, named as plain-seed0 and ours-seed0; "
            "or one table with the columns variant, seed and any scores."
        ),
    ],
    baseline: Annotated[str | None, Option(help="By default the first variant.")] = None,
    report: Annotated[
        list[str] | None, Option(help="A score to show, such as reconstruction.mse. Repeatable.")
    ] = None,
    lower: Annotated[
        list[str] | None, Option(help="A score of your own that is better if lower. Repeatable.")
    ] = None,
    higher: Annotated[list[str] | None, Option(help="The same, if higher.")] = None,
    title: Annotated[str, Option(help="The heading of the Markdown.")] = "",
    out: Annotated[
        list[Path] | None, Option(help="Also write a .md, .csv or .tex file. Repeatable.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Compare any variants' scores over seeds, with paired intervals."""
    better: dict[str, Any] = dict.fromkeys(lower or (), "lower")
    better |= dict.fromkeys(higher or (), "higher")
    with terminal() as reporter:
        found = latentia.compare(
            runs, baseline=baseline, report=report or (), better=better, title=title, out=out or ()
        )
        echo(json.dumps(found.as_dict(), indent=2) if as_json else found.markdown())
        for path in out or ():
            reporter.wrote([path])
