"""`latentia train`."""

from inspect import Parameter, Signature
from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

import latentia
from latentia.cli.options import MODEL_HELP, Aligned, Images
from latentia.cli.terminal import terminal

app = Typer(help="Train a model on your images. The same command resumes.", no_args_is_help=True)


def _option(kind: Any, help: str, *names: str, **more: Any) -> Any:
    return Annotated[kind | None, Option(*names, help=help, **more)]


_EVERY = {
    "data": Images,
    "out": Annotated[Path, Option("--out", help="The run's folder; gets model.safetensors.")],
    "aligned": Aligned,
    "device": _option(str, "auto, cpu, cuda, mps…"),
}
_RUN = {
    "config": _option(Path, "A TOML file that changes the preset."),
    "size": _option(str, "The image side, from 8 to 1024.", metavar="INTEGER"),
    "steps": _option(int, "Train up to this step."),
    "batch_size": _option(int, "Images per step."),
    "seed": _option(int, "Fixes the start, the data order and all noise."),
    "save_every": _option(int, "Steps between checkpoints."),
    "compile": _option(bool, "Faster steps after a slow start; needs a compiler."),
}
_REGULARISER = {
    "regulariser": _option(str, "Such as gaussian (ours), greg or none. A wrong name lists all."),
    "regulariser_weight": _option(float, "The regulariser's weight."),
}
_FACES = {"faces": _option(bool, "The images show faces; align them as FFHQ's.", "--faces")}
_EDITS = {"manipulation": _option(str, "Learn to invert edits too: ours, paper or none (default).")}
# Flag → the setting that it stands for, where they differ.
_SETTINGS = {
    "regulariser": "regulariser.kind",
    "regulariser_weight": "regulariser.weight",
    "manipulation": "manipulation.kind",
    "perceptual": "losses.perceptual",
    "kl_weight": "losses.kl",
    "prior": "prior.kind",
}


def _command(kind: str, summary: str, options: dict[str, Any], within: str = "") -> None:
    """Add `train KIND`. Its regulariser's settings may lie `within` a table."""

    def command(**flags: Any) -> None:
        settings: dict[str, Any] = {}
        for name, value in flags.items():
            *tables, key = (within + _SETTINGS[name] if name in _SETTINGS else name).split(".")
            place = settings
            for table in tables:
                place = place.setdefault(table, {})
            place[key] = value
        with terminal(shared=kind != "painter") as reporter:
            latentia.train(kind, progress=reporter, **settings)

    command.__annotations__ = options = _EVERY | options
    defaults = dict.fromkeys(options) | dict.fromkeys(("data", "out"), Parameter.empty)
    parameters = [Parameter(x, Parameter.KEYWORD_ONLY, default=defaults[x]) for x in options]
    command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    app.command(kind, help=summary)(command)


_AUTOENCODER = (_RUN | _REGULARISER | _FACES | _EDITS) | {
    "preset": _option(str, "sharp (default for ae), quick (for the others) or paper."),
    "perceptual": _option(float, "The weight of a perceptual term, such as 0.2."),
    "prior": _option(str, "flow, kmeans, mixture, gaussian or standard."),
}
_STYLEGAN2 = (_RUN | _REGULARISER | _FACES) | {
    "model": _option(list[str], "A generator to start from. A larger --size adds layers."),
    "preset": _option(str, "quick (default), small, ada or paper."),
}
_ENCODER = (_RUN | _REGULARISER | _EDITS) | {
    "model": _option(list[str], f"The generator. {MODEL_HELP}", "--model", "--generator"),
    "preset": _option(
        str,
        "quick (default, a small FSE), paper, or a family such as psp, e4e or hfgi. A family has "
        "its published size, and quick-FAMILY is small. A wrong name lists them all.",
    ),
    "fine_tune": _option(bool, "Start from the model's own encoder."),
}
_KL = (_RUN | _REGULARISER | _FACES) | {
    "model": _option(list[str], "An AutoencoderKL to fine-tune."),
    "preset": _option(str, "quick (default), paper, or tune (with --model)."),
    "kl_weight": _option(float, "With 0, a regulariser replaces the KL term."),
}
_DIFFUSION = _RUN | {
    "model": _option(list[str], "A run of `train kl`, or an AutoencoderKL."),
    "preset": _option(str, "quick (default) or paper."),
}
_PAINTER = {"model": _option(list[str], f"Whose edits to paint. {MODEL_HELP}")}

_command("ae", "Train an autoencoder, and fit a prior to its codes.", _AUTOENCODER)
_command("vae", "Train a variational autoencoder.", _AUTOENCODER)
_HIDDEN = {"prior": _option(str, "It learns its own.", hidden=True)}
_command("vqvae2", "Train a VQ-VAE-2 and its priors.", _AUTOENCODER | _HIDDEN)
_command("stylegan2", "Train a StyleGAN2 generator.", _STYLEGAN2, within="method.")
_command("encoder", "Train an encoder for a generator, which stays as it is.", _ENCODER)
_command("kl", "Train or fine-tune the first stage of latent diffusion.", _KL)
_command("diffusion", "Train a diffusion prior for a frozen first stage.", _DIFFUSION)
_command("painter", "Fit a painter to sharp faces, so that edits of photos are sharp.", _PAINTER)
