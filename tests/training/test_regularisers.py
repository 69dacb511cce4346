"""A regulariser from outside the package."""

import csv
from unittest.mock import patch

import pytest
import torch
from support import fill

import latentia
from latentia.training.registry import REGULARISERS, register_regulariser


@pytest.fixture
def train(tmp_path):
    data = fill(tmp_path / "data", 4)
    settings = {"size": 8, "batch_size": 4, "autoencoder": {"widths": [4], "latent_size": 2}}
    with patch.dict(REGULARISERS):
        yield lambda steps, **term: latentia.train(
            "ae",
            data,
            tmp_path / "run",
            steps=steps,
            regulariser=term,
            learning_rate=0.05,
            **settings,
        )


def test_a_registered_function_shapes_the_codes(tmp_path, train):
    @register_regulariser("mine", weight=10)
    def mine(latent):
        return (latent - torch.tensor([0.5, -0.5])).square().mean()

    model = train(60, kind="mine")
    latent = latentia.Pipeline.load(model).encode(tmp_path / "data").latent
    assert latent.mean(0).tolist() == pytest.approx([0.5, -0.5], abs=0.2)


def test_it_has_its_usual_weight_and_replaces_no_other_term(tmp_path, train):
    register_regulariser("pixel", weight=0.5)(lambda latent: 0 * latent.sum() + 3)
    train(1, kind="pixel")
    (row,) = csv.DictReader((tmp_path / "run" / "curves.csv").read_text().splitlines())
    assert float(row["autoencoder/regulariser/pixel"]) == 1.5 and "autoencoder/pixel" in row


def test_what_cannot_work_is_refused(train):
    register_regulariser("greedy", fewest_codes=5)(torch.std)
    with pytest.raises(latentia.LatentiaError, match="5 or more codes at once, and would see 4"):
        train(1, kind="greedy")
    with pytest.raises(latentia.LatentiaError, match="'greg'.*'greedy'.*not 'gredy'"):
        train(1, kind="gredy")
    for name in ("greg", "none", torch.std):
        with pytest.raises(ValueError, match="a new name"):
            register_regulariser(name)
