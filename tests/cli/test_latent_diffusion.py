"""Latent diffusion from the command line, and against plain diffusers."""

import json

import numpy as np
import pytest
import torch
from diffusers import AutoencoderKL, DiffusionPipeline
from support import fill, picture, pixels, run, tiny_first_stage

import latentia
from latentia import Code, LatentiaError
from latentia.families.ldm import model as first_stage
from latentia.io.images.tensors import to_image, to_tensor

SD = "stabilityai/sd-vae-ft-mse"


@pytest.fixture(scope="module")
def original():
    return AutoencoderKL.from_pretrained(SD).requires_grad_(False)


@pytest.fixture
def folder(tmp_path):
    """Someone's AutoencoderKL, inside their pipeline's folder."""
    torch.manual_seed(0)
    blocks = {
        "down_block_types": ["DownEncoderBlock2D"] * 3,
        "up_block_types": ["UpDecoderBlock2D"] * 3,
    }
    sizes = {"block_out_channels": [8] * 3, "norm_num_groups": 2, "latent_channels": 3}
    odd = {
        "use_quant_conv": False,
        "use_post_quant_conv": False,
        "act_fn": "relu",
        "shift_factor": 0.1,
    }
    AutoencoderKL(**blocks, **sizes, **odd, sample_size=32).save_pretrained(tmp_path / "theirs/vae")
    return tmp_path / "theirs"


def test_stable_diffusions_autoencoder_gives_diffusers_own_outputs(original, portraits):
    model, image = latentia.load(SD), to_tensor(portraits[0].resize((72, 56)))[None]
    code, wanted = model.encode(image), original.encode(image).latent_dist.mean
    assert code.latent.shape == (1, 4, 7, 9) and torch.allclose(code.latent, wanted, atol=1e-3)
    assert torch.allclose(model.decode(code), original.decode(wanted).sample, atol=1e-4)
    with pytest.raises(LatentiaError, match="no prior"):
        model.sample(1, torch.Generator())


def test_its_fine_tuning_with_a_gaussian_loss_reloads_in_plain_diffusers(original, tmp_path):
    (tmp_path / "run.toml").write_text("losses.perceptual = 0\nregulariser.window = 0")
    options = ["--size", 16, "--steps", 2, "--regulariser", "gaussian", "--kl-weight", 0]
    options += ["--config", tmp_path / "run.toml", "--out", tmp_path / "run"]
    run("train", "kl", fill(tmp_path / "data", 4), "--model", SD, *options)
    run("convert", tmp_path / "run", "--out", tmp_path / "vae")
    tuned, ours = AutoencoderKL.from_pretrained(tmp_path / "vae"), latentia.load(tmp_path / "run")
    assert tuned.config.scaling_factor == original.config.scaling_factor
    gap = (tuned.encoder.conv_out.weight - original.encoder.conv_out.weight).abs().max()
    assert 0 < gap < 1e-4
    image = torch.rand(1, 3, 16, 16)
    assert torch.allclose(tuned(image).sample, ours.decode(ours.encode(image)), atol=1e-4)
    assert "autoencoder/gaussian" in (tmp_path / "run" / "curves.csv").read_text()


@pytest.mark.parametrize("suffix", [".safetensors", ".npz"])
def test_photos_of_any_sizes_come_back_at_those_sizes(folder, tmp_path, suffix):
    photos, model = tmp_path / "photos", latentia.load(folder)
    photos.mkdir()
    sizes = {"a": (48, 32), "b": (37, 21), "c": (39, 22)}
    for name, size in sizes.items():
        picture(0, size).save(photos / f"{name}.png")
    for inputs in ([photos], [photos / "b.png", photos / "c.png"]):
        (tmp_path / f"codes{suffix}").unlink(missing_ok=True)
        run("encode", *inputs, "--model", folder, "--out", tmp_path / f"codes{suffix}")
        run("decode", tmp_path / f"codes{suffix}", "--model", folder, "--out", tmp_path / "out")
        for name, size in sizes.items():
            wanted = to_image(model.decode(model.encode(to_tensor(picture(0, size))[None]))[0])
            assert wanted.size == size
            assert np.abs(pixels(tmp_path / "out" / f"{name}.png") - pixels(wanted)).max() <= 1
    bare = ["encode", photos, "--model", folder, "--out", tmp_path / "codes.npy"]
    assert "differ in size" in run(*bare, fails=True).stderr
    run(*bare, "--size", 24)
    assert np.load(tmp_path / "codes.npy").shape == (3, 3, 6, 6)


