import numpy as np
import pytest
import torch
from PIL import Image
from support import picture, pixels

from latentia.images.alignment import Frame, crop
from latentia.images.faces import FaceFinder
from latentia.images.motion import estimate_flow
from latentia.images.paste import paste_change
from latentia.images.read import read_photo, to_tensor
from latentia.images.sources import find_images

TILTED = Frame(np.array([300.0, 250.0]), np.array([160.0, 60.0]))


@pytest.fixture(scope="module")
def find(detector_weights):
    return FaceFinder()


@pytest.fixture
def grainy():
    grain = np.random.default_rng(0).integers(-20, 21, (500, 600, 3))
    return Image.fromarray((pixels(picture(1, (600, 500))) // 2 + 60 + grain).astype(np.uint8))


def test_the_square_is_ffhqs():
    frame = Frame.around([(90, 100), (130, 100), (100, 150), (120, 150)])
    assert frame.centre.tolist() == pytest.approx([110, 105])
    assert frame.across.tolist() == pytest.approx([90, 0])


def test_an_upright_crop_is_a_plain_resize():
    image = picture(0, (900, 700))
    frame = Frame(np.array([400.0, 300.0]), np.array([200.0, 0.0]))
    plain = image.resize((64, 64), Image.Resampling.LANCZOS, (200, 100, 600, 500))
    assert np.abs(pixels(crop(image, frame, 64)) - pixels(plain)).mean() < 1


def test_a_turned_frame_that_overhangs_the_photo_turns_its_content():
    image = picture(0, (64, 64))
    cropped = crop(image, Frame(np.array([32.0, 32.0]), np.array([0.0, 48.0])), 96)
    assert np.abs(pixels(cropped)[16:80, 16:80] - np.rot90(pixels(image))).mean() < 1
    assert pixels(cropped)[:8].mean() > 40


def test_aligned_faces_are_found_where_ffhq_put_them(shared, find):
    sources = find_images([shared / "data" / "ffhq256_samples.zip"])
    frames = [max(find(read_photo(s).image), key=lambda frame: frame.side) for s in sources]
    assert np.abs([frame.centre - 128 for frame in frames]).mean() < 4
    assert np.abs([frame.across - (128, 0) for frame in frames]).mean() < 8


@pytest.mark.parametrize("which", [0, 1])
@pytest.mark.parametrize(("degrees", "scale"), [(25, 0.4), (-60, 0.6), (90, 1), (180, 1)])
def test_a_tilted_small_face_is_framed_as_the_upright_one(portraits, find, which, degrees, scale):
    portrait = portraits[which]
    small = portrait.resize([round(n * scale) for n in portrait.size]).rotate(degrees, 3, True)
    photo = Image.new("RGB", (3000, 2000), "grey")
    photo.paste(small, (1900, 400))
    (frame,), (upright,) = find(photo), find(portrait)
    # As complex numbers, turning anticlockwise on the screen and scaling is one product.
    factor = scale * np.exp(-1j * np.radians(degrees))
    offset = complex(*(upright.centre - np.divide(portrait.size, 2))) * factor
    centre = complex(1900, 400) + complex(*small.size) / 2 + offset
    assert abs(complex(*frame.centre) - centre) < 0.03 * frame.side
    assert abs(complex(*frame.across) / (complex(*upright.across) * factor) - 1) < 0.1


def test_flowers_and_specks_have_no_face(shared, find):
    sources = find_images([shared / "data" / "flowers64_test.zip"])[:5]
    images = [read_photo(source).image for source in sources] + [Image.new("RGB", (1, 900))]
    assert [find(image) for image in images] == [[]] * 6


def test_no_change_pastes_nothing(grainy):
    same = to_tensor(picture(2, (64, 64)))
    assert (pixels(paste_change(grainy, TILTED, same, same)) == pixels(grainy)).all()


def test_a_change_of_tone_keeps_the_grain_and_ends_without_a_seam(grainy):
    before = to_tensor(crop(grainy, TILTED, 64))
    change = pixels(paste_change(grainy, TILTED, before, before + 6 / 127.5)) - pixels(grainy)
    assert np.abs(change[200:300, 250:350] - 6).max() <= 1
    assert np.abs(np.diff(change, axis=0)).max() <= 1
    y, x = np.mgrid[:500, :600]
    within = (np.stack((x, y), -1) + 0.5 - TILTED.centre) @ np.linalg.inv(TILTED.axes)
    assert not change[np.abs(within).max(-1) > 0.97].any()


def test_flow_recovers_a_known_shift(portraits):
    before, after = (
        to_tensor(portraits[1].resize((64, 64), 3, (100 + d, 40, 420 + d, 360)))[None]
        for d in (0, 15)
    )
    flow = estimate_flow(before, after)[0, :, 16:48, 16:48] * 32
    assert torch.allclose(flow.mean((1, 2)), torch.tensor([3.0, 0.0]), atol=0.3)


def test_what_moved_in_the_model_moves_in_the_photo_with_its_detail(portraits):
    photo, frame = portraits[1], Frame(np.array([260.0, 200.0]), np.array([160.0, 0.0]))
    moved = Image.fromarray(np.roll(np.asarray(photo), 10, 1))
    before, after = (to_tensor(crop(image, frame, 64)) for image in (photo, moved))
    face = np.s_[150:290, 200:330]
    error = np.abs(pixels(paste_change(photo, frame, before, after)) - pixels(moved))[face].mean()
    blurred = crop(moved, frame, 64).resize((320, 320), Image.Resampling.BICUBIC)
    assert error < 0.7 * np.abs(pixels(blurred)[110:250, 100:230] - pixels(moved)[face]).mean()
