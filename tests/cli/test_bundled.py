"""The bundled models at their jobs."""

import socket

import numpy as np
import pandas as pd
import pytest
import torch
import torch.nn.functional as F
from PIL import Image, ImageEnhance
from support import picture, pixels, run

import latentia
from latentia.families.load import locate
from latentia.io.images.dataset import ImageSet
from latentia.io.images.sources import find_images
from latentia.io.images.tensors import to_image


@pytest.fixture(scope="module")
def model():
    return latentia.load("faces64")


@pytest.fixture(scope="module")
def default():
    return latentia.load()


@pytest.fixture(scope="module")
def sharp(shared):
    sources = find_images([shared / "data" / "omi512_test.zip"])[:12]
    return ImageSet(sources, 256, pytest.fail).batch(range(12))


def changed(before, after):
    return np.abs(pixels(after) - pixels(before)).max(2)


@pytest.mark.parametrize(
    ("name", "fingerprint"), [("faces64", "6639e3faa98a2b4b"), ("faces256", "b4be471abc076228")]
)
def test_each_is_small_and_says_what_it_is(name, fingerprint):
    model = latentia.load(name)
    assert locate(name).stat().st_size <= 40_000_000 and model.painter
    assert list(model.directions) == ["smile", "age", "glasses", "pose", "beard", "hair_color"]
    assert model.fingerprint() == fingerprint
    assert "non-commercial" in model.config.card.licence and "FFHQ" in model.config.card.credit


def test_the_default_reconstructs_and_undoes_a_smile_at_256_px(default, sharp):
    code, offset = default.encode(sharp), 2 * default.directions["smile"]
    made, edited = (default.decode(x).clamp(-1, 1) for x in (code, code.moved(offset)))
    blurred = F.interpolate(F.avg_pool2d(sharp, 4), 256, mode="bicubic")
    assert F.mse_loss(made, sharp) < F.mse_loss(blurred, sharp) < 0.0133
    undone = default.decode(default.encode(edited).moved(-offset)).clamp(-1, 1)
    assert F.mse_loss(undone, sharp) < min(F.mse_loss(edited, sharp), 0.0139)


def test_codes_of_faces64_decode_without_its_name(tmp_path):
    picture().save(photo := tmp_path / "a.png")
    run("encode", photo, "--aligned", "--model", "faces64", "--out", tmp_path / "c.safetensors")
    run("decode", tmp_path / "c.safetensors", "--out", tmp_path / "b.png")
    assert Image.open(tmp_path / "b.png").size == (64, 64)


def test_faces64s_reconstruction_error_is_bounded_with_and_without_detail(model, faces):
    faces = faces[::10]
    code = model.encode(faces)
    assert sum(x[0].numel() for x in code.detail.values()) <= 4096
    assert F.mse_loss(model.decode(code).clamp(-1, 1), faces) <= 0.0133
    assert F.mse_loss(model.decode(latentia.Code(code.latent)).clamp(-1, 1), faces) <= 0.065


def test_a_smile_can_be_undone(model, faces):
    code, offset = model.encode(faces[:40]), 2 * model.directions["smile"]
    again = model.encode(model.decode(code.moved(offset)).clamp(-1, 1))
    assert F.mse_loss(model.decode(again.moved(-offset)).clamp(-1, 1), faces[:40]) <= 0.0139
    recovered = ((again.latent - code.latent).mean(0) * offset).sum() / offset.square().sum()
    assert 0.8 <= recovered <= 1.2


def test_a_smile_convinces_a_pixel_classifier(shared, model, faces):
    from sklearn.linear_model import LogisticRegression

    def mouths(images):
        return images[..., 40:56, 20:44].clamp(-1, 1).flatten(1)

    table = pd.read_csv(shared / "data" / "ffhq64_train.csv").sort_values("file")
    sources = find_images([shared / "data" / "ffhq64_train.zip"])
    known = table.smiling.notna().to_numpy()
    train = ImageSet(sources, 64, pytest.fail).batch(np.flatnonzero(known))
    judge = LogisticRegression(C=0.05, max_iter=500).fit(mouths(train), table.smiling[known])
    labels = pd.read_csv(shared / "data" / "ffhq64_test.csv").sort_values("file")
    code = model.encode(faces[np.flatnonzero(labels.smiling == 0)[:80]])
    assert judge.predict(mouths(model.decode(code))).mean() < 0.35
    assert (
        judge.predict(mouths(model.decode(code.moved(2 * model.directions["smile"])))).mean() > 0.8
    )


def test_a_mark_on_the_nose_turns_with_the_head(model, faces):
    plain, marked = faces[:20], faces[:20].clone()
    marked[:, :, 36:39, 31:34] -= 0.5

    def column_of_the_mark(strength):
        offset = strength * model.directions["pose"]
        a, b = (model.decode(model.encode(x).moved(offset)) for x in (plain, marked))
        darkness = (a - b).mean((0, 1))[33:43].sum(0).clamp(min=0).square()
        return (darkness @ torch.arange(64.0) / darkness.sum()).item()

    assert column_of_the_mark(0) == pytest.approx(32, abs=0.3)
    assert column_of_the_mark(-2) < 31 and column_of_the_mark(2) > 33


