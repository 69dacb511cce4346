"""The commands, on a tiny model."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image
from support import TINY_ENCODER, fill, picture, pixels, run, tiny_model

import latentia
from latentia.families.build import new_model
from latentia.families.encoders.config import InverterConfig
from latentia.io.images.tensors import to_image, to_tensor


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_help_does_not_import_torch():
    command = [sys.executable, "-X", "importtime", "-m", "latentia", "train", "encoder", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--save-every" in result.stdout and "torch" not in result.stderr


def test_an_aligned_edit_is_the_models_own_output_without_the_location(tmp_path, model_file):
    exif, image, model = Image.Exif(), picture(0, (16, 16)), tiny_model()
    exif.get_ifd(0x8825)[2] = (52.0, 31.0, 0.0)
    image.save(tmp_path / "a.png", exif=exif)
    flags = ["--model", model_file, "--aligned", "--by", "wobble=3", "--by", "wobble=-1"]
    run("edit", tmp_path / "a.png", *flags, "--out", tmp_path / "out")
    code = model.encode(to_tensor(image)[None]).moved(2 * model.directions["wobble"])
    with Image.open(tmp_path / "out" / "a.png") as saved:
        assert np.abs(pixels(saved) - pixels(to_image(model.decode(code)[0]))).max() <= 1
        assert "edited" in saved.info["Description"] and not saved.getexif()


def test_bad_files_are_named_and_the_rest_finish(tmp_path, model_file):
    folder = fill(tmp_path / "in", 2)
    (folder / "[bold]\x1b.jpg").write_text("<html>")
    (folder / "notes.txt").write_text("stray")
    (tmp_path / "cut.zip").write_bytes(b"PK")
    inputs = [folder, tmp_path / "absent.jpg", tmp_path / "cut.zip"]
    flags = ["--model", model_file, "--aligned", "--out", tmp_path / "out"]
    result = run("edit", *inputs, *flags, fails=True)
    assert names(tmp_path / "out") == ["000.png", "001.png"]
    assert all(name in result.stderr for name in ("[bold]\\x1b.jpg", "absent.jpg", "cut.zip"))
    assert "notes" not in result.stderr and not result.stdout


@pytest.mark.parametrize(
    ("edit", "message"),
    [("smile=2", "It has wobble"), ("wobble", "NAME=STRENGTH"), ("wobble=nan", "NAME=STRENGTH")],
)
def test_a_bad_edit_is_refused(tmp_path, model_file, edit, message):
    flags = ["--model", model_file, "--by", edit, "--out", tmp_path / "out"]
    assert message in run("edit", fill(tmp_path / "in", 1), *flags, fails=True).stderr


@pytest.mark.parametrize("suffix", ["safetensors", "npz"])
def test_encode_then_decode_equals_edit(tmp_path, model_file, suffix):
    folder, codes = fill(tmp_path / "in", 70), tmp_path / f"codes.{suffix}"
    flags = ["--model", model_file, "--by", "wobble=1", "--out"]
    run("encode", folder, "--model", model_file, "--out", codes)
    run("decode", codes, *flags, tmp_path / "decoded")
    run("edit", folder, "--aligned", *flags, tmp_path / "edited")
    assert names(tmp_path / "decoded") == names(tmp_path / "edited")
    for path in (tmp_path / "edited").iterdir():
        assert np.abs(pixels(path) - pixels(tmp_path / "decoded" / path.name)).max() <= 1


def test_codes_never_replace_a_model(tmp_path, model_file):
    before, other = model_file.read_bytes(), tmp_path / "other.safetensors"
    other.write_bytes(before)
    for out in (model_file, other):
        run("encode", fill(tmp_path / "in", 1), "--model", model_file, "--out", out, fails=True)
        assert out.read_bytes() == before


def test_a_seed_fixes_the_samples_whatever_their_count(tmp_path, model_file):
    for out, count, seed in (("a", 3, 5), ("b", 2, 5), ("c", 1, 6)):
        run(
            "sample",
            "--model",
            model_file,
            "--count",
            count,
            "--seed",
            seed,
            "--out",
            tmp_path / out,
        )
    a, b, c = ([p.read_bytes() for p in sorted((tmp_path / out).iterdir())] for out in "abc")
    assert a[:2] == b and len({*a, *c}) == 4 and b"generated" in a[0]


def test_info(model_file):
    facts = json.loads(run("info", model_file, "--json").stdout)
    assert (facts["size"], facts["directions"], facts["detail_values"]) == (16, ["wobble"], 1024)
    assert "unstated" in run("info", model_file).stdout


def test_pca_directions_join_a_copy_of_the_model(tmp_path, model_file):
    out = tmp_path / "new.safetensors"
    flags = ["directions", "pca", "--model", model_file, "--count", 2, "--layers", "0-2"]
    run(*flags, "--out", out)
    model = latentia.load(out)
    direction = model.directions["pc1"]
    along = model.sample(5000, torch.Generator().manual_seed(1)).flatten(1) @ direction.flatten()
    assert list(model.directions) == ["wobble", "pc0", "pc1"] and not direction[3:].any()
    assert (along.std() / direction.square().sum()).item() == pytest.approx(1, abs=0.05)
    assert "is an input" in run(*flags, "--out", model_file, fails=True).stderr
    assert "other directions" in run(*flags, "--name", "x", "--out", out, fails=True).stderr


def test_a_generator_alone_samples_but_cannot_fit_directions(tmp_path):
    latentia.save_model(tiny_model().generator, tmp_path / "model.safetensors")
    run("sample", "--model", tmp_path, "--count", 1, "--out", tmp_path / "out")
    flags = ["--model", tmp_path, "--name", "x", "--out", tmp_path / "b.safetensors"]
    result = run("directions", "folders", tmp_path / "out", tmp_path / "out", *flags, fails=True)
    assert "train encoder" in result.stderr


def test_a_large_model_edits_with_no_compiler_or_gpu(tmp_path):
    shape = {"widths": (8, 8, 8, 8, 128, 8), "latent_size": 8}
    model = new_model(InverterConfig(generator=shape, encoder=TINY_ENCODER | {"kind": "e4e"}))
    model.directions["any"] = torch.ones(model.latent_shape)
    latentia.save_model(model, tmp_path / "model.safetensors")
    edit = "edit", fill(tmp_path / "in", 1), "--aligned", "--by", "any=1", "--model", tmp_path
    script = "import sys, latentia.cli as x; x.app(standalone_mode=False); print(*sys.modules)"
    bare = os.environ | {"PATH": "", "CUDA_VISIBLE_DEVICES": ""}
    command = [sys.executable, "-c", script, *edit, "--out", tmp_path]
    imported = subprocess.check_output(command, env=bare, text=True).split()
    assert pixels(tmp_path / "000.png").shape == (128, 128, 3)
    assert "torch._dynamo" not in imported and "torch.utils.cpp_extension" not in imported
