import json

import pandas as pd
import pytest
import torch
from support import TINY_QUANTISED, fill, picture, pixels, run, tiny_autoencoder

import latentia
from latentia.families.autoencoder.config import VectorConfig
from latentia.families.autoencoder.model import VectorAutoencoder
from latentia.families.registry import new_recipe, plan_run
from latentia.io.images.dataset import ImageSet
from latentia.io.images.sources import find_images
from latentia.training.loop import Trainer


@pytest.fixture
def data(tmp_path):
    return fill(tmp_path / "data", 24, (30, 20))


@pytest.fixture
def train(tmp_path, data):
    def train(kind, *options, steps=2, size=16, fails=False):
        flags = ["--size", size, "--steps", steps, "--batch-size", 8, "--out", tmp_path / "run"]
        return run("train", kind, data, *flags, *options, fails=fails)

    return train


@pytest.mark.parametrize("kind", ["ae", "vae", "vqvae2"])
def test_from_a_folder_to_samples_directions_and_edits(tmp_path, data, train, kind):
    train(kind, "--preset", "quick", steps=80)
    model = ["--model", tmp_path / "run"]
    scores = run("evaluate", data, *model, "--metrics", "mse,gaussianity", "--json").stdout
    images = ImageSet(find_images([data]), 16, pytest.fail).batch(range(24))
    assert json.loads(scores)["reconstruction"]["mse"]["mean"] < 0.7 * images.var(0).mean()
    assert json.loads(scores)["latent"]["count"] == 24
    run("sample", *model, "--count", 2, "--out", tmp_path / "samples")
    first, second = map(pixels, sorted((tmp_path / "samples").iterdir()))
    assert first.shape == (16, 16, 3) and abs(first - second).mean() > 5
    run("directions", "pca", *model, "--count", 2, "--out", tmp_path / "m.safetensors")
    model = ["--model", tmp_path / "m.safetensors"]
    run("encode", data, *model, "--out", tmp_path / "codes.npz")
    run("decode", tmp_path / "codes.npz", *model, "--out", tmp_path / "plain")
    run("edit", data / "000.jpg", *model, "--aligned", "--by", "pc0=3", "--out", tmp_path / "edit")
    plain = [pixels(tmp_path / "plain" / f"00{n}.png") for n in (0, 1)]
    assert abs(pixels(tmp_path / "edit" / "000.png") - plain[0]).mean() > 3
    run(
        "interpolate",
        data / "000.jpg",
        data / "001.jpg",
        *model,
        "--steps",
        2,
        "--out",
        tmp_path / "line",
    )
    start, middle, end = map(pixels, sorted((tmp_path / "line").iterdir()))
    assert abs(start - plain[0]).max() <= 1 and abs(end - plain[1]).max() <= 1
    assert abs(middle - start).mean() < abs(end - start).mean()
    assert json.loads(run("info", tmp_path / "run", "--json").stdout)["encoder"] == kind


@pytest.mark.parametrize(("kind", "size"), [("ae", 8), ("ae", 28), ("vae", 128), ("vqvae2", 28)])
def test_any_side_trains(tmp_path, train, kind, size):
    train(kind, "--perceptual", 0.2, size=size)
    model = latentia.load(tmp_path / "run")
    assert model.decode(model.encode(torch.zeros(1, 3, size, size))).shape == (1, 3, size, size)
    assert "autoencoder/perceptual" in (tmp_path / "run" / "curves.csv").read_text()


def test_the_default_adds_critics_halfway_and_ends_with_a_flow(tmp_path, data, train, monkeypatch):
    monkeypatch.setattr("latentia.analysis.flow_matching._MOST_STEPS", 50)
    monkeypatch.setattr("latentia.training.loop.STEPS_PER_POINT", 1)
    monkeypatch.setattr("latentia.families.autoencoder.recipe._LARGEST_JUDGED", 16)
    fill(data, 50)
    assert "The prior is flow" in train("ae", steps=4, size=24).stderr
    curves = pd.read_csv(tmp_path / "run" / "curves.csv").count()
    assert curves["autoencoder/pixel"] == 4
    assert curves["autoencoder/adversarial"] == curves["critics/fine"] == 2
    model = latentia.load(tmp_path / "run")
    assert model.prior.flow and model.decode(model.sample(2)).isfinite().all()


