"""The manual's commands and programs, and examples/, run on tiny stand-ins for their files.

Those for published files have the published layouts, so that the importers run.
Only options that bound the work are added. The results' commands take hours, and are left out.
"""

import os
import re
import runpy
import shlex
import shutil
import zipfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import torch
from diffusers import AutoencoderKL
from PIL import Image
from published import Case, save_as_from_cuda
from support import fill, pixels, run, tiny_autoencoder, tiny_model

import latentia
from latentia import save_model
from latentia.families import registry as families
from latentia.metrics import registry as metrics
from latentia.training.registry import REGULARISERS

ROOT = Path(__file__).parents[1]
PORTRAIT = ROOT / "src/latentia/bundled/demo/astronaut.jpg"


def commands(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(), re.S)
    lines = "".join(blocks).replace("\\\n", " ").splitlines()
    # torchrun has tests of its own.
    found = (re.search(r"(?:^|-m )latentia (.*)", line) for line in lines)
    return [shlex.split(match[1], comments=True) for match in found if match]


PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if commands(page)]


def bounded(words):
    more = {"serve": ["--port", 0], "findings": ["--count", 2, "--refine", 1]}.get(words[0], [])
    if words[0] == "train" and words[1] != "painter":
        more = ["--steps", 2, "--batch-size", 4] + ["--size", 16] * (words[1] != "encoder")
        more += ["--preset", "small"] * ("paper" in words)
    elif words[0] == "evaluate":
        more = ["--metrics", "frechet" if "--against" in words else "mse", "--dino-size", 28]
        more += ["--limit", 2] * ("--json" in words)
    elif "--tune" in words:
        more = ["--tune", 1]
    elif "--refine" in words:
        more = ["--refine", 1]
    return [*words, *more]


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory, shared, portraits):
    folder = tmp_path_factory.mktemp("examples")
    for name in ("images", "shards", "test", "train", "real", "photos", "dark", "bright", "faces"):
        fill(folder / name, 24, (64, 64))
    with zipfile.ZipFile(shared / "data/omi512_train.zip") as archive:
        archive.extractall(folder / "sharp", archive.namelist()[:17])
    for name in ("photo", "picture", "first", "second", "a", "b", "holiday/one"):
        (path := folder / f"{name}.jpg").parent.mkdir(exist_ok=True)
        portraits[0].crop((100, 0, 356, 256)).save(path)
    shutil.make_archive(folder / "scans", "zip", folder / "holiday")
    for path in (folder / "dark").iterdir():
        shutil.copy(folder / "images/000.jpg", path)
    rows = (f"{n:03}.jpg,{n % 2},{n // 12}" for n in range(24))
    (folder / "labels.csv").write_text("\n".join(["file,beard,male", *rows]))
    (folder / "strengths.csv").write_text("file,smile,age\none.jpg,-1.5,")
    np.save(folder / "codes.npy", codes := np.random.default_rng(0).normal(size=(40, 3)))
    for name in ("before.csv", "after.csv"):
        np.savetxt(folder / name, codes, delimiter=",")
    for name in ("smile.pt", "age.pt"):
        torch.save(torch.randn(1, 16), folder / name)
    torch.save({"comp": torch.randn(3, 1, 16)}, folder / "ffhq_pca.pt")
    shutil.copy(shared / "conformance/nvidia-pickle-16/network.pkl", folder / "generator.pkl")
    save_as_from_cuda(Case(shared, "e4e-ffhq-1024").narrowed(), folder / "e4e_ffhq_encode.pt")
    AutoencoderKL(
        down_block_types=["DownEncoderBlock2D"] * 2,
        up_block_types=["UpDecoderBlock2D"] * 2,
        block_out_channels=[8, 8],
        norm_num_groups=2,
        sample_size=16,
    ).save_pretrained(folder / "stabilityai/sd-vae-ft-mse")
    (folder / "rates.toml").write_text(
        'train = "ae"\ndata = "train"\ntest = "test"\nseeds = [0]\n'
        'run = { steps = 1, size = 16 }\nevaluate.metrics = ["mse"]\nvariants.plain = {}'
    )
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_commands_run(page, stand_ins, detector_weights, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(stand_ins, tmp_path / "work"))
    monkeypatch.setattr(os, "environ", os.environ.copy())
    # The editor has tests of its own, in a browser.
    monkeypatch.setattr("latentia.editor.server.Server.run", lambda *_: None)
    made = set()
    for words in commands(page):
        made |= {
            value for option, value in zip(words, words[1:], strict=False) if option == "--out"
        }
        for word in {x for x in words if x not in made and not Path(x).exists()}:
            if word.startswith("runs/") or word == "mine.safetensors":
                model = (
                    tiny_autoencoder("ae") if word in ("runs/plain", "runs/ours") else tiny_model()
                )
                save_model(model, Path(word) / "model.safetensors" if "/" in word else Path(word))
            elif word.startswith(("results/", "samples/")):
                fill(Path(word), 8)
        if words[0] == "votes":
            shutil.copy(ROOT / "tests/store/format1/votes.sqlite", words[1])
        run(*bounded(words))
    assert [path for path in made if not Path(path).exists()] == []


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Runs some of a page's Python, with two steps to a run, and returns its variables."""
    monkeypatch.chdir(tmp_path)
    for name in ("train", "test", "bright"):
        fill(Path(name), 24)
    train, short = latentia.train, {"steps": 2, "batch_size": 4}
    monkeypatch.setattr(latentia, "train", lambda *args, **given: train(*args, **given | short))

    def run_blocks(page, *indices):
        blocks, names = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S), {}
        names["__name__"] = "__main__"
        for index in indices:
            exec(blocks[index], names)
        return names

    return run_blocks


