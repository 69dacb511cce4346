"""Files as the first release stored them. Every later release must open them: never remake them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from support import run

import latentia
from latentia.core.reporter import Reporter
from latentia.io.images.dataset import ImageSet
from latentia.io.images.sources import find_images
from latentia.io.store.codes_file import read_codes
from latentia.studies.preference.poll import Poll

STORED = Path(__file__).parent / "format1"
EXPECTED = dict(np.load(STORED / "expected.npz"))


def close(made, name):
    return np.abs(made.numpy() - EXPECTED[name]).max() <= 1e-3 * np.abs(EXPECTED[name]).max()


@pytest.mark.parametrize("kind", ["fse", "vae", "vqvae2", "diffusion"])
def test_a_model_edits_and_samples_as_it_did(kind):
    model = latentia.load(STORED / f"{kind}.safetensors")
    code = model.encode(ImageSet(find_images([STORED / "images"]), 16, pytest.fail).batch([0]))
    assert close(model.decode(code.moved(model.directions["wobble"])), kind)
    assert close(model.sample(1, torch.Generator().manual_seed(0)), f"{kind} sample")


@pytest.mark.parametrize("name", ["codes.safetensors", "codes.npz"])
def test_codes_decode_as_they_did(name):
    model = latentia.load(STORED / "fse.safetensors")
    (code,), names = read_codes(STORED / name, model)
    assert names == ["0.png"] and close(model.decode(code.moved(model.directions["wobble"])), "fse")


def test_a_run_resumes_with_its_weights(tmp_path):
    shutil.copy(STORED / "checkpoint.pt", tmp_path)
    train = "train", "ae", STORED / "images", "--config", STORED / "run.toml", "--out", tmp_path
    assert "resuming from step 2" in run(*train, "--steps", 2).stderr
    assert (
        latentia.load(tmp_path).fingerprint()
        == latentia.load(STORED / "ae.safetensors").fingerprint()
    )
    assert "resuming from step 2" in run(*train, "--steps", 3).stderr


def test_statistics_are_those_of_their_images(tmp_path):
    images, file = STORED / "images", shutil.copy(STORED / "statistics.safetensors", tmp_path)
    options = "--metrics", "frechet", "--dino-size", 28, "--statistics", file, "--json"
    scores = json.loads(run("evaluate", images, "--against", images, *options).stdout)
    found = scores["generation"]["real"]
    assert found["frechet"] < 0.1 and found["floor"]["frechet"] == pytest.approx(422.6617, 1e-5)


def test_a_study_goes_on_with_its_votes(tmp_path):
    file = Path(shutil.copy(STORED / "votes.sqlite", tmp_path))
    folders = (shutil.copytree(STORED / "images", tmp_path / name) for name in "ab")
    poll = Poll(*folders, file, Reporter())
    assert poll.votes.all() == [("v", "0", "same"), ("v", "3", "first"), ("v", "7", "first")]
    assert poll.ballot("v").number == 4
