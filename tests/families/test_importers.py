"""Variants of the published layouts, and files that must be refused."""

import argparse
import os
import pickle
import re

import numpy as np
import pytest
import torch
from published import Case, save_as_from_cuda, save_nvidia_pickle, save_tensorflow_pickle

import latentia
from latentia import Code, LatentiaError
from latentia.families.encoders.e4e import likelier
from latentia.families.stylegan2 import nvidia
from latentia.io.foreign.unpickle import as_tensor, read_foreign

LATENT = torch.randn(2, 6, 32, generator=torch.Generator().manual_seed(0))


@pytest.fixture
def nvidia_file(shared):
    return shared / "conformance" / "nvidia-pickle-16" / "network.pkl"


@pytest.fixture
def state(nvidia_file):
    return nvidia.state_of(read_foreign(nvidia_file)["G_ema"])


@pytest.fixture
def variables(shared):
    network = read_foreign(shared / "conformance" / "tensorflow-pickle-16" / "network.pkl")[2]
    parts = [network, *network["components"].values()]
    return {name: as_tensor(x).numpy() for part in parts for name, x in part["variables"]}


@pytest.fixture
def e4e(shared):
    return Case(shared, "e4e-ffhq-1024").narrowed()


def from_state(tmp_path, state, settings=None, **shared):
    return latentia.load(
        save_nvidia_pickle(tmp_path / "g.pkl", {"G_ema": state}, settings, **shared)
    )


def refusal(*files):
    with pytest.raises(LatentiaError) as caught:
        latentia.load(list(files))
    message = str(caught.value)
    assert files[0].name in message and message.endswith(".") and ". " not in message
    return message


def test_both_layouts_of_one_generator_draw_the_same(tmp_path, state):
    theirs = {"input.input": state["synthesis.b4.const"][None]}
    styled = {"conv1": "b4.conv1"} | {f"convs.{n}": f"b{8 << n // 2}.conv{n % 2}" for n in range(4)}
    rgbs = {"to_rgb1": "b4.torgb", "to_rgbs.0": "b8.torgb", "to_rgbs.1": "b16.torgb"}
    for index, (name, layer) in enumerate((styled | rgbs).items()):
        own = {k.removeprefix(f"synthesis.{layer}."): x for k, x in state.items()}
        theirs[f"{name}.conv.weight"] = own["weight"][None]
        theirs |= {f"{name}.conv.modulation.{k}": own[f"affine.{k}"] for k in ("weight", "bias")}
        if name in rgbs:
            theirs[f"{name}.bias"] = own["bias"].view(1, 3, 1, 1)
        else:
            theirs[f"{name}.activate.bias"] = own["bias"]
            theirs[f"{name}.noise.weight"] = own["noise_strength"][None]
            theirs[f"noises.noise_{index}"] = own["noise_const"][None, None]
    for n in range(2):
        theirs |= {f"style.{n + 1}.{k}": state[f"mapping.fc{n}.{k}"] for k in ("weight", "bias")}
    content = {"g_ema": theirs, "args": argparse.Namespace(size=1024)}
    first, second = (
        latentia.load(save_as_from_cuda(content, tmp_path / "g.pt")),
        from_state(tmp_path, state),
    )
    assert first.decode(Code(LATENT)).equal(second.decode(Code(LATENT)))
    # With no stored mean, it is measured.
    drawn = first.sample(20_000, torch.Generator().manual_seed(1))[:, 0]
    assert ((first.average - drawn.mean(0)).abs() < 0.06 * drawn.std(0)).all()


def test_a_generator_without_noise_draws_as_if_its_strength_were_zero(tmp_path, state):
    silent = {k: 0 * x if k.endswith("noise_strength") else x for k, x in state.items()}
    bare = {k: x for k, x in state.items() if "noise" not in k}
    first, second = (from_state(tmp_path, x).decode(Code(LATENT)) for x in (silent, bare))
    assert first.equal(second)


def test_a_grey_generator_fills_all_channels(tmp_path, state):
    grey = {k: x[:1] if k.endswith(("torgb.weight", "torgb.bias")) else x for k, x in state.items()}
    red = from_state(tmp_path, state).decode(Code(LATENT))[:, :1]
    assert torch.allclose(from_state(tmp_path, grey).decode(Code(LATENT)), red, atol=1e-5)


def leaky(x):
    return np.maximum(x, 0.2 * x) * 2**0.5


def unit(x):
    return x / np.sqrt(np.square(x).mean(1, keepdims=True))


