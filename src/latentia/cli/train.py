"""`latentia train`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

import latentia
from latentia.cli.options import DEFAULT_MODEL, MODEL_HELP, Aligned, Images
from latentia.cli.terminal import terminal

app = Typer(help="Train a model on your images. The same command resumes.", no_args_is_help=True)

Run = Annotated[Path, Option("--out", help="The run's folder; gets model.safetensors.")]
Config = Annotated[Path | None, Option(help="A TOML file that changes the preset.")]
Size = Annotated[str | None, Option(metavar="INTEGER", help="The image side, from 8 to 1024.")]
Steps = Annotated[int | None, Option(help="Train up to this step.")]
BatchSize = Annotated[int | None, Option(help="Images per step.")]
Seed = Annotated[int | None, Option(help="Fixes the start, the data order and all noise.")]
SaveEvery = Annotated[int | None, Option(help="Steps between checkpoints.")]
Device = Annotated[str | None, Option(help="auto, cpu, cuda…")]
Compile = Annotated[bool | None, Option(help="Faster steps after a slow start; needs a compiler.")]
Faces = Annotated[bool, Option("--faces", help="The images show faces; align them as FFHQ's.")]
Regulariser = Annotated[
    str | None, Option(help="none, gaussian (ours), greg, skewness, kurtosis, mmd or sigreg.")
]
Manipulation = Annotated[
    str | None, Option(help="Also learn to invert edits: ours, paper, or none (default).")
]
Weight = Annotated[float | None, Option(help="The regulariser's weight.")]


def _train(
    kind: str, options: dict[str, Any], model: list[str] | None = None, **flags: Any
) -> None:
    """Run a command, given its `options` by name and the `flags` that are its own."""
    usual = (
        "preset",
        "steps",
        "batch_size",
        "seed",
        "save_every",
        "device",
        "compile",
        "config",
        "aligned",
    )
    size = options["size"]
    flags |= {name: options[name] for name in usual}
    flags["size"] = int(size) if size and size.isdecimal() else size
    with terminal(shared=True) as reporter:
        faces = options.get("faces", False)
        latentia.train(
            kind,
            options["data"],
            options["out"],
            model=model,
            faces=faces,
            progress=reporter,
            **flags,
        )


def _autoencoder(kind: str, summary: str) -> None:
    @app.command(kind, help=summary)
    def command(
        data: Images,
        out: Run,
        preset: Annotated[str | None, Option(help="quick (default) or paper.")] = None,
        config: Config = None,
        size: Size = None,
        steps: Steps = None,
        batch_size: BatchSize = None,
        seed: Seed = None,
        save_every: SaveEvery = None,
        regulariser: Regulariser = None,
        regulariser_weight: Weight = None,
        manipulation: Manipulation = None,
        perceptual: Annotated[
            float | None, Option(help="The weight of a perceptual term, such as 0.2.")
        ] = None,
        prior: Annotated[
            str | None,
            Option(
                help="kmeans (default), mixture, gaussian or standard.", hidden=kind == "vqvae2"
            ),
        ] = None,
        device: Device = None,
        compile: Compile = None,
        aligned: Aligned = None,
        faces: Faces = False,
    ) -> None:
        _train(
            kind,
            locals(),
            regulariser={"kind": regulariser, "weight": regulariser_weight},
            manipulation={"kind": manipulation},
            losses={"perceptual": perceptual},
            prior={"kind": prior},
        )


_autoencoder("ae", "Train an autoencoder, and fit a prior to its codes.")
_autoencoder("vae", "Train a variational autoencoder.")
_autoencoder("vqvae2", "Train a VQ-VAE-2 and its priors.")


@app.command()
def stylegan2(
    data: Images,
    out: Run,
    model: Annotated[
        list[str] | None, Option(help="A generator to start from. A larger --size adds layers.")
    ] = None,
    preset: Annotated[str | None, Option(help="quick (default), small, ada or paper.")] = None,
    config: Config = None,
    size: Size = None,
    steps: Steps = None,
    batch_size: BatchSize = None,
    seed: Seed = None,
    save_every: SaveEvery = None,
    device: Device = None,
    compile: Compile = None,
    aligned: Aligned = None,
    faces: Faces = False,
    regulariser: Regulariser = None,
    regulariser_weight: Weight = None,
) -> None:
    """Train a StyleGAN2 generator."""
    term = {"kind": regulariser, "weight": regulariser_weight}
    _train("stylegan2", locals(), model, method={"regulariser": term})


@app.command()
def encoder(
    data: Images,
    out: Run,
    model: Annotated[
        list[str], Option("--model", "--generator", help=f"Whose generator to invert. {MODEL_HELP}")
    ] = DEFAULT_MODEL,
    preset: Annotated[
        str | None,
        Option(
            help="quick (default, a small FSE), paper, or a family: psp, e4e, restyle-psp, "
            "restyle-e4e, e2style, hfgi, fse, hyperinverter or styleres. A family has its "
            "published size, and quick-FAMILY is small."
        ),
    ] = None,
    config: Config = None,
    size: Size = None,
    steps: Steps = None,
    batch_size: BatchSize = None,
    seed: Seed = None,
    save_every: SaveEvery = None,
    device: Device = None,
    compile: Compile = None,
    aligned: Aligned = None,
    regulariser: Regulariser = None,
    regulariser_weight: Weight = None,
    manipulation: Manipulation = None,
    fine_tune: Annotated[bool | None, Option(help="Start from the model's own encoder.")] = None,
) -> None:
    """Train an encoder for a generator, which stays as it is."""
    term = {"kind": regulariser, "weight": regulariser_weight}
    edits = {"kind": manipulation}
    _train("encoder", locals(), model, regulariser=term, manipulation=edits, fine_tune=fine_tune)


@app.command()
def kl(
    data: Images,
    out: Run,
    model: Annotated[list[str] | None, Option(help="An AutoencoderKL to fine-tune.")] = None,
    preset: Annotated[
        str | None, Option(help="quick (default), paper, or tune (with --model).")
    ] = None,
    config: Config = None,
    size: Size = None,
    steps: Steps = None,
    batch_size: BatchSize = None,
    seed: Seed = None,
    save_every: SaveEvery = None,
    device: Device = None,
    compile: Compile = None,
    aligned: Aligned = None,
    faces: Faces = False,
    regulariser: Regulariser = None,
    regulariser_weight: Weight = None,
    kl_weight: Annotated[
        float | None, Option(help="With 0, a regulariser replaces the KL term.")
    ] = None,
) -> None:
    """Train or fine-tune the first stage of latent diffusion."""
    term = {"kind": regulariser, "weight": regulariser_weight}
    _train("kl", locals(), model, regulariser=term, losses={"kl": kl_weight})


@app.command()
def diffusion(
    data: Images,
    out: Run,
    model: Annotated[list[str], Option(help="A run of `train kl`, or an AutoencoderKL.")],
    preset: Annotated[str | None, Option(help="quick (default) or paper.")] = None,
    config: Config = None,
    size: Size = None,
    steps: Steps = None,
    batch_size: BatchSize = None,
    seed: Seed = None,
    save_every: SaveEvery = None,
    device: Device = None,
    compile: Compile = None,
    aligned: Aligned = None,
) -> None:
    """Train a diffusion prior for a first stage, which stays as it is."""
    _train("diffusion", locals(), model)


@app.command()
def painter(
    data: Images,
    out: Run,
    model: Annotated[list[str], Option(help=f"Whose edits to paint. {MODEL_HELP}")] = DEFAULT_MODEL,
    device: Device = None,
    aligned: Aligned = None,
) -> None:
    """Fit a painter to sharp faces, so that a face model's edits of photos are sharp."""
    with terminal() as reporter:
        latentia.train(
            "painter",
            data,
            out,
            model=model,
            aligned=aligned,
            progress=reporter,
            device=device or "auto",
        )
