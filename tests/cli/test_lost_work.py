"""No command replaces anything but its own result of the same input, or finds out too late."""

import signal
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file
from support import fill, picture, pixels, run, tiny_first_stage, tiny_model

import latentia
from latentia.api import batch

FOREIGN = {
    "npy": lambda path: np.save(path, np.zeros((1, 6, 12), "f")),
    "npz": lambda path: np.savez(path, w=np.zeros((1, 6, 12), "f")),
    "pt": lambda path: torch.save(torch.zeros(1, 6, 12), path),
    "safetensors": lambda path: save_file({"latent": torch.zeros(1, 6, 12)}, path),
}


@pytest.fixture
def ours(model_file, tmp_path, monkeypatch):
    """Runs a command on the tiny model, beside two photos that share their name."""
    monkeypatch.chdir(tmp_path)
    for year in (2023, 2024):
        (tmp_path / str(year)).mkdir()
        picture(year).save(f"{year}/IMG_1.jpg")
    return lambda line, fails=False: run(*line.split(), "--model", model_file, fails=fails).stderr


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("suffix", FOREIGN)
def test_codes_replace_only_earlier_codes_of_their_images(ours, tmp_path, suffix):
    FOREIGN[suffix](theirs := tmp_path / f"theirs.{suffix}")
    before = theirs.read_bytes()
    assert "not made by Latentia" in ours(f"encode 2023 --out {theirs.name}", fails=True)
    assert theirs.read_bytes() == before
    for images in ("2023", "2023/IMG_1.jpg", "2023 2024"):
        ours(f"encode {images} --out c.{suffix}")
    assert "from these images" in ours(f"encode 2024 --out c.{suffix}", fails=True)
    assert "Wrote 2 pictures" in ours(f"decode c.{suffix} --out d")


def test_other_tools_read_marked_codes(ours):
    ours("encode 2023 --out c.npy"), ours("encode 2023 --out c.pt")
    tensor = torch.load("c.pt", weights_only=True, mmap=True)
    assert tensor.shape == (1, 6, 12) and (np.load("c.npy", "r") == tensor.numpy()).all()


def test_save_model_spares_a_published_checkpoint(tmp_path):
    FOREIGN["pt"](path := tmp_path / "e4e.pt")
    with pytest.raises(latentia.LatentiaError, match="not a Latentia model file"):
        latentia.save_model(tiny_model(), path)
    assert torch.load(path).shape == (1, 6, 12)


@pytest.mark.parametrize("format", ["png", "jpg", "webp"])
def test_a_namesake_gets_its_own_file_and_finds_it_again(ours, tmp_path, format):
    ours(f"edit 2023/IMG_1.jpg --out e --format {format}")
    ours(f"edit 2024/IMG_1.jpg --out e --format {format}")
    first, second, before = f"IMG_1.{format}", f"IMG_1-2.{format}", contents(tmp_path / "e")
    assert before.keys() == {first, second}
    assert not any(text in before[first] for text in (b"IMG_1", tmp_path.name.encode()))
    (tmp_path / "2024").rename("moved")
    ours(f"edit moved --by wobble=2 --out e --format {format}")
    after = contents(tmp_path / "e")
    assert after[first] == before[first] and after[second] != before[second]
    ours(f"edit moved 2023 --out e --format {format}")
    assert contents(tmp_path / "e") == before


def test_codes_of_namesakes_decode_side_by_side(ours, tmp_path):
    for year in (2023, 2024, 2023):
        ours(f"encode {year} --out {year}.npz"), ours(f"decode {year}.npz --out d")
    assert contents(tmp_path / "d").keys() == {"IMG_1.png", "IMG_1-2.png"}


@pytest.mark.parametrize(
    "command",
    [
        "edit {} --out out/r.jpg",
        "align {} --out out/r.png",
        "sweep {} --by wobble=1 --frames 2 --out out/r.gif",
        "interpolate {} third.png --steps 1 --out out",
    ],
)
def test_a_named_result_of_another_photo_is_kept(ours, tmp_path, command):
    picture().save("third.png")
    ours(command.format(2023)), ours(command.format(2023))
    before = contents(tmp_path / "out")
    assert "from this input" in ours(command.format(2024), fails=True)
    assert contents(tmp_path / "out") == before