def test_a_mapping_of_any_sizes_and_pace(tmp_path, state):
    state |= {"mapping.fc0.weight": torch.randn(9, 5), "mapping.fc0.bias": torch.randn(9)}
    state |= {"mapping.fc1.weight": torch.randn(32, 9)}
    paces = {name: {"bias_gain": np.float64(0.5)} for name in ("fc0", "fc1")}
    model, z = from_state(tmp_path, state, paces), torch.randn(3, 5)
    x = unit(z.numpy())
    for n in range(2):
        weight, bias = (state[f"mapping.fc{n}.{part}"].numpy() for part in ("weight", "bias"))
        x = leaky(0.5 * (x @ weight.T / weight.shape[1] ** 0.5 + bias))
    assert np.allclose(model.map(z)[:, 0], x, atol=1e-4)
    latentia.save_model(model, tmp_path / "g.safetensors")
    assert latentia.load(tmp_path / "g.safetensors").sample(2, torch.Generator()).shape == (
        2,
        6,
        32,
    )


@pytest.mark.parametrize("scope", ["LabelConcat", "LabelEmbed"])
def test_both_kinds_of_tensorflow_label(tmp_path, variables, scope):
    rng, labels = np.random.default_rng(0), [2, 0]
    embedding, bias, z = rng.normal(size=(3, 32)), rng.normal(size=32), rng.normal(size=(2, 32))
    variables |= {f"{scope}/weight": 3 * embedding, "Dense0/weight": rng.normal(0, 100, (64, 32))}
    if scope == "LabelEmbed":
        variables["LabelEmbed/bias"] = bias
        x = np.hstack((unit(z), unit(3**0.5 * embedding[labels] + bias)))
    else:
        x = unit(np.hstack((z, 3 * embedding[labels])))
    for n in range(8):
        weight = variables[f"Dense{n}/weight"]
        x = leaky(0.01 * (x @ weight / len(weight) ** 0.5 + variables[f"Dense{n}/bias"]))
    model = latentia.load(save_tensorflow_pickle(tmp_path / "g.pkl", variables))
    assert np.allclose(model.map(torch.tensor(z).float(), torch.tensor(labels))[:, 0], x, atol=1e-4)


@pytest.mark.parametrize("protocol", [3, 4, 5])
def test_numpy_arrays_are_read_in_any_order_of_bytes_and_axes(tmp_path, protocol):
    values = np.arange(6).reshape(2, 3)
    arrays = [values.astype("<f2"), values.astype(">f8"), np.asfortranarray(values)]
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(arrays, protocol))
    assert all(as_tensor(x).tolist() == values.tolist() for x in read_foreign(tmp_path / "a.pkl"))


def test_a_narrow_encoder_needs_no_sizes_and_no_stored_noise(tmp_path, e4e):
    e4e["opts"]["stylegan_size"] = 256
    e4e["latent_avg"] = e4e["latent_avg"][0]
    model = latentia.load(save_as_from_cuda(e4e, tmp_path / "e4e.pt"))
    assert (model.size, model.latent_shape, model.shape.widths) == (1024, (18, 16), (2, 4, 8, 16))
    assert model.start.eq(e4e["latent_avg"]).all() and "non-commercial" in model.config.card.licence


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x | {"state_dict": {f"module.{k}": v for k, v in x["state_dict"].items()}},
        lambda x: (
            x
            | {"state_dict": {k.replace(".", ".module.", 1): v for k, v in x["state_dict"].items()}}
        ),
        lambda x: x["state_dict"] | {"latent_avg": x["latent_avg"]},
    ],
)
def test_an_e4e_file_that_was_saved_again_is_the_same_model(tmp_path, e4e, change):
    whole = latentia.load(save_as_from_cuda(e4e, tmp_path / "a.pt"))
    model = latentia.load(save_as_from_cuda(change(e4e), tmp_path / "b.pt"))
    images = torch.rand(1, 3, 256, 256)
    assert model.config == whole.config and model.config.card.faces
    assert model.encode(images).latent.equal(whole.encode(images).latent)


def test_a_missing_mean_code_is_measured(tmp_path, e4e):
    del e4e["latent_avg"]
    model = latentia.load(save_as_from_cuda(e4e, tmp_path / "e4e.pt"))
    codes = model.sample(4000, torch.Generator().manual_seed(3))
    assert (model.start - codes.mean(0)).norm() < 0.05 * codes.std(0).norm()


def test_of_two_readings_the_one_that_inverts_is_taken():
    right, wrong = latentia.load("faces64"), latentia.load("faces64")
    wrong.start += 3 * right.directions["age"]
    assert likelier(wrong, right) is right and likelier(right, wrong) is right


