"""Helpers that several test modules share."""

import numpy as np
import torch
from PIL import Image
from typer.testing import CliRunner

from latentia.cli import app
from latentia.families.build import new_model
from latentia.families.encoders.config import InverterConfig
from latentia.families.ldm.config import KlConfig
from latentia.families.registry import families, family
from latentia.io.images.read import read_photo
from latentia.io.images.sources import Source

ENCODERS = sorted(each.name for each in families() if each.encoder)
TINY_GENERATOR = {"widths": (16, 16, 8), "latent_size": 12, "mapping_layers": 2}
TINY_ENCODER = {
    "input_size": 32,
    "stem_width": 4,
    "widths": (4, 8, 8, 8),
    "depths": (1, 1, 1, 1),
    "feature_layer": 1,
    "feature_stage": 1,
}
TINY_STAGE = {"widths": (8, 8), "blocks": 1, "groups": 2}
TINY_QUANTISED = {
    "width": 8,
    "residual_width": 4,
    "blocks": 1,
    "code_size": 3,
    "codes": 16,
    "prior_width": 8,
    "prior_blocks": 1,
}


def tiny_model(seed=0, **encoder):
    """A 16 px inverter whose every weight is random, with one direction."""
    torch.manual_seed(seed)
    config = InverterConfig(
        generator=TINY_GENERATOR, encoder={"kind": "fse"} | TINY_ENCODER | encoder
    )
    model = new_model(config).requires_grad_(False).eval()
    for parameter in model.parameters():
        parameter += 0.1 * torch.randn_like(parameter)
    model.directions["wobble"] = 0.3 * torch.randn(model.latent_shape)
    return model


def tiny_autoencoder(kind, grey=False):
    """The same for an autoencoder."""
    torch.manual_seed(0)
    shape = TINY_QUANTISED if kind == "vqvae2" else {"widths": (4, 8), "latent_size": 6}
    config = family(kind).config(autoencoder={"kind": kind, "size": 16, **shape}, grey=grey)
    model = new_model(config).requires_grad_(False).eval()
    for name, tensor in model.state_dict().items():
        if tensor.is_floating_point():
            tensor += 0.2 * (torch.rand_like if "shares" in name else torch.randn_like)(tensor)
    model.directions["wobble"] = 2 * torch.randn(model.latent_shape)
    return model


def tiny_first_stage():
    """The same for latent diffusion's first stage, with a diffusion prior."""
    torch.manual_seed(0)
    config = KlConfig(first_stage=TINY_STAGE, size=16, denoiser=TINY_STAGE | {"timesteps": 20})
    model = new_model(config).requires_grad_(False).eval()
    model.diffusion.shift += torch.randn(4, 1, 1)
    model.diffusion.scale *= 3
    model.directions["wobble"] = torch.randn(model.latent_shape)
    return model


def picture(seed=0, size=(48, 32)):
    """A smooth colour picture."""
    coarse = np.random.default_rng(seed).integers(0, 256, (3, 4, 3), np.uint8)
    return Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC)


def fill(folder, count, size=(16, 16)):
    folder.mkdir(parents=True, exist_ok=True)
    for index in range(count):
        picture(index, size).save(folder / f"{index:03}.jpg")
    return folder


def pixels(image):
    """A picture, or the path of one, as signed integers."""
    if not isinstance(image, Image.Image):
        image = read_photo(Source(image.name, image)).image
    return np.asarray(image).astype(int)


def run(*arguments, fails=False):
    """Run the command line, and require the outcome. Nothing may end in a traceback."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert (result.exit_code != 0) == fails, result.output
    return result


def study_settings(file):
    """Those of a file in studies/."""
    return ("faces", "flowers") if file.stem == "defaults" else ("small", "paper")
