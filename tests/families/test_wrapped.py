import copy
import json
import re
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from support import fill, picture, pixels, run, tiny_autoencoder
from torch import nn
from torch.distributions import Normal

import latentia
from latentia import LatentiaError, Pipeline, wrap
from latentia.metrics import registry

IMAGES = torch.rand(4, 3, 16, 16, generator=torch.Generator().manual_seed(1)) * 2 - 1
PICTURES = [picture(n, (16, 16)) for n in range(24)]


class Net(nn.Module):
    """As it is in the middle of training: with statistics, dropout and sampling."""

    def __init__(self, seed=0):
        super().__init__()
        torch.manual_seed(seed)
        self.encoder = nn.Sequential(nn.Flatten(), nn.Linear(768, 5), nn.BatchNorm1d(5))
        layers = nn.LeakyReLU(0.5, True), nn.Dropout(), nn.Linear(5, 768)
        self.decoder = nn.Sequential(*layers, nn.Unflatten(1, (3, 16, 16)))

    def encode(self, x):
        return self.encoder(x) + self.training * torch.randn(len(x), 5, dtype=x.dtype)

    def decode(self, z):
        return self.decoder(z)


def pool(x):
    return F.avg_pool2d(x, 4)


def spread(z, factor=4):
    return F.interpolate(z, scale_factor=factor)


def held(net):
    return {"nets": net}


