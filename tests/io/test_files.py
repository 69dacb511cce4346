import json
import os
import pickle

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from support import tiny_model

import latentia
from latentia import Code, LatentiaError
from latentia.io.store.codes_file import read_codes, save_codes


def rewrite(path, header=None, **tensors):
    with safe_open(path, "pt") as file:
        text = json.dumps(json.loads(file.metadata()["latentia"]) | (header or {}))
    save_file(
        {k: v.clone() for k, v in load_file(path).items()} | tensors, path, {"latentia": text}
    )


@pytest.mark.parametrize("encoder", [{"kind": "e4e"}, {}, {"detail_channels": 3, "bottleneck": 5}])
def test_a_saved_model_comes_back_whole(tmp_path, encoder):
    model, images = tiny_model(**encoder), torch.rand(2, 3, 16, 16)
    latentia.save_model(model, tmp_path / "model.safetensors")
    loaded = latentia.load(tmp_path)
    assert loaded.config == model.config and not loaded.training
    assert loaded.directions["wobble"].equal(model.directions["wobble"])
    assert loaded.decode(loaded.encode(images)).equal(model.decode(model.encode(images)))


def test_a_newer_format_is_refused(model_file):
    rewrite(model_file, {"format": 2})
    with pytest.raises(LatentiaError, match="newer Latentia"):
        latentia.load(model_file)


def test_a_nan_weight_is_refused_by_name(model_file):
    rewrite(model_file, **{"model.generator.average": torch.full((12,), torch.nan)})
    with pytest.raises(LatentiaError, match="NaN.*generator.average"):
        latentia.load(model_file)


@pytest.mark.parametrize("keep", [0, 5, 200, -100])
def test_a_cut_file_is_named(model_file, keep):
    model_file.write_bytes(model_file.read_bytes()[:keep])
    with pytest.raises(LatentiaError, match="tiny.safetensors is (truncated|not a checkpoint)"):
        latentia.load(model_file)


@pytest.mark.parametrize(
    "save",
    [
        torch.save,
        lambda x, path: torch.save(x, path, _use_new_zipfile_serialization=False),
        lambda x, path: path.write_bytes(pickle.dumps(x)),
    ],
)
def test_a_pickle_cannot_run_code(tmp_path, save):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    save({"g_ema": Trap()}, tmp_path / "trap.pt")
    with pytest.raises(LatentiaError, match="mkdir, which could run code"):
        latentia.load(tmp_path / "trap.pt")
    assert not (tmp_path / "sprung").exists()


def test_hub_names_are_fetched_but_mistyped_paths_are_not(model_file, monkeypatch):
    asked = []
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *a: asked.append(a) or model_file)
    monkeypatch.chdir(model_file.parent)
    (model_file.parent / "runs").mkdir()
    for name in ("runs/secret", "private/model.safetensors", "faces65"):
        with pytest.raises(LatentiaError, match="There is no model"):
            latentia.load(name)
    assert "wobble" in latentia.load("someone/tiny").directions
    assert asked == [("someone/tiny", "model.safetensors")]


@pytest.mark.parametrize("suffix", [".safetensors", ".npz"])
def test_codes_keep_names_and_detail_and_know_their_model(tmp_path, suffix):
    model, path = tiny_model(), tmp_path / f"codes{suffix}"
    code = model.encode(torch.rand(2, 3, 16, 16))
    save_codes(path, [(["a/é.jpg", "b.png"], code)], model)
    (read,), names = read_codes(path, model)
    assert names == ["a/é.jpg", "b.png"]
    assert read.latent.equal(code.latent) and read.detail["feature"].equal(code.detail["feature"])
    with pytest.raises(LatentiaError, match="another model's codes"):
        read_codes(path, tiny_model(seed=1))


def test_npy_is_a_plain_array_whose_shape_is_checked(tmp_path):
    model, path = tiny_model(), tmp_path / "codes.npy"
    latent = torch.randn(3, 6, 12)
    save_codes(path, [(["a", "b", "c"], Code(latent))], model)
    assert (np.load(path) == latent.numpy()).all()
    assert read_codes(path, model)[0][0].latent.equal(latent)
    np.save(path, np.zeros((3, 18, 512)))
    with pytest.raises(LatentiaError, match=r"\(18, 512\).*\(6, 12\)"):
        read_codes(path, model)
