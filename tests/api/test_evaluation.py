import copy
import dataclasses
import json
import pickle

import pytest
import torch
from support import fill, picture, run, tiny_autoencoder, tiny_model

import latentia
from latentia.io.images.tensors import to_tensor
from latentia.metrics import register, registry
from latentia.networks.extractors import Dino

PICTURES = [picture(seed, (16, 16)) for seed in range(8)]
IMAGES = torch.stack([*map(to_tensor, PICTURES)])
STUDY = """
train = "ae"
data = "images"
held_out = 4
seeds = [0, 1]
run = { size = 16, steps = 1, batch_size = 4, autoencoder = { widths = [4, 8], latent_size = 6 } }
evaluate.parts = ["reconstruction"]
evaluate.metrics = ["mse", "worst"]
variants = { slow.run.learning_rate = 1e-5, fast.run.learning_rate = 1e-2 }
"""


@pytest.fixture
def own_metrics(monkeypatch):
    monkeypatch.setattr(registry, "_METRICS", registry.registered())

    @register("worst", "pairs", better="lower", method="the largest error")
    def worst(made, real):
        return (made - real).abs().amax((1, 2, 3))

    @register("shift", "sets", better="lower", network="dino")
    def shift(made, real):
        return (made.moments.mean - real.moments.mean).norm()


def test_the_result_has_the_fields_of_the_json(model_file, tmp_path):
    data, config = fill(tmp_path / "data", 4), tmp_path / "scores.toml"
    config.write_text("metrics = ['mse']\nlimit = 2")
    options = dict(by={"wobble": 1.5}, config=str(config), limit=3, out=str(tmp_path / "out"))
    result = latentia.evaluate(str(model_file), str(data), **options)
    flags = "--model", model_file, "--by", "wobble=1.5", "--metrics", "mse", "--limit", 3, "--json"
    printed = json.loads(run("evaluate", data, *flags).stdout)
    assert result.as_dict() == printed and result.count == 3
    assert json.loads((tmp_path / "out/scores.json").read_text()).items() > printed.items()
    assert result.round_trips["wobble=1.5"].mse.mean == printed["round_trip"]["mse"]["mean"]
    assert [point.strength for point in result.editing["wobble"]] == [-2, -1, 0, 1, 2]
    assert result.generation is None and pickle.loads(pickle.dumps(result)) == result
    with pytest.raises(AttributeError, match="ssim was not scored. These were: mse"):
        _ = result.reconstruction.ssim
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.reconstruction.mse.mean = 0


def test_a_model_in_training_is_scored_frozen_and_left_as_it_was():
    model = tiny_model()
    by_hand = (model.decode(model.encode(IMAGES)).clamp(-1, 1) - IMAGES).square().mean()
    model.requires_grad_().train().generator.eval()
    before = copy.deepcopy(model)
    options = dict(metrics=["mse"], parts=["reconstruction"], size=16)
    result = latentia.evaluate(model, PICTURES, **options)
    assert result.reconstruction.mse.mean == pytest.approx(by_hand.item(), rel=0.02)
    refined = latentia.evaluate(latentia.Pipeline(model, refine=1), PICTURES, **options)
    assert refined.reconstruction.mse.mean < result.reconstruction.mse.mean
    assert [x.training for x in model.modules()] == [x.training for x in before.modules()]
    assert all(x.equal(before.state_dict()[name]) for name, x in model.state_dict().items())
    assert all(x.requires_grad and x.grad is None for x in model.parameters())


def test_one_direction_can_have_two_round_trips():
    edits = ["wobble=1", "wobble=3.0"]
    trips = latentia.evaluate(tiny_model(), PICTURES, metrics=["mse"], edits=edits).round_trips
    assert list(trips) == edits
    assert trips["wobble=1"].change_mse.mean < trips["wobble=3.0"].change_mse.mean


