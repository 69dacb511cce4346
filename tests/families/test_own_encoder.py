"""An encoder that Latentia has never heard of, defined here and nowhere else."""

import subprocess
import sys

import pytest
import torch
from support import fill, picture, pixels, tiny_model
from torch import nn

import latentia
from latentia.families import registry
from latentia.families.encoders import EncoderConfig, Inverter, register_encoder


class LinearConfig(EncoderConfig):
    pooled_side: int = 4


class Linear(Inverter):
    def __init__(self, config):
        super().__init__(config)
        rows, width = self.latent_shape
        head = nn.Linear(3 * self.shape.pooled_side**2, rows * width)
        pool = nn.AdaptiveAvgPool2d(self.shape.pooled_side)
        self.encoder = nn.Sequential(pool, nn.Flatten(), head, nn.Unflatten(1, (rows, width)))

    def encode_square(self, images):
        return latentia.Code(self.start + self.encoder(images))


@pytest.fixture
def registered(monkeypatch):
    monkeypatch.setattr(registry, "_FAMILIES", {x.name: x for x in registry.families()})
    register_encoder("linear", LinearConfig, Linear)


def test_it_trains_saves_loads_edits_and_is_scored(registered, tmp_path):
    data = fill(tmp_path / "data", 8)

    def trained(steps):
        settings = {"encoder": {"pooled_side": 2}, "losses": {"perceptual": 0}, "batch_size": 8}
        settings |= {"preset": "quick-linear", "learning_rate": 0.05, "steps": steps}
        return latentia.train("encoder", data, tmp_path / "run", model=tiny_model(), **settings)

    def error(model):
        scores = latentia.evaluate(model, data, metrics=["mse"], parts=["reconstruction"])
        return scores.reconstruction.mse.mean

    first, model = error(trained(1)), trained(40)
    assert error(model) < 0.9 * first

    latentia.save_model(model, file := str(tmp_path / "linear.safetensors"))
    pipe = latentia.Pipeline.load(file)
    assert type(pipe.model) is Linear and pipe.model.shape.pooled_side == 2
    assert pipe.info().encoder == "linear"
    images = torch.rand(2, 3, 16, 16)
    assert pipe.model.encode(images).latent.equal(model.encode(images).latent)
    plain, moved = (pixels(pipe.edit(picture(), {"wobble": x})) for x in (0, 3))
    assert plain.shape == (32, 48, 3) and (plain != moved).any()

    # A program that has not registered it says what is missing.
    result = subprocess.run([sys.executable, "-m", "latentia", "info", file], capture_output=True)
    assert result.returncode == 1 and b"import the module that registers it" in result.stderr
