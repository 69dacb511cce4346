import dataclasses
import json

import numpy as np
import pytest
import torch
from support import picture, run, tiny_autoencoder, tiny_model

import latentia

NORMAL = np.random.default_rng(0).normal(size=(60, 3)).astype("f")
SKEWED = np.exp(NORMAL)


def test_every_form_of_codes_gives_the_commands_figures(tmp_path):
    np.save(file := tmp_path / "codes.npy", SKEWED)
    wanted = json.loads(run("diagnose", file, "--json").stdout)
    assert latentia.diagnose(str(file)).as_dict() == wanted and "versus" not in wanted
    tensor, mapped = torch.tensor(SKEWED, requires_grad=True), np.load(file, "r")
    for codes in (SKEWED, SKEWED[::-1].copy()[::-1], mapped, tensor, latentia.Code(tensor)):
        report = latentia.diagnose(codes)
        assert report.as_dict() | {key: wanted[key] for key in ("name", "advice")} == wanted
    with pytest.raises(dataclasses.FrozenInstanceError):
        report.gaussian = True


def test_versus_takes_a_second_set(tmp_path):
    np.save(tmp_path / "normal.npy", NORMAL)
    for versus, name in ((NORMAL, "Set 2"), (tmp_path / "normal.npy", "normal.npy")):
        report = latentia.diagnose(SKEWED, versus=versus)
        assert (report.gaussian, report.versus.gaussian, report.versus.name) == (False, True, name)


def test_versus_takes_a_second_model_or_codes_beside_pictures(model_file, capsys):
    pictures, model = [picture(n, (16, 16)) for n in range(24)], tiny_autoencoder("ae")
    report = latentia.diagnose(np.stack(pictures), model=model, versus=[model_file, model])
    assert [each.dimensions for each in report.sets] == [6, 72, 6]
    pipe = latentia.Pipeline.load(tiny_model())
    both = latentia.diagnose(pictures, model=pipe, versus=pipe.encode(pictures))
    assert both.mardia == both.versus.mardia == report.versus.mardia
    assert not capsys.readouterr().out


def test_the_advised_call_draws_from_the_advised_prior():
    rng = np.random.default_rng(0)
    codes = rng.normal(size=(400, 2, 3)) + rng.choice([80, 120], (400, 1, 1))
    report, prior = latentia.diagnose(codes), latentia.fit_prior(codes)
    drawn = eval(report.advice[1])
    assert prior.kind == report.best_prior != "gaussian" and drawn.shape == (16, 2, 3)
    assert abs(abs(drawn - 100) - 20).max() < 5 and drawn.equal(prior.sample(16, seed=0))
    assert (prior.sample(16, seed=1) != drawn).all()
    wide = latentia.fit_prior(codes, kind="gaussian").sample(20_000).flatten(1)
    assert np.allclose(wide.T.cov(), np.cov(codes.reshape(400, 6).T), rtol=0.05)


def test_a_prior_is_saved_and_replaces_only_itself(tmp_path):
    prior, file = latentia.fit_prior(SKEWED), tmp_path / "a.prior"
    for _ in range(2):
        prior.save(file)
        prior = latentia.Prior.load(str(file))
    assert prior.sample(5).equal(latentia.fit_prior(SKEWED).sample(5))
    (tmp_path / "mine.prior").write_text("mine")
    for name, cause in (("a.prior", "this input"), ("mine.prior", "not a"), ("a.npy", "End its")):
        with pytest.raises(latentia.LatentiaError, match=cause):
            latentia.fit_prior(NORMAL, out=tmp_path / name)
    file.write_bytes(file.read_bytes().replace(b'latent_shape\\": [3', b'latent_shape\\": [4'))
    with pytest.raises(latentia.LatentiaError, match="damaged"):
        latentia.Prior.load(file)


def test_the_departure_is_the_same_at_any_width_and_count():
    rng = np.random.default_rng(0)
    flat = [rng.uniform(size=shape) for shape in ((2000, 3), (9000, 24))]
    mixed = rng.laplace(size=(2500, 8)) @ rng.normal(size=(8, 8))
    report = latentia.diagnose([mixed, *flat], versus=rng.normal(5, 2, (3000, 6)))
    found = {x.name: x.departure for x in report.ranking.sets}
    # Their excess kurtoses are 3 and -1.2.
    wanted = {"Set 1": 3**2 / 4, "Set 2": 1.2**2 / 4, "Set 3": 1.2**2 / 4, "Set 4": 0}
    assert found == pytest.approx(wanted, rel=0.25, abs=0.01)
    assert report.answer.startswith("Set 4 is nearest") and report.ranking.nearest == "Set 4"
    assert [x["name"] for x in report.as_dict()["others"]] == ["Set 3", "Set 4"]


@pytest.mark.parametrize(
    ("shape", "cause"),
    [((150, 3), "too close"), ((30, 3), "Set 2 has 30 codes"), ((150, 200), "Set 2 is wider")],
)
def test_no_set_is_named_without_evidence(shape, cause):
    rng = np.random.default_rng(0)
    report = latentia.diagnose([rng.normal(size=(150, 3)), rng.normal(size=shape)])
    assert cause in report.answer and report.as_dict()["ranking"]["nearest"] is None


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ([], {}, "no codes"),
        (NORMAL.tolist(), {}, "not an array or a file"),
        (NORMAL.astype(complex), {}, "real numbers"),
        (NORMAL, {"versus": "faces64"}, "need no model"),
    ],
)
def test_a_wrong_call_names_its_cause(data, options, cause):
    with pytest.raises(latentia.LatentiaError, match=cause):
        latentia.diagnose(data, **options)