def test_one_pass_encodes_once_and_scores_as_a_pass_for_each_picture_does(monkeypatch):
    model, encoded = tiny_model(), []
    model.encoder.register_forward_hook(lambda _, x, y: encoded.append(len(x[0])))
    options = dict(metrics=["mse", "lpips"], parts=["round_trip", "editing"], size=16)
    together = latentia.evaluate(model, PICTURES, **options).figures()
    # The images, and the pictures of their one round trip.
    assert sum(encoded) == 2 * len(PICTURES)
    monkeypatch.setattr("latentia.metrics.paired._MOST_BYTES", 0)
    assert latentia.evaluate(model, PICTURES, **options).figures() == together
    assert sum(encoded) == (2 + 7) * len(PICTURES)


def test_registered_metrics_are_scored_and_shown(own_metrics):
    model, metrics = tiny_autoencoder("ae"), ["worst", "shift"]
    options = dict(metrics=metrics, strengths=[0], dino_size=28, references=["real"], exact=True)
    result = latentia.evaluate(model, PICTURES, **options)
    made, dino = model.decode(model.encode(IMAGES)).clamp(-1, 1), Dino(side=28)
    worst = (made - IMAGES).abs().flatten(1).max(1).values
    shift = torch.dist(dino(made).mean(0), dino(IMAGES).mean(0)).item()
    assert result.reconstruction.worst.mean == pytest.approx(worst.mean().item())
    assert result.reconstruction.distribution.shift == pytest.approx(shift, rel=1e-3)
    assert list(result.as_dict()["generation"]) == ["count", "real"]
    assert result.generation.real.floor.shift > 0 and "dinov2" in result.methods["shift"]
    lines = [line.split() for line in result.lines()]
    assert ["Editing,", "against", "the", "input", *metrics] in lines
    assert ["worst:", "the", "largest", "error"] in lines
    scored = latentia.Scorer("worst").pairs(made, IMAGES, pixels="-1..1")["worst"]
    assert torch.allclose(scored, worst)
    two_sets = latentia.evaluate(
        None, made, against=IMAGES, metrics=["shift"], dino_size=28, exact=True
    )
    assert two_sets.generation.real.shift == pytest.approx(shift, rel=1e-3)


def test_a_study_judges_a_registered_metric(own_metrics, tmp_path):
    fill(tmp_path / "images", 8)
    (file := tmp_path / "rates.toml").write_text(STUDY)
    summary = latentia.study(str(file), str(tmp_path / "out"))
    assert summary.columns == ["reconstruction.mse", "reconstruction.worst"]
    assert "Reconstruction worst ↓" in summary.markdown()
    slow, fast = (x.figures["reconstruction.worst"] for x in summary.variants.values())
    assert slow.difference is None and fast.difference.mean == pytest.approx(fast.mean - slow.mean)
    assert fast.values == [
        x.scores.reconstruction.worst.mean for x in summary.variants["fast"].runs
    ]
    again = run("study", file, "--out", tmp_path / "out", "--json")
    assert again.stderr.count("already finished") == 4
    assert json.loads(again.stdout) == summary.as_dict()


def test_stored_runs_are_scored_again_for_a_metric_registered_since(tmp_path, monkeypatch):
    kept = {name: registry.registered()[name] for name in ["mse"]}
    monkeypatch.setattr(registry, "_METRICS", kept)
    fill(tmp_path / "images", 8)
    text = STUDY.replace('evaluate.metrics = ["mse", "worst"]', "").replace("[0, 1]", "[0]")
    (file := tmp_path / "rates.toml").write_text(text.partition("variants")[0])
    assert latentia.study(file, tmp_path).columns == ["reconstruction.mse"]
    register("one", "pairs", better=None)(lambda made, real: torch.ones(len(made)))
    assert latentia.study(file, tmp_path).variants["base"].figures["reconstruction.one"].mean == 1


@pytest.mark.parametrize(
    ("name", "compares", "cause"),
    [
        ("mse", "pairs", "cannot be called 'mse'"),
        ("floor", "pairs", "cannot be called"),
        ("L1.mean", "pairs", "cannot be called"),
        ("spread", "sets", "on dino or inception"),
        ("total", "pairs", "one score for each image"),
    ],
)
def test_a_faulty_metric_is_refused(own_metrics, name, compares, cause):
    with pytest.raises(latentia.LatentiaError, match=cause):
        register(name, compares, better="lower")(lambda made, real: (made - real).sum())
        latentia.Scorer(name).pairs(IMAGES, IMAGES, pixels="-1..1")
