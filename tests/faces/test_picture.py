"""A model that is not for faces edits a picture at the picture's own size."""

import numpy as np
import pytest
import torch
from PIL import Image
from support import picture, pixels, run, tiny_first_stage, tiny_model

import latentia
from latentia.faces.picture import PictureEdit
from latentia.io.images.read import Photo


class Literal:
    """A model whose latent is its picture, so that an offset's right result is known."""

    input_size, device = 32, "cpu"

    def __init__(self, aspect=1.0, any_size=False):
        self.aspect, self.any_size = aspect, any_size

    def encode(self, images):
        return latentia.Code(images)

    def decode(self, code):
        return code.latent


def grainy(size):
    grain = np.random.default_rng(0).integers(-15, 16, (*size[::-1], 3))
    return Image.fromarray((pixels(picture(1, size)) // 2 + 50 + grain).astype(np.uint8))


def edited(image, offset, **model):
    return pixels(PictureEdit(Literal(**model), Photo(image)).edited(offset, image))


@pytest.mark.parametrize("size", [(610, 401), (90, 700), (32, 32), (7, 5), (300, 1), (1, 300)])
@pytest.mark.parametrize("model", [{}, {"aspect": 0.75}, {"any_size": True}], ids=str)
def test_a_change_of_tone_reaches_every_pixel_and_keeps_the_grain(size, model):
    image, rows = grainy(size), round(32 * model.get("aspect", 1))
    change = edited(image, torch.full((3, rows, 32), 20 / 127.5), **model) - pixels(image)
    assert np.abs(change - 20).max() <= 2


@pytest.mark.parametrize("any_size", [False, True])
def test_a_change_at_the_centres_edge_keeps_its_place_and_has_no_seam(any_size):
    image, offset = Image.new("RGB", (900, 300), "grey"), torch.zeros(3, 32, 32)
    offset[:, :16, :16] = 40 / 127.5
    change = (edited(image, offset, any_size=any_size) - 128)[..., 0]
    assert abs(change[60, 400] - 40) <= 2 and abs(change[240, 500]) <= 2
    assert np.abs(np.diff(change[:, :420])).max() <= 2


def test_what_moves_in_the_model_moves_in_the_picture_with_its_detail():
    coarse = np.random.default_rng(0).integers(40, 200, (10, 15, 3), np.uint8)
    image = Image.blend(Image.fromarray(coarse).resize((480, 320)), grainy((480, 320)), 0.3)
    moved = Image.fromarray(np.roll(np.asarray(image), (8, 8), (0, 1)))
    before, after = (PictureEdit(Literal(), Photo(x)).central.latent[0] for x in (image, moved))
    result, part = edited(image, after - before), np.s_[70:250, 150:330]
    blurred = pixels(moved.resize((48, 32)).resize(image.size))
    assert (
        np.abs(result - pixels(moved))[part].mean() < np.abs(blurred - pixels(moved))[part].mean()
    )


def test_a_grey_picture_stays_grey():
    offset = torch.tensor([0.3, 0, 0])[:, None, None].expand(3, 32, 32)
    result = edited(grainy((60, 40)).convert("L").convert("RGB"), offset)
    assert not np.ptp(result, axis=2).any()


@pytest.mark.parametrize(("model", "plain"), [(tiny_model, (16, 16)), (tiny_first_stage, (75, 41))])
def test_the_command_edits_at_full_size_and_reconstructs_without_an_edit(tmp_path, model, plain):
    latentia.save_model(model(), file := tmp_path / "m.safetensors")
    picture(0, (75, 41)).save(photo := tmp_path / "a.png")

    def result(*flags):
        run("edit", photo, "--model", file, *flags, "--out", tmp_path / "r.png")
        return pixels(tmp_path / "r.png")

    pipe, moved = latentia.Pipeline.load(file), result("--by", "wobble=2")
    assert (moved != pixels(photo))[:, :10].any()
    assert (moved == pixels(pipe.edit(photo, {"wobble": 2}))).all()
    assert (result("--by", "wobble=0") == pixels(photo)).all()
    assert result("--by", "wobble=2", "--aligned").shape == (16, 16, 3)
    (decoded,) = pipe.decode(pipe.encode(photo))
    assert decoded.size == plain and np.abs(result() - pixels(decoded)).max() <= 1
