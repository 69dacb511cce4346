import json

import pytest
import torch
from support import run, tiny_autoencoder, tiny_model

from latentia import Code, LatentiaError, findings, save_model
from latentia.studies.findings.measure import along_direction, anisotropy, sampled_and_inverted


@pytest.fixture
def model():
    """Each of three colours is a gain times one of six values. The encoder reads those back."""
    model, gains = tiny_autoencoder("ae"), torch.tensor([0.01, 0.02, 0.04])
    model.decode = lambda code: (code.latent[:, :3] * gains)[..., None, None].expand(-1, 3, 16, 16)
    model.encode = lambda x: Code(torch.cat((x[..., 0, 0] / gains, torch.zeros(len(x), 3)), 1))
    return model


@pytest.fixture
def latents(model):
    return torch.randn(2000, 6)


def test_values_that_no_image_shows_separate_the_codes_alone(model, latents):
    found = sampled_and_inverted(model, latents)
    # Half of the variance is lost, and unrelated codes differ by twice the variance.
    assert found.code_distance == pytest.approx(0.25, abs=0.02)
    assert max(point.image_distance for point in found.path) < 1e-10


def test_anisotropy_is_the_squared_ratio_of_the_gains(model, latents):
    directions = {"red": 5 * torch.eye(6)[0], "blue": torch.eye(6)[2]}
    changes = anisotropy(model, latents, directions, torch.Generator()).changes
    assert changes["blue"] / changes["red"] == pytest.approx(16, rel=1e-3)
    assert changes["red"] == pytest.approx(6 / 16 * 0.01**2 / 3, rel=0.05)


def test_only_a_curved_decoder_turns_back(model, latents):
    straight = along_direction(model, latents, torch.eye(6)[0], "red")
    assert straight.turning_back == 0 and straight.ratio == pytest.approx(1, abs=1e-3)
    linear = model.decode
    model.decode = lambda code: linear(Code(code.latent.sin()))
    assert along_direction(model, latents, torch.eye(6)[0], "red").turning_back > 0.9


def test_the_report_opens_with_whether_equal_steps_are_alike(model, tmp_path):
    model.directions = {"red": torch.eye(6)[0], "blue": torch.eye(6)[2]}
    report = findings(model, out=str(tmp_path / "f.html"), count=4)
    assert "a poor guide" in report.answer and report.summary()[0] == report.answer
    assert report.anisotropy.ratio >= 15.9 and f"{report.anisotropy.ratio:,.1f}" in report.answer
    page = (tmp_path / "f.html").read_text()
    assert page.index(report.answer) < page.index("three findings")
    # Every value of the code shows, and equally.
    model.decode = lambda code: 0.01 * code.latent.view(-1, 3, 2, 1).repeat(1, 1, 8, 16)
    assert "a fair guide" in findings(model, count=4).answer
    with pytest.raises(LatentiaError, match="2 or more"):
        findings(model, count=1)


@pytest.mark.parametrize("kind", ["inverter", "generator", "vqvae2"])
def test_the_report_takes_any_model_and_keeps_names_as_text(tmp_path, kind):
    model = tiny_autoencoder(kind) if kind == "vqvae2" else tiny_model()
    if kind == "generator":
        model = model.generator
    else:
        model.directions = {"<b>$x": model.directions["wobble"]}
    save_model(model, tmp_path / "m.safetensors")
    flags = ["--model", tmp_path / "m.safetensors", "--count", 3, "--out", tmp_path / "f.html"]
    facts = json.loads(run("findings", *flags, "--json").stdout)
    assert facts["direction"]["name"] == ("pc0" if kind == "generator" else "<b>$x")
    assert [[*part] for part in facts.values()] == [
        ["code_distance", "image_distance", "path"],
        ["length", "changes", "ratio"],
        ["strengths", "curves", "turning_back", "ratio", "name"],
    ]
    page = (tmp_path / "f.html").read_text()
    assert page.count("data:image/png") == 6 and "<b>$x" not in page
    assert "no direction 'up'" in run("findings", *flags, "--direction", "up", fails=True).stderr
