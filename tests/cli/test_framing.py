"""Every command shows a model the same part of a photo."""

import json
import zipfile

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from support import fill, picture, pixels, run, tiny_model

import latentia
from latentia.faces.framing import FacePicker
from latentia.io.images.alignment import Frame

# Where the stand-in detector sees a face in any picture but a blank one.
LEFT, TOP, SIDE = 20, 10, 64
TRAIN = "train", "ae", "--size", 16, "--batch-size", 2


@pytest.fixture
def searched(monkeypatch):
    """The pictures that the stand-in detector was shown. One of 200 px is a crop to it, nearly."""
    seen = []

    def find(self, photo):
        seen.append(photo)
        if not np.ptp(photo.image):
            return []
        if photo.image.size == (200, 200):
            return [Frame(np.array([103.0, 98.0]), np.array([105.0, 4.0]))]
        return [Frame(np.array([LEFT, TOP]) + SIDE / 2, np.array([SIDE / 2, 0]))]

    monkeypatch.setattr(FacePicker, "find", find)
    return seen


@pytest.fixture
def faces_model(model_file, tmp_path):
    run("convert", model_file, "--faces", "--out", tmp_path / "faces.safetensors")
    return "--model", tmp_path / "faces.safetensors"


def weights(folder):
    return latentia.load(folder).fingerprint()


def test_commands_see_the_crops_that_align_writes(tmp_path, searched, faces_model):
    photos, crops = fill(tmp_path / "photos", 4, (160, 120)), tmp_path / "crops"
    run("align", photos, *faces_model, "--out", crops)
    face = Image.open(photos / "000.jpg").crop((LEFT, TOP, LEFT + SIDE, TOP + SIDE))
    assert np.abs(pixels(crops / "000.png") - pixels(face.resize((16, 16)))).mean() < 2

    def seen(folder, *flags):
        out, scores = tmp_path / f"{folder.name}.npy", ("--metrics", "mse", "--json")
        run("encode", folder, *faces_model, *flags, "--out", out)
        result = run("evaluate", folder, *faces_model, *flags, *scores, "--parts", "reconstruction")
        new = out.with_suffix(".safetensors")
        run("directions", "rescale", folder, *faces_model, *flags, "--out", new)
        direction = latentia.load(new).directions["wobble"].tolist()
        return np.load(out).tolist(), json.loads(result.stdout)["reconstruction"], direction

    assert seen(photos) == seen(crops, "--aligned")


def test_training_aligns_faces_and_resumes(tmp_path, searched):
    photos, crops = fill(tmp_path / "photos", 4, (160, 120)), tmp_path / "crops"
    run("align", photos, "--size", 16, "--out", crops)
    run(*TRAIN, photos, "--faces", "--steps", 1, "--out", tmp_path / "a")
    run(*TRAIN, crops, "--steps", 1, "--out", tmp_path / "b")
    assert weights(tmp_path / "a") == weights(tmp_path / "b")
    again = *TRAIN, photos, "--faces", "--steps", 2, "--out", tmp_path / "a"
    assert "resuming from step 1" in run(*again).stderr
    picture(9, (160, 120)).save(photos / "000.jpg")
    assert "different images" in run(*again, fails=True).stderr


def test_a_run_that_began_on_central_squares_goes_on_with_them(tmp_path, searched):
    train = *TRAIN, fill(tmp_path / "photos", 4, (160, 120)), "--faces", "--out", tmp_path / "run"
    run(*train, "--aligned", "--steps", 1)
    assert "resuming from step 1" in run(*train, "--steps", 2).stderr and not searched


@pytest.mark.parametrize(("side", "count", "searches"), [(128, 2, 0), (200, 2, 2), (200, 20, 16)])
def test_a_set_of_crops_is_taken_whole(tmp_path, searched, faces_model, side, count, searches):
    crops = fill(tmp_path / "in", count, (side, side))
    if count > 16:
        Image.new("RGB", (side, side)).save(crops / "007.jpg")
    run("align", crops, *faces_model, "--size", side, "--out", tmp_path / "out")
    assert len(searched) == searches
    for path in crops.iterdir():
        assert (pixels(path) == pixels(tmp_path / "out" / f"{path.stem}.png")).all()


def test_a_model_of_other_things_leaves_a_bystander_to_align(tmp_path, searched, model_file):
    photo = fill(tmp_path / "in", 1, (160, 120)) / "000.jpg"
    edit = "edit", photo, "--by", "wobble=1", "--model", model_file, "--out", tmp_path / "r.png"
    run(*edit)
    assert pixels(tmp_path / "r.png").shape == (120, 160, 3) and not searched
    run(*edit, "--aligned")
    model, centre = tiny_model(), ImageOps.fit(Image.open(photo), (16, 16), 2)
    code = model.encode(torch.tensor(pixels(centre)).permute(2, 0, 1)[None] / 127.5 - 1)
    drawn = model.decode(code.moved(model.directions["wobble"]))[0].clamp(-1, 1).permute(1, 2, 0)
    assert np.abs(pixels(tmp_path / "r.png") - (drawn.numpy() + 1) * 127.5).max() <= 1
    run(*edit, "--align")
    assert pixels(tmp_path / "r.png").shape == (120, 160, 3) and len(searched) == 1


def test_real_crops_stay_whole_and_real_photos_are_aligned(
    tmp_path, shared, detector_weights, portraits
):
    with zipfile.ZipFile(shared / "data" / "omi512_test.zip") as archive:
        Image.open(archive.open(archive.namelist()[0])).save(crop := tmp_path / "crop.png")
    pair = Image.new("RGB", (1024, 512))
    pair.paste(portraits[0]), pair.paste(portraits[1], (512, 0))
    pair.save(tmp_path / "pair.png"), portraits[0].save(tmp_path / "square.png")
    out = tmp_path / "out"
    run("align", tmp_path, "--size", 512, "--face", "all", "--out", out)
    assert (pixels(out / "crop.png") == pixels(crop)).all()
    square, left, right = (pixels(out / f"{x}.png") for x in ("square", "pair", "pair-face2"))
    assert np.abs(square - left).mean() < 15 < np.abs(square - right).mean()
    run("edit", crop, "--by", "smile=2", "--out", tmp_path / "r.png")
    change = pixels(tmp_path / "r.png") - pixels(crop)
    assert change[300:420].any() and not change[:16, :16].any()