def test_large_photos_are_tiled_as_diffusers_tiles_them(folder, monkeypatch):
    monkeypatch.setattr(first_stage, "WHOLE_PIXELS", 64**2)
    monkeypatch.setattr(first_stage, "TILE", 32)
    model, theirs = latentia.load(folder), AutoencoderKL.from_pretrained(folder / "vae")
    theirs.enable_tiling()
    image, sides = to_tensor(picture(0, (100, 76)))[None], []
    model.vae.encoder.register_forward_pre_hook(lambda _, x: sides.append(max(x[0].shape[2:])))
    assert torch.allclose(model.decode(model.encode(image)), theirs(image).sample, atol=1e-4)
    assert max(sides) == 32


def test_evaluate_and_diagnose_need_no_prior(folder, tmp_path):
    photos = fill(tmp_path / "photos", 24)
    scores = json.loads(
        run("evaluate", photos, "--model", folder, "--metrics", "mse", "--json").stdout
    )
    assert scores["size"] == 16 and scores["round_trip"]["change_mse"]["mean"] > 0
    options = ["--model", folder, "--size", 24, "--out", tmp_path / "report.html", "--json"]
    facts = json.loads(run("diagnose", photos, *options).stdout)
    assert (facts["dimensions"], facts["per_position"]["dimensions"]) == (3 * 6 * 6, 3)
    assert "per position" in (tmp_path / "report.html").read_text()


def test_positions_are_judged_apart_from_the_whole(tmp_path):
    rng = np.random.default_rng(0)
    same_everywhere = rng.normal(size=(400, 4, 1, 1)) + 0.01 * rng.normal(size=(400, 4, 5, 5))
    uneven = rng.normal(size=(400, 4, 5, 5)) * np.geomspace(0.1, 10, 5)
    for maps, wanted in ((same_everywhere, True), (uneven, False)):
        np.save(tmp_path / "maps.npy", maps)
        facts = json.loads(run("diagnose", tmp_path / "maps.npy", "--json").stdout)
        assert facts["gaussian"] and facts["per_position"]["gaussian"] == wanted


@pytest.mark.parametrize("start", ["new", "theirs"])
def test_both_stages_train_and_sample_the_same_in_plain_diffusers(folder, tmp_path, start):
    common = [fill(tmp_path / "data", 6), "--size", 16, "--steps", 2, "--batch-size", 2]
    if start == "new":
        run("train", "kl", *common, "--out", folder := tmp_path / "first")
        run("sample", "--model", folder, "--count", 1, "--out", tmp_path / "gaussian")
    run("train", "diffusion", *common, "--model", folder, "--out", tmp_path / "run")
    run(
        "sample", "--model", tmp_path / "run", "--count", 1, "--steps", 5, "--out", tmp_path / "out"
    )
    run("convert", tmp_path / "run", "--out", tmp_path / "pipeline")
    pipeline = DiffusionPipeline.from_pretrained(tmp_path / "pipeline")
    (made,) = pipeline(generator=torch.Generator().manual_seed(0), num_inference_steps=5).images
    assert np.abs(pixels(made) - pixels(tmp_path / "out" / "seed0-00000.png")).max() <= 1
    ours, image = latentia.load(tmp_path / "run"), torch.rand(1, 3, 16, 16)
    assert torch.allclose(pipeline.vqvae(image).sample, ours.decode(ours.encode(image)), atol=1e-4)
    again = run("convert", tmp_path / "run", "--out", tmp_path / "pipeline", fails=True)
    assert "not an empty folder" in again.stderr


def test_the_sampler_can_be_chosen(tmp_path, model_file):
    model = tiny_first_stage()
    latentia.save_model(model, tmp_path / "m.safetensors")
    command = ["sample", "--count", 1, "--out", tmp_path, "--sampler"]
    run(*command, "ddpm", "--model", tmp_path / "m.safetensors")
    ddim = to_image(model.decode(Code(model.sample(1, torch.Generator().manual_seed(0))))[0])
    assert np.abs(pixels(tmp_path / "seed0-00000.png") - pixels(ddim)).max() > 10
    assert "Only a diffusion" in run(*command, "ddpm", "--model", model_file, fails=True).stderr


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"_class_name": "VQModel"}, "holds a VQModel"), ({"layers_per_block": 2}, "do not fit")],
)
def test_another_folder_is_refused(folder, change, cause):
    config = folder / "vae" / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    assert cause in run("info", folder, fails=True).stderr
