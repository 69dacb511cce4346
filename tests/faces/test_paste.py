"""Pasting a change, and the change that a model without a painter makes."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from support import picture, pixels

from latentia.faces.decoded import decoded_change
from latentia.faces.parsing import FACE, ParsedFace
from latentia.faces.paste import Change, paste
from latentia.faces.spline import warped_grid
from latentia.faces.window import square
from latentia.io.images.alignment import Frame, crop
from latentia.io.images.tensors import to_tensor

TILTED = Frame(np.array([300.0, 250.0]), np.array([160.0, 60.0]))


@pytest.fixture
def grainy():
    grain = np.random.default_rng(0).integers(-20, 21, (500, 600, 3))
    return Image.fromarray((pixels(picture(1, (600, 500))) // 2 + 60 + grain).astype(np.uint8))


@pytest.fixture(scope="module")
def face(portraits):
    frame = Frame.around(((223, 190), (305, 187), (229, 279), (301, 277)))
    return ParsedFace(portraits[1], frame)


def test_no_change_pastes_nothing(grainy):
    assert (pixels(paste(grainy, TILTED, Change.none(FACE))) == pixels(grainy)).all()


def test_a_change_of_tone_keeps_the_grain_and_ends_without_a_seam(grainy):
    window = square(64)
    change = Change.none(window).then(1.0, 6 / 255).within(window.vignette(0.3))
    difference = pixels(paste(grainy, TILTED, change)) - pixels(grainy)
    assert (difference[200:300, 250:350] == 6).all()
    assert np.abs(np.diff(difference, axis=0)).max() <= 1
    y, x = np.mgrid[:500, :600]
    assert not difference[np.abs(TILTED.from_photo(np.stack((x, y), -1) + 0.5)).max(-1) > 1].any()


def test_a_flow_of_whole_pixels_copies_them(grainy):
    frame, change = Frame(np.array([300.0, 250.0]), np.array([0.0, 100.0])), Change.none(square(50))
    # The frame's right is the photo's down.
    change = replace(change, flow=change.flow + torch.tensor([0.07, 0])[:, None, None])
    moved = pixels(paste(grainy, frame, change))
    assert (moved[200:300, 250:350] == pixels(grainy)[207:307, 250:350]).all()


def test_a_spline_reproduces_an_affine_map():
    knots = torch.rand(20, 2, generator=torch.Generator().manual_seed(0)) * 2 - 1
    matrix, window = torch.tensor([[1.1, 0.2], [-0.1, 0.9]]), square(40)
    warped = warped_grid(window, knots, knots @ matrix + 0.1)
    assert torch.allclose(warped, window.grid() @ matrix + 0.1, atol=1e-3)


def test_what_moved_in_the_model_moves_in_the_photo_with_its_detail(face):
    photo, frame = face.image, face.frame
    moved = Image.fromarray(np.roll(np.asarray(photo), 10, 1))
    before, after = (to_tensor(crop(image, frame, 64)) for image in (photo, moved))
    pasted, part = paste(photo, frame, decoded_change(face, before, after)), np.s_[180:290, 215:315]
    blurred = moved.reduce(5).resize(photo.size, Image.Resampling.BICUBIC)
    errors = [np.abs(pixels(image) - pixels(moved))[part].mean() for image in (pasted, blurred)]
    assert errors[0] < 0.7 * errors[1]


def test_a_models_change_of_the_mouth_leaves_its_faint_changes_elsewhere_out(face):
    before = to_tensor(crop(face.image, face.frame, 64))
    after = before + 0.03
    after[:, 44:50, 26:38] -= 0.5
    pasted = paste(face.image, face.frame, decoded_change(face, before, after))
    rows, columns = np.nonzero(np.abs(pixels(pasted) - pixels(face.image)).max(2))
    assert 215 < rows.min() < 270 < rows.max() < 340 and 185 < columns.min() < columns.max() < 345


def test_two_warps_are_one_after_the_other():
    window = square(64)
    x, y = window.grid().unbind(-1)
    picture, first = torch.stack((x, y, x * y)), torch.stack((0.1 * y, 0.05 * x))
    second = torch.stack((0.1 * x, 0 * y - 0.1))
    lit = Change.none(window).then(1 + 0.3 * x, 0.2 * y).warped(first)
    in_turn = Change.none(window).warped(second).of(lit.of(picture))
    inner = np.s_[:, 12:-12, 12:-12]
    assert torch.allclose(lit.warped(second).of(picture)[inner], in_turn[inner], atol=1e-3)