def drop(state, *parts):
    for name in [name for name in state if any(part in name for part in parts)]:
        del state[name]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda x: drop(x["state_dict"], "styles.16", "styles.17"), "for 512 px.*makes 1024 px"),
        (lambda x: drop(x["state_dict"], "decoder."), r"decoder.\*, are missing"),
        (lambda x: drop(x["state_dict"], "latlayer1"), "tensors are missing"),
        (lambda x: x["latent_avg"][3].fill_(torch.inf), "NaN or infinite"),
        (
            lambda x: x["state_dict"]["encoder.latlayer1.bias"].fill_(torch.nan),
            "latlayer1.bias has NaN",
        ),
        (lambda x: x["state_dict"].update({"extra.weight": torch.ones(1)}), "its part extra"),
        (lambda x: x["opts"].update(encoder_type="Novel"), "its encoder_type is Novel"),
    ],
)
def test_a_faulty_encoder_is_refused_with_its_cause(tmp_path, e4e, change, cause):
    change(e4e)
    assert re.search(cause, refusal(save_as_from_cuda(e4e, tmp_path / "e4e.pt")))


def test_other_generators_are_named(tmp_path, state, variables):
    third = {"synthesis.input.weight": torch.ones(4, 4), "synthesis.L0_36_512.bias": torch.ones(4)}
    assert "StyleGAN3" in refusal(save_nvidia_pickle(tmp_path / "a.pkl", {"G_ema": third}))
    assert "StyleGAN3" in refusal(save_as_from_cuda(third, tmp_path / "a.pt"))
    first = {"4x4/Const/StyleMod/weight": np.ones((4, 4))}
    assert "StyleGAN 1" in refusal(save_tensorflow_pickle(tmp_path / "a.pkl", first))
    file = save_tensorflow_pickle(tmp_path / "a.pkl", variables, nonlinearity="relu")
    assert "nonlinearity is relu" in refusal(file)
    state["synthesis.b8.resample_filter"] = torch.ones(4, 4) / 16
    assert "filter" in refusal(save_nvidia_pickle(tmp_path / "a.pkl", {"G_ema": state}))


def test_a_tall_generator_is_refused_as_not_square(tmp_path, state, e4e):
    state = {k: x[..., : x.shape[-1] // 2] if k.endswith("const") else x for k, x in state.items()}
    assert "not square" in refusal(save_nvidia_pickle(tmp_path / "a.pkl", {"G_ema": state}))
    e4e["state_dict"]["decoder.input.input"] = e4e["state_dict"]["decoder.input.input"][..., :2]
    assert "4x2" in refusal(save_as_from_cuda(e4e, tmp_path / "e4e.pt"))


def test_files_of_two_models_are_not_mixed(nvidia_file):
    assert "do not belong to one model" in refusal(nvidia_file, nvidia_file)


@pytest.mark.parametrize("share", [0, 0.001, 0.3, 0.999])
@pytest.mark.parametrize("form", ["zip", "legacy", "nvidia", "tensorflow"])
def test_a_truncated_file_is_called_that(shared, tmp_path, state, form, share):
    file = tmp_path / "cut.pt"
    if form in ("zip", "legacy"):
        torch.save(state, file, _use_new_zipfile_serialization=form == "zip")
    else:
        file.write_bytes(
            (shared / "conformance" / f"{form}-pickle-16" / "network.pkl").read_bytes()
        )
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    assert "truncated" in refusal(file)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<!DOCTYPE html><title>Google Drive - Virus scan warning</title>", "HTML page"),
        ("\ufeff\n  <html>", "HTML page"),
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("Not found", "not a checkpoint"),
        ("cannot find that file\nsorry\n", "not a checkpoint"),
    ],
)
def test_a_failed_download_is_named(tmp_path, text, cause):
    (tmp_path / "e4e.pt").write_text(text, "utf-8")
    assert cause in refusal(tmp_path / "e4e.pt")


def test_nested_pickles_and_object_arrays_cannot_run_code(tmp_path, variables):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    class Storage:
        def __reduce__(self):
            return torch.storage._load_from_bytes, (pickle.dumps(Trap(), 2),)

    (tmp_path / "a.pkl").write_bytes(pickle.dumps({"G_ema": Storage()}))
    assert "could run code" in refusal(tmp_path / "a.pkl")
    variables["lod"] = np.array([Trap()])
    assert "could run code" in refusal(save_tensorflow_pickle(tmp_path / "a.pkl", variables))
    variables["lod"] = np.array(["text"], object)
    assert "wrong shape" in refusal(save_tensorflow_pickle(tmp_path / "a.pkl", variables))
    assert not (tmp_path / "sprung").exists()
