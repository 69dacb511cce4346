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
    report = latentia.diagnose(np.stack(pictures), model=model, versus=model_file)
    assert (report.dimensions, report.versus.dimensions) == (6, 72)
    pipe = latentia.Pipeline.load(tiny_model())
    both = latentia.diagnose(pictures, model=pipe, versus=pipe.encode(pictures))
    assert both.mardia == both.versus.mardia == report.versus.mardia
    assert not capsys.readouterr().out


def test_the_advised_call_draws_codes_by_their_seed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    codes = NORMAL + 100
    eval(latentia.diagnose(codes).advice[1].replace("...", "codes"))
    assert abs((first := np.load("samples.npy")) - 100).max() < 5
    latentia.diagnose(codes, sample=16, seed=1, out="samples.npy")
    assert (np.load("samples.npy") != first).all()


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ([], {}, "not 0"),
        ([NORMAL, NORMAL], {"versus": NORMAL}, "not 3"),
        (NORMAL.tolist(), {}, "not an array or a file"),
        (NORMAL.astype(complex), {}, "real numbers"),
        (NORMAL, {"versus": "faces64"}, "need no model"),
        (NORMAL, {"sample": 4}, "FILE.npy"),
    ],
)
def test_a_wrong_call_names_its_cause(data, options, cause):
    with pytest.raises(latentia.LatentiaError, match=cause):
        latentia.diagnose(data, **options)