FORMS = {
    "methods": lambda net: (net.encode, net.decode),
    "modules": lambda net: (net.encoder, net.decoder),
    "closures": lambda net: (lambda x: net.encode(x), lambda z: net.decode(z)),
    "partials": lambda net: (partial(Net.encode, net), partial(Net.decode, net)),
    "hidden": lambda net: (
        lambda x, own=held(net): own["nets"].encoder(x),  # noqa: B008
        lambda z, own=held(net): own["nets"].decoder(z),  # noqa: B008
    ),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
@pytest.mark.parametrize("form", FORMS)
def test_a_net_in_training_acts_as_frozen_and_is_left_as_it_was(form, dtype):
    net = Net().to(dtype)
    net.decoder[0].eval()
    before, frozen = copy.deepcopy(net), copy.deepcopy(net).eval()
    model = wrap(*FORMS[form](net), size=16).requires_grad_(False).train().eval()
    code = model.encode(IMAGES)
    made = model.decode(code)
    assert code.latent.equal(frozen.encode(IMAGES.to(dtype)).float()) and not made.requires_grad
    assert made.equal(frozen.decode(code.latent.to(dtype, copy=True)).float())
    assert Pipeline(model).info().parameters == sum(x.numel() for x in net.parameters())
    assert [x.training for x in net.modules()] == [x.training for x in before.modules()]
    assert all(x.equal(before.state_dict()[k]) for k, x in net.state_dict().items())
    assert all(x.requires_grad and x.grad is None and x.dtype == dtype for x in net.parameters())


@pytest.mark.parametrize(
    ("encode", "decode", "options"),
    [
        (pool, spread, {}),
        (lambda x: Normal(pool(x), 1), spread, {}),
        (lambda x: pool(x).numpy(), lambda z: spread(z).numpy(), {}),
        (lambda x: pool(x.clamp(0, 1)), spread, {"pixels": "0..1"}),
        (lambda x: pool(x.clamp(0, 255)), spread, {"pixels": "0..255"}),
        (pool, partial(spread, factor=8), {}),
    ],
)
def test_scores_are_those_of_the_callables(encode, decode, options):
    real = torch.tensor(np.stack(PICTURES)).movedim(3, 1) / 127.5 - 1
    model = wrap(encode, decode, size=16, **options)
    scores = latentia.evaluate(model, PICTURES, metrics=["mse"], parts=["reconstruction"])
    wanted = float((spread(pool(real)) - real).square().mean())
    assert scores.reconstruction.mse.mean == pytest.approx(wanted, rel=1e-4)


@pytest.mark.parametrize("size", [(24, 16), (16, 24)])
def test_a_grey_model_of_any_proportions(size):
    model = wrap(lambda x: pool(x[:, 0, None].view_as(x)), spread, size=size, grey=True)
    made = pixels(Pipeline(model).edit(picture(0, size[::-1]), aligned=True))
    grey = np.asarray(picture(0, size[::-1]).convert("L").reduce(4))
    assert made.shape == (*size, 3) and abs(made[::4, ::4] - grey[..., None]).max() <= 2
    assert latentia.evaluate(model, PICTURES[:4], metrics=["mse"]).round_trip


@pytest.mark.parametrize(
    ("encode", "decode", "cause"),
    [
        (lambda x: (pool(x), pool(x)), spread, r"tuple.*encode\(x\)\[0\]"),
        (pool, lambda z: {"sample": spread(z)}, r"decode\(x\)\['sample'\]"),
        (lambda x: latentia.Code(pool(x)), spread, r"encode\(x\)\.latent"),
        (lambda x: pool(x) + torch.randn(1), spread, "Return the mean"),
        (lambda x: pool(x - x.mean(0)), spread, "rest of its batch"),
        (lambda x: pool(x).squeeze(), spread, "first axis"),
        (lambda x: pool(x).long(), spread, "floats"),
        (pool, lambda z: spread(z) / 0, "finite"),
        (nn.Conv2d(1, 1, 1), spread, r"shape \(5, 3, 16, 16\).*grey="),
        (pool, lambda z: spread(z)[:, :1], "grey=True"),
        (pool, lambda z: spread(z).flatten(1), r"view\(-1, 3, 16, 16\)"),
        (pool, lambda z: spread(z)[..., :8], "proportion"),
        (pool, lambda z: spread(z).sigmoid(), "pixels="),
        (lambda x: pool(x.relu()), lambda z: spread(z) - 0.02, "pixels="),
        (pool, None, "two callables"),
    ],
)
def test_a_misfit_is_refused_with_its_mend(encode, decode, cause):
    with pytest.raises(LatentiaError, match=cause):
        wrap(encode, decode, size=16)


def test_the_fingerprint_follows_the_decoder_and_not_its_rounding():
    def of(net, change=lambda x: x):
        return wrap(net.encode, lambda z: change(net.decode(z)), size=16).fingerprint()

    model = wrap((net := Net()).encode, net.decode, size=16)
    first = model.fingerprint()
    assert first == of(Net()) == of(Net().double()) == of(net, lambda x: x * (1 + 3e-6))
    assert len({first, of(Net(1)), of(net, torch.tanh), of(net, lambda x: x.flip(3))}) == 4
    net.encoder[1].weight.data += 1
    assert model.fingerprint() == first
    net.decoder[2].weight.data[0, 0] += 1e-6
    assert model.fingerprint() != first
    plain = [wrap(pool, x, size=16).fingerprint() for x in (spread, lambda z: spread(z).flip(2))]
    assert plain[0] != plain[1]


def test_a_prior_is_given_in_any_form(tmp_path):
    bare = wrap(pool, spread, size=16)
    with pytest.raises(LatentiaError, match="fit-prior"):
        Pipeline(bare).sample()
    with pytest.raises(LatentiaError, match="As the prior"):
        wrap(pool, spread, size=16, prior="gaussian")
    codes = Pipeline(bare).encode(PICTURES)
    prior = latentia.fit_prior(codes, out=tmp_path / "a.prior")
    for given in (prior, str(tmp_path / "a.prior"), PICTURES, codes.latent):
        model = wrap(pool, spread, size=16, prior=given)
        assert model.sample(3, torch.Generator().manual_seed(4)).equal(prior.sample(3, seed=4))
    drawn = wrap(pool, spread, size=16, prior="standard").sample(500)
    assert drawn.shape == (500, 3, 4, 4) and float(drawn.std()) == pytest.approx(1, abs=0.05)
    with pytest.raises(LatentiaError, match="another model"):
        wrap(pool, lambda z: -spread(z), size=16, prior=prior)


def test_refinement_mends_a_poor_encoder_if_there_are_gradients():
    model = wrap(lambda x: pool(x) / 2, spread, size=16, prior="standard")
    code = Pipeline(model, refine=2).codec.encode(IMAGES)
    assert (code.latent - pool(IMAGES)).abs().max() < 0.02
    with pytest.raises(LatentiaError, match="gradients"):
        Pipeline(wrap(pool, torch.no_grad()(spread), size=16), refine=1).encode(PICTURES)


def test_what_no_file_can_hold_says_so(tmp_path, model_file):
    with pytest.raises(LatentiaError, match=r"your own code.*\.directions"):
        latentia.save_model(wrap(pool, spread, size=16), tmp_path / "a.safetensors")
    latentia.fit_prior(PICTURES, model=model_file, kind="gaussian", out=tmp_path / "a.prior")
    with pytest.raises(LatentiaError, match="fitted prior"):
        latentia.convert([model_file, tmp_path / "a.prior"], tmp_path / "a.safetensors")
    assert not (tmp_path / "a.safetensors").exists()


SCRIPT = """
import torch.nn.functional as F
from own_sibling import SIDE

import latentia

open("ran", "a").close()
print("loading")


@latentia.metrics.register("largest", "pairs", better="lower")
def largest(made, real):
    return (made - real).abs().amax((1, 2, 3))


def build():
    spread = lambda z: F.interpolate(z, SIDE)
    return latentia.wrap(lambda x: F.avg_pool2d(x, 8), spread, size=SIDE)


def broken():
    return 1 / 0


def pair():
    return F.relu, F.relu


if __name__ == "__main__":
    raise SystemExit("trained")
"""


@pytest.fixture
def script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(registry, "_METRICS", registry.registered())
    Path("my code").mkdir()
    Path("my code/torch_net.py").write_text(SCRIPT)
    Path("my code/own_sibling.py").write_text("SIDE = 16")
    fill(Path("data"), 24)
    return "my code/torch_net.py:build"


def test_every_command_takes_a_file_and_its_function(script):
    model = "--model", script
    both = *model, "--model", "own.prior"
    run("fit-prior", "data", *model, "--kind", "gaussian", "--out", "own.prior")
    run("sample", *both, "--count", 2, "--out", "samples")
    run("directions", "pca", *both, "--count", 1, "--name", "tone", "--out", "own.directions")
    own = "--directions", "own.directions"
    run("encode", "data/000.jpg", *model, "--out", "codes.npz")
    run("decode", "codes.npz", *model, "--out", "back")
    small = pixels(Path("data/000.jpg")).reshape(2, 8, 2, 8, 3).mean((1, 3))
    assert abs(pixels(Path("back/000.png"))[::8, ::8] - small).max() <= 1
    asked = "--metrics", "mse,largest", "--strengths", 0, "--json"
    scores = json.loads(run("evaluate", "data", *model, *own, *asked).stdout)
    assert [*scores["round_trips"]] == ["tone0=2"] and scores["reconstruction"]["largest"]
    assert "tone0" in run("findings", *both, *own, "--count", 2, "--json").stdout
    assert json.loads(run("diagnose", "data", *model, "--json").stdout)["dimensions"] == 12
    assert json.loads(run("info", script, "own.prior", "--json").stdout)["prior"] == "gaussian"
    assert "own code" in run("convert", script, "--out", "a.safetensors", fails=True).stderr


def test_directions_are_not_left_in_a_model_that_was_scored(tmp_path):
    pipe, file = Pipeline(tiny_autoencoder("ae")), tmp_path / "a.directions"
    pipe.add_directions({"new": torch.ones(6)})
    pipe.save_directions(file)
    model = tiny_autoencoder("ae")
    scores = latentia.evaluate(model, PICTURES[:4], directions=file, metrics=["mse"])
    latentia.findings(model, directions=file, direction="new", count=2)
    assert [*scores.editing] == ["wobble", "new"] and [*model.directions] == ["wobble"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("my code/torch_net.py", "torch_net.py:build"),
        ("my code/torch_net.py:biuld", "no function biuld"),
        ("my code/torch_net.py:broken", "line 22: ZeroDivisionError"),
        ("my code/torch_net.py:pair", "returned a tuple"),
        (r"C:\nets\absent.py:build", r"C:\nets\absent.py does not exist"),
    ],
)
def test_a_faulty_file_is_named(script, name, cause):
    assert cause in run("info", name, fails=True).stderr


