import numpy as np
import pytest
from support import fill, pixels, run

import latentia


def test_a_trained_painter_is_stored_and_paints(aligned, detector_weights, tmp_path):
    model, plain = latentia.load("faces64"), tmp_path / "plain.safetensors"
    model.painter = {}
    latentia.save_model(model, plain)
    (tmp_path / "in").mkdir()
    for index, image in enumerate(aligned("omi512_train", 40)):
        image.save(tmp_path / "in" / f"{index}.jpg")
    run("train", "painter", tmp_path / "in", "--aligned", "--model", plain, "--out", tmp_path / "r")
    assert latentia.load(tmp_path / "r").fingerprint() == model.fingerprint()

    def contrast_of_the_mouth(name):
        photo, out = tmp_path / "in" / "0.jpg", tmp_path / "out.png"
        run("edit", photo, "--by", "smile=4", "--model", name, "--out", out)
        return np.abs(np.diff(pixels(out)[360:400, 215:297], axis=0)).mean()

    assert contrast_of_the_mouth(tmp_path / "r") > 1.5 * contrast_of_the_mouth(plain)
    lossy = run("convert", plain, "--out", tmp_path / "r" / "model.safetensors", fails=True)
    assert "holds a painter" in lossy.stderr


def test_it_says_what_it_cannot_learn_from(model_file, tmp_path):
    out = "--out", tmp_path / "r"
    small = fill(tmp_path / "small", 2)
    assert "too small" in run("train", "painter", small, *out, fails=True).stderr
    other = run("train", "painter", small, "--model", model_file, *out, fails=True)
    assert "not marked as a model of faces" in other.stderr


def test_a_damaged_painter_is_refused_on_loading(tmp_path):
    model = latentia.load("faces64")
    model.painter["lips"] = model.painter["lips"][:, :7]
    latentia.save_model(model, tmp_path / "m.safetensors")
    with pytest.raises(latentia.LatentiaError, match="damaged"):
        latentia.load(tmp_path / "m.safetensors")