def test_a_quick_run_resumes_as_one_unless_another_preset_is_named(train):
    train("ae", "--preset", "quick")
    assert "resuming from step 2" in train("ae", steps=3).stderr
    assert "was trained with" in train("ae", "--preset", "sharp", steps=4, fails=True).stderr


def test_grey_images_give_grey_samples(tmp_path, data, train):
    for index, path in enumerate(data.iterdir()):
        picture(index).convert("L").save(path)
    train("ae")
    model = latentia.load(tmp_path / "run")
    made = model.decode(latentia.Code(model.sample(2, torch.Generator())))
    assert model.config.grey and made[:, 0].equal(made[:, 2])


def test_the_paper_preset_is_appendix_b():
    run = plan_run("ae", {"preset": "paper"})
    model = VectorAutoencoder(VectorConfig(autoencoder=run.autoencoder))
    convs = [m for m in model.encoder.modules() if isinstance(m, torch.nn.Conv2d)]
    assert [conv.out_channels for conv in convs] == [32, 64, 128, 256] and model.latent_shape == (
        100,
    )
    rates = [run.learning_rate * run.decay.factor(run.steps * n // 40) for n in (4, 5, 39)]
    assert rates == [5e-4, 2.5e-4, 5e-4 / 128] and run.batch_size == 64


@pytest.mark.parametrize("name", ["greg", "skewness", "kurtosis", "mmd", "sigreg", "gaussian"])
@pytest.mark.parametrize("kind", ["vae", "vqvae2", "encoder", "stylegan2"])
def test_every_regulariser_is_an_option_of_every_recipe_with_an_encoder(
    tmp_path, train, model_file, kind, name
):
    own = ["--preset", "quick-e4e", "--model", model_file] if kind == "encoder" else []
    train(kind, "--regulariser", name, *own, steps=1)
    terms = (tmp_path / "run" / "curves.csv").read_text()
    assert f"/{name}" in terms and ("/kl" in terms) == (kind == "vae")


def test_another_prior_needs_no_training(tmp_path, data, train):
    fill(data, 60)
    train("ae", "--prior", "gaussian")
    before = latentia.load(tmp_path / "run")
    assert "The prior is kmeans of" in train("ae", "--prior", "kmeans").stderr
    assert latentia.load(tmp_path / "run").fingerprint() == before.fingerprint()
    latents = before.encode(ImageSet(find_images([data]), 16, pytest.fail).batch(range(60))).latent
    assert torch.allclose(before.prior.means[0], latents.mean(0), atol=1e-5)


def test_a_collapsed_level_is_reported_before_the_priors_train(data):
    settings = {"size": 16, "batch_size": 4, "prior_start": 2, "autoencoder": TINY_QUANTISED}
    config = plan_run("vqvae2", settings | {"two_stages": True})
    images = ImageSet(find_images([data]), 16, pytest.fail)
    recipe = new_recipe(config)
    trainer = Trainer(recipe, images, config)

    def changed():
        before = {name: x.clone() for name, x in recipe.model.state_dict().items()}
        trainer.advance()
        return {
            k.split(".")[0] for k, x in recipe.model.state_dict().items() if not x.equal(before[k])
        }

    trained = {"fine", "coarse", "explained", "remainder", "books", "spread", "decoder"}
    assert changed() == changed() == trained and recipe.notes(images, 1) == []
    recipe.model.books[0].vectors[1:] += 100
    top, bottom = recipe.notes(images, 2)
    assert "top level uses 1 of 16" in top and "collapsed" in top and "bottom level uses" in bottom
    assert changed() == {"priors"}


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("ae", ["--size", "40x56"], "one side from 8 to 1024"),
        ("ae", ["--regulariser", "normal"], "'sigreg'"),
        ("vae", ["--regulariser-weight", 1], "needs a kind"),
        ("vqvae2", ["--prior", "mixture"], "its own prior"),
    ],
)
def test_refusals_name_the_cause(train, kind, options, cause):
    assert cause in train(kind, *options, fails=True).stderr


def test_an_autoencoder_is_no_generator_to_invert(tmp_path, train):
    latentia.save_model(tiny_autoencoder("ae"), tmp_path / "ae.safetensors")
    assert (
        "StyleGAN2" in train("encoder", "--model", tmp_path / "ae.safetensors", fails=True).stderr
    )