def test_samples_of_another_model_are_kept(ours, tmp_path):
    ours("sample --count 1 --out s"), ours("sample --count 2 --out s")
    latentia.save_model(tiny_model(1), tmp_path / "other.safetensors")
    run("sample", "--model", "other.safetensors", "--out", "s", fails=True)


def test_a_result_that_was_retouched_elsewhere_is_kept(ours):
    ours("edit 2023 --out r.jpg")
    with Image.open("r.jpg") as image:
        exif = image.getexif()
        exif[0x0131] = "GIMP"
        image.save("r.jpg", exif=exif)
    assert "not made by Latentia" in ours("edit 2023 --out r.jpg", fails=True)


@pytest.mark.parametrize(
    "command",
    [
        "edit bad --out file",
        "align bad --out file/deeper",
        "encode bad --out file/c.npz",
        "decode bad/0.npz --out file",
        "sample --out file",
        "interpolate bad --out file",
        "sweep bad --out file/s.gif",
        "evaluate bad --out file",
        "evaluate bad --statistics file/s.safetensors",
        "diagnose bad --out file/r.html",
        "findings --out file/r.html",
        "directions folders bad bad --name x --out file/m.safetensors",
        "train encoder bad --out file",
    ],
)
def test_an_out_that_is_a_file_is_found_before_any_image_is_read(ours, tmp_path, command):
    (tmp_path / "bad").mkdir()
    for name in ("file", "bad/0.npz", "bad/1.jpg", "bad/2.jpg"):
        (tmp_path / name).write_text("text")
    (line,) = ours(command, fails=True).splitlines()
    assert "file is a file, not a folder" in line


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("encode 2023 --out folder.npz", "is a folder"),
        ("edit 2023 2024 --out r.jpg", "several pictures"),
        ("edit 2023 --out r.tiff", ".png, .jpg or .webp"),
        ("edit 2023 --out r.jpg --format png", "Leave --format out"),
        ("edit 2023 --out e --format gif", "png, jpg or webp"),
        ("directions folders 2023 2024 --name x --out other.safetensors", "another model"),
    ],
)
def test_an_unfit_out_is_refused(ours, tmp_path, command, cause):
    (tmp_path / "folder.npz").mkdir()
    latentia.save_model(tiny_model(1), tmp_path / "other.safetensors")
    before = set(tmp_path.rglob("*"))
    assert cause in ours(command, fails=True) and set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("name", ["x.pt", "x.bin", "x.onnx"])
def test_convert_makes_no_folder_of_a_files_name(tmp_path, name):
    latentia.save_model(tiny_first_stage(), tmp_path / "m.safetensors")
    result = run("convert", tmp_path / "m.safetensors", "--out", tmp_path / name, fails=True)
    assert ".safetensors" in result.stderr and not (tmp_path / name).exists()


def test_sigterm_leaves_the_old_file_and_no_partial_one(tmp_path):
    script = (
        "import pathlib, signal, sys; from latentia.io.files import atomic_write\n"
        "with atomic_write(pathlib.Path(sys.argv[1])) as file:\n"
        "    file.write(b'half'), signal.raise_signal(signal.SIGTERM)"
    )
    (tmp_path / "kept").write_text("old")
    ended = subprocess.run([sys.executable, "-c", script, tmp_path / "kept"])
    assert ended.returncode == -signal.SIGTERM and contents(tmp_path) == {"kept": b"old"}


@pytest.mark.parametrize("suffix", ["safetensors", "npz", "npy"])
def test_codes_decode_with_the_bundled_model_that_made_them(tmp_path, monkeypatch, suffix):
    (bundled := tmp_path / "bundled" / "faces").mkdir(parents=True)
    FOREIGN["safetensors"](bundled / "landmarks.safetensors")
    models = {"new": tiny_first_stage(), "old": tiny_model(), "alike": tiny_model(1)}
    if suffix == "npy":
        del models["alike"]
    for name, model in models.items():
        latentia.save_model(model, bundled.with_name(f"{name}.safetensors"))
    monkeypatch.setattr("latentia.io.store.model_file.BUNDLED", bundled.parent)
    monkeypatch.setattr(batch, "DEFAULT_MODEL", "new")
    file = tmp_path / f"c.{suffix}"
    run("encode", fill(tmp_path / "in", 1), "--model", "old", "--out", file)
    run("decode", file, "--out", tmp_path / "found.png")
    run("decode", file, "--model", "old", "--out", tmp_path / "named.png")
    assert (pixels(tmp_path / "found.png") == pixels(tmp_path / "named.png")).all()