@pytest.mark.skipif(sys.platform == "win32", reason="a file's name cannot hold a colon")
def test_only_a_typed_name_runs_code(script):
    text = f'train = "encoder"\nmodel = "{script}"\ndata = "data"\nheld_out = 4'
    Path("study.toml").write_text(text)
    assert "would run code" in run("study", "study.toml", "--out", "out", fails=True).stderr
    Path(script).write_text("a file of that very name")
    run("study", "study.toml", "--out", "out", fails=True)
    run("info", script, fails=True)
    assert not Path("ran").exists()


def test_the_manuals_file_and_commands_run(script, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/own-model.md").read_text()
    code, commands = re.findall(r"```\w+\n(.*?)```", page, re.S)
    Path("mine.py").write_text(code)
    halves = nn.Sequential(nn.Flatten(), nn.Linear(3072, 16)), nn.Sequential(nn.Linear(16, 3072))
    torch.save(nn.Sequential(*halves).state_dict(), "weights.pt")
    monkeypatch.setattr("latentia.editor.server.Server.run", lambda *_: None)
    more = {"evaluate": ["--metrics", "mse"], "diagnose": ["--json"], "serve": ["--port", 0]}
    for _, *words in map(str.split, re.sub("test/|train/", "data", commands).splitlines()):
        run(*words, *more.get(words[0], []))
    assert len([*Path("samples").iterdir()]) == 16
