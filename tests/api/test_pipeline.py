import importlib.metadata
import io

import numpy as np
import pytest
import torch
from PIL import Image, ImageCms
from support import fill, picture, pixels, run, tiny_autoencoder, tiny_model

import latentia
from latentia import LatentiaError, Pipeline
from latentia.losses import manipulation_loss


@pytest.fixture
def pipe(model_file):
    return Pipeline.load(str(model_file))


def test_every_public_name_loads():
    assert all(getattr(latentia, name) for name in latentia.__all__)
    assert latentia.__version__ == importlib.metadata.version("latentia")


@pytest.mark.parametrize("model", [tiny_model, lambda: tiny_autoencoder("ae")])
def test_a_models_own_calls_fit_together(model, tmp_path):
    model = model()
    latentia.save_model(model, str(tmp_path / "m.safetensors"))
    latents = model.sample(4)
    assert not latents.equal(model.sample(4))
    assert model.decode(latents).equal(model.decode(latentia.Code(latents)))
    assert manipulation_loss(model.encode, model.decode, latents) > 0


def test_a_photo_is_edited_as_the_command_edits_it(detector_weights, portraits, tmp_path, capsys):
    exif = Image.Exif()
    exif.get_ifd(0x8825)[2] = (52.0, 31.0, 0.0)
    portraits[1].save(photo := tmp_path / "photo.png", exif=exif.tobytes())
    edited = Pipeline.load().edit(str(photo), {"smile": 2}, face="all")
    assert capsys.readouterr() == ("", "")
    run("edit", photo, "--by", "smile=2", "--out", tmp_path / "out.png")
    assert (pixels(edited) == pixels(tmp_path / "out.png")).all()
    assert (pixels(edited) != pixels(photo)).any() and not edited.getexif()


def test_every_form_of_a_picture_gives_the_same_code(pipe, tmp_path):
    image = picture()
    image.save(path := tmp_path / "a.png")
    levels = np.asarray(image)
    tensor = torch.tensor(levels).permute(2, 0, 1) / 127.5 - 1
    turned, exif = io.BytesIO(), Image.Exif()
    exif[0x112] = 6
    image.rotate(90, expand=True).save(turned, "PNG", exif=exif.tobytes())
    forms = [
        str(path),
        image,
        levels,
        levels / 255,
        tensor,
        torch.tensor(levels).permute(2, 0, 1),
        Image.open(turned),
        levels[None],
    ]
    latents = pipe.encode(forms).latent
    assert len(latents) == len(forms) and torch.allclose(latents, latents[:1], atol=1e-5)


@pytest.mark.parametrize(
    "array",
    [
        np.full((8, 8, 3), 200.0),
        np.zeros((3, 8, 8), np.uint8),
        -torch.ones(8, 8, 3),
        torch.rand(3, 8, 8),
    ],
)
def test_an_array_of_unknown_range_or_layout_is_refused(pipe, array):
    with pytest.raises(LatentiaError, match=r"is not a picture|may be in \[0, 1\]"):
        pipe.encode(array)


def test_a_result_is_in_srgb_and_keeps_its_transparency(detector_weights, portraits):
    # Pillow's own `save` drops a profile, so other pixels would be shown in the wrong colours.
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    red, blue = profile.index(b"rXYZ"), profile.index(b"bXYZ")
    profile[red], profile[blue] = profile[blue], profile[red]
    swapped = bytes(profile).replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    photo = Image.merge("RGBA", (*portraits[0].split()[::-1], Image.new("L", (512, 512), 255)))
    photo.putpixel((0, 0), (0, 0, 0, 0))
    photo.info["icc_profile"] = swapped
    result = np.asarray(Pipeline.load().edit(photo)).astype(int)
    assert result[0, 0, 3] == 0 and abs(result[1:, :, :3] - pixels(portraits[0])[1:]).max() <= 2


def test_codes_and_samples_are_those_of_the_commands(pipe, model_file, tmp_path):
    photos, model = fill(tmp_path / "in", 3), ("--model", model_file)
    codes = pipe.encode(photos)
    codes.save(file := tmp_path / "codes.safetensors")
    run("decode", file, "--by", "wobble=1", "--out", tmp_path / "out", *model)
    run("sample", "--count", 2, "--seed", 5, "--out", tmp_path / "out", *model)
    written = sorted((tmp_path / "out").iterdir())
    made = pipe.decode(codes, {"wobble": 1}) + pipe.sample(2, seed=5)
    assert [x.name for x in written[:3]] == ["000.png", "001.png", "002.png"]
    assert all((pixels(a) == pixels(b)).all() for a, b in zip(made, written, strict=True))
    assert pipe.load_codes(file).latent.equal(codes.latent)
    with pytest.raises(LatentiaError, match="not made by Latentia from these images"):
        pipe.encode(picture(9)).save(file)
    with pytest.raises(LatentiaError, match="another model's codes"):
        Pipeline(tiny_model(1)).decode(codes)


def test_a_bad_file_stops_a_list_but_not_a_folder_of_results(pipe, tmp_path):
    photos = fill(tmp_path / "in", 2)
    (photos / "bad.jpg").write_text("no")
    with pytest.raises(LatentiaError, match="bad.jpg"):
        pipe.encode(photos)
    with pytest.warns(UserWarning, match="bad.jpg"):
        assert len(latentia.edit_files(pipe, photos, tmp_path / "out", {"wobble": 1})) == 2


def test_a_fitted_direction_points_at_its_examples_and_is_saved(tmp_path):
    pipe, dark = Pipeline.load(), [np.asarray(picture(n)) // 2 for n in range(12)]
    pipe.fit_direction("bright", positive=[x + 100 for x in dark], negative=dark, aligned=True)
    pipe.save(file := str(tmp_path / "mine.safetensors"))
    edit = Pipeline.load(file).edit
    less, more = (pixels(edit(picture(20), {"bright": x}, aligned=True)) for x in (-1, 1))
    assert more.mean() > less.mean() + 10


def test_training_returns_the_saved_model_and_prints_nothing(tmp_path, capsys):
    images = [picture(n) for n in range(8)]
    model = latentia.train("ae", images, out=str(tmp_path), size=16, steps=2, batch_size=4)
    assert model.fingerprint() == latentia.load(tmp_path).fingerprint() and not model.training
    assert capsys.readouterr() == ("", "")
    with pytest.raises(LatentiaError, match="no setting stpes"):
        latentia.train("ae", images, tmp_path, stpes=3)
    with pytest.raises(LatentiaError, match="choose one of"):
        latentia.train("gan", images, tmp_path)


def test_a_generator_grows_from_a_smaller_one(tmp_path):
    data, base = fill(tmp_path / "data", 4), tiny_model()
    settings = {"size": 32, "steps": 1, "batch_size": 4, "method": {"learning_rate": 1e-9}}
    model = latentia.train("stylegan2", data, tmp_path / "run", model=base, **settings)
    grown, kept = model.decoding_state(), base.generator.decoding_state()
    assert model.size == 32 and all(x.allclose(grown[name], atol=1e-6) for name, x in kept.items())
    with pytest.raises(LatentiaError, match="not shrink to 8"):
        latentia.train("stylegan2", data, tmp_path / "small", model=base, size=8)
