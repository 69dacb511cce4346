"""Every command in the manual runs as written, on tiny stand-ins for the files that it names.

Those for published files have the published layouts, so that the importers run.
Only options that bound the work are added. The results' commands take hours, and are left out.
"""

import os
import re
import shlex
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from diffusers import AutoencoderKL
from published import Case, save_as_from_cuda
from support import fill, run, tiny_autoencoder, tiny_model

from latentia import save_model

ROOT = Path(__file__).parents[1]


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