def test_the_pipeline_programs_edit(program, detector_weights):
    for name in ("holiday", "dark"):
        Path(name).mkdir()
    for name in ("photo", "a", "b", "holiday/one"):
        Image.open(PORTRAIT).crop((100, 0, 356, 256)).save(f"{name}.jpg")
    for path in Path("bright").iterdir():
        Image.open(path).point(lambda level: level // 2).save(f"dark/{path.name}")
    program("README.md", 0)
    names = program("docs/python.md", 0)
    for result in ("edited.png", "smiling.jpg", *names["paths"]):
        assert np.abs(pixels(Path(result)) - pixels(Path("photo.jpg"))).max() > 50
    assert len(names["pictures"]) == 6 and "light" in latentia.load("mine.safetensors").directions


def test_the_training_program_measures(program):
    names = program("docs/python.md", 1)
    assert names["scores"].count == names["report"].count == 24


def test_the_extensions_train_and_score(program, monkeypatch):
    monkeypatch.setattr(families, "_FAMILIES", {x.name: x for x in families.families()})
    monkeypatch.setattr(metrics, "_METRICS", metrics.registered())
    with patch.dict(REGULARISERS):
        scores = program("docs/extending.md", 0, 1, 2)["scores"].reconstruction
    assert latentia.Pipeline.load("runs/linear").info().encoder == "linear"
    assert "regulariser/small" in Path("runs/small/curves.csv").read_text()
    assert scores.worst.mean**2 > scores.mse.mean


def run_script(name, *arguments):
    with patch("sys.argv", [name, *map(str, arguments)]):
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")


def test_the_photo_example_changes_the_mouth_alone(detector_weights, tmp_path):
    run_script("edit_photos.py", PORTRAIT, tmp_path, "--strength", -2)
    change = np.abs(pixels(tmp_path / "astronaut.jpg") - pixels(PORTRAIT))
    assert change[130:160, 200:250].mean() > 5 * change[300:].mean()
    assert (tmp_path / "sheet.png").exists()


@pytest.mark.parametrize("has_generator", [False, True])
def test_the_training_example_ends_in_a_model_that_edits(has_generator, tmp_path):
    start = ["--size", 16]
    if has_generator:
        save_model(tiny_model().generator, file := tmp_path / "generator.safetensors")
        start = ["--generator", file]
    images, out = fill(tmp_path / "images", 8), tmp_path / "out"
    run_script("train_editor.py", images, out, "--steps", 2, "--batch-size", 4, *start)
    pipe = latentia.Pipeline.load(out / "editor.safetensors")
    assert pipe.edit(images / "000.jpg", {"pc0": 2}, aligned=True).size == (16, 16)
    assert (out / "pc5.png").exists() and (out / "generator").exists() != has_generator


def test_the_research_example_compares_four_losses(tmp_path, capsys):
    run_script("own_loop.py", fill(tmp_path, 100), "--steps", 5, "--size", 8, "--seeds", 2)
    rows = re.findall(r"^\| ([a-z]+) (.*±.*)", capsys.readouterr().out, re.M)
    assert [name for name, _ in rows] == ["plain", "greg", "gaussian", "manipulation"]
    assert len({cells for _, cells in rows}) > 1
