"""`latentia train`."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from latentia.cli.options import DEFAULT_MODEL, MODEL_HELP, Images
from latentia.cli.terminal import terminal

app = Typer(help="Train a model on your images. The same command resumes.", no_args_is_help=True)

Run = Annotated[Path, Option("--out", help="The run's folder; gets model.safetensors.")]
Config = Annotated[Path | None, Option(help="A TOML file that changes the preset.")]
Size = Annotated[int | None, Option(help="The image side: 8, 16, … 1024.")]
Steps = Annotated[int | None, Option(help="Train up to this step.")]
BatchSize = Annotated[int | None, Option(help="Images per step.")]
Seed = Annotated[int | None, Option(help="Fixes the start, the data order and all noise.")]
SaveEvery = Annotated[int | None, Option(help="Steps between checkpoints.")]
Device = Annotated[str | None, Option(help="auto, cpu, cuda…")]
Compile = Annotated[bool | None, Option(help="Faster steps after a slow start; needs a compiler.")]


@app.command()
def stylegan2(
    data: Images,
    out: Run,
    preset: Annotated[str | None, Option(help="quick (default), small, ada or paper.")] = None,
    config: Config = None,
    size: Size = None,
    steps: Steps = None,
    batch_size: BatchSize = None,
    seed: Seed = None,
    save_every: SaveEvery = None,
    device: Device = None,
    compile: Compile = None,
    faces: Annotated[bool, Option("--faces", help="The images are FFHQ-aligned faces.")] = False,
) -> None:
    """Train a StyleGAN2 generator."""
    from latentia.config.resolve import generator_run, read_settings
    from latentia.images.sources import find_images
    from latentia.workflows.train import train

    flags = dict(preset=preset, size=size, steps=steps, batch_size=batch_size, seed=seed)
    more = dict(save_every=save_every, device=device, compile=compile)
    card = {"faces": True} if faces else None
    with terminal() as reporter:
        run = generator_run(read_settings(config, {**flags, **more, "card": card}))
        train(find_images(data, reporter.fail), out, run, reporter)


@app.command()
def encoder(
    data: Images,
    out: Run,
    model: Annotated[
        list[str], Option("--model", "--generator", help=f"Whose generator to invert. {MODEL_HELP}")
    ] = DEFAULT_MODEL,
    preset: Annotated[str | None, Option(help="quick (default), quick-e4e, fse or e4e.")] = None,
    config: Config = None,
    size: Size = None,
    steps: Steps = None,
    batch_size: BatchSize = None,
    seed: Seed = None,
    save_every: SaveEvery = None,
    device: Device = None,
    compile: Compile = None,
) -> None:
    """Train an encoder for a generator, which stays as it is."""
    from latentia.config.resolve import encoder_run, read_settings
    from latentia.files import protect_inputs
    from latentia.images.sources import find_images
    from latentia.training.folder import MODEL_FILE
    from latentia.workflows.models import model_files, open_model
    from latentia.workflows.train import train

    flags = dict(preset=preset, size=size, steps=steps, batch_size=batch_size, seed=seed)
    more = dict(save_every=save_every, device=device, compile=compile)
    with terminal() as reporter:
        protect_inputs([out / MODEL_FILE], model_files(model))
        base = open_model(model, "cpu")
        run = encoder_run(read_settings(config, {**flags, **more}), base.config)
        train(find_images(data, reporter.fail), out, run, reporter, base)