def test_the_demo_needs_no_network(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("went online"))
    run("demo", "--out", tmp_path)
    original, *edits = np.split(pixels(tmp_path / "demo.png")[36:292, 8:-4], 5, axis=1)
    assert all(np.abs(edit - original).max() > 50 for edit in edits)


@pytest.mark.parametrize("which", [0, 1])
def test_a_small_tilted_portrait_changes_near_the_face_alone(
    tmp_path, detector_weights, portraits, which
):
    photo = picture(3, (4000, 3000))
    small = portraits[which].convert("RGBA").reduce(2).rotate(20, 3, expand=True)
    photo.paste(small, (2600, 700), small)
    exif = Image.Exif()
    exif[0x0112] = 6
    photo.rotate(90, expand=True).save(tmp_path / "p.tif", exif=exif)
    run("edit", tmp_path / "p.tif", "--by", "smile=2", "--out", tmp_path / "out")
    change = changed(photo, tmp_path / "out" / "p.png")
    rows, columns = np.nonzero(change)
    assert change.max() > 30
    assert 680 < rows.min() < rows.max() < 960 and 2600 < columns.min() < columns.max() < 2920
    # A seam would be a visible step where changed pixels meet untouched ones.
    untouched = torch.tensor(change[600:1100, 2500:3000] == 0)[None].float()
    outside = -F.max_pool2d(-untouched, 9, 1, 4)
    border = F.max_pool2d(outside, 11, 1, 5)[0].bool().numpy()
    assert np.quantile(change[600:1100, 2500:3000][border], 0.9999) <= 6


def test_several_faces_and_none(tmp_path, detector_weights, portraits):
    pair = Image.new("RGB", (1024, 600))
    pair.paste(portraits[0], (0, 0))
    pair.paste(portraits[1], (512, 0))
    pair.save(tmp_path / "pair.png")
    picture().save(tmp_path / "nobody.png")

    def edit(*flags, fails=False):
        out = ["--by", "smile=2", "--out", tmp_path / "out"]
        message = run("edit", tmp_path / "pair.png", *flags, *out, fails=fails).stderr
        change = changed(pair, tmp_path / "out" / "pair.png")
        return [bool(half.any()) for half in np.split(change, 2, axis=1)], message

    halves, message = edit(tmp_path / "nobody.png", fails=True)
    assert halves == [False, True]
    assert "has 2 faces" in message and f"No face was found in {tmp_path / 'nobody.png'}" in message
    assert edit("--face", 1)[0] == [True, False]
    assert edit("--face", "all")[0] == [True, True]
    assert "has no face 3" in edit("--face", 3, fails=True)[1]


def test_encode_aligns_a_photo_for_a_face_model(
    tmp_path, detector_weights, portraits, default, sharp
):
    portraits[0].save(tmp_path / "p.png")
    typical = default.encode_latent(sharp).mean(0).numpy()
    distances = []
    for flags in ([], ["--aligned"]):
        run("encode", tmp_path / "p.png", *flags, "--out", tmp_path / "c.npy")
        distances.append(np.linalg.norm(np.load(tmp_path / "c.npy") - typical))
    assert distances[0] < distances[1]


@pytest.mark.parametrize("source", ["folders", "labels"])
def test_a_direction_from_dark_to_bright_brightens_other_images(tmp_path, faces, source):
    rows = ["file,bright"]
    for index, face in enumerate(faces[:24]):
        side, factor = ("bright", 1.4) if index % 2 else ("dark", 0.5)
        path = tmp_path / "data" / side / f"{index}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        ImageEnhance.Brightness(to_image(face)).enhance(factor).save(path)
        rows.insert(1, f"{index}.png,{index % 2}")
    (tmp_path / "t.csv").write_text("\n".join(rows))
    arguments = {
        "folders": [tmp_path / "data" / "dark", tmp_path / "data" / "bright", "--name", "bright"],
        "labels": [tmp_path / "data", "--labels", tmp_path / "t.csv", "--fit", "bright"],
    }
    flags = ["--model", "faces64", "--out", tmp_path / "new.safetensors"]
    run("directions", source, *arguments[source], *flags)
    model = latentia.load(tmp_path / "new.safetensors")
    code = model.encode(faces[100:110])
    gain = model.decode(code.moved(model.directions["bright"])) - model.decode(code)
    assert gain.mean((1, 2, 3)).min() > 0.05


def test_rescaling_restores_one_deviation(tmp_path, faces):
    model = latentia.load("faces64")
    model.directions["smile"] *= 7
    latentia.save_model(model, tmp_path / "long.safetensors")
    for index, face in enumerate(faces[:12]):
        to_image(face).save(tmp_path / f"{index}.png")
    flags = ["--model", tmp_path / "long.safetensors", "--out", tmp_path / "new.safetensors"]
    run("directions", "rescale", tmp_path, *flags)
    smile = latentia.load(tmp_path / "new.safetensors").directions["smile"].flatten()
    assert torch.allclose(
        smile / smile.norm(), F.normalize(model.directions["smile"].flatten(), dim=0), atol=1e-6
    )
    strengths = model.encode(faces[:12]).latent.flatten(1) @ smile / smile.square().sum()
    assert strengths.std().item() == pytest.approx(1, abs=1e-3)
