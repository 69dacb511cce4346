import numpy as np
import pytest
from PIL import Image, ImageDraw

from latentia.io.images.read import read_photo
from latentia.io.images.sources import find_images


def largest(frames):
    return max(frames, key=lambda frame: frame.side)


def degrees(frame):
    return np.degrees(np.angle(complex(*frame.across)))


def test_aligned_faces_are_found_where_ffhq_put_them(aligned, find):
    frames = [largest(find(image)) for image in aligned("ffhq128_test", 30)]
    assert np.abs([frame.centre - 64 for frame in frames]).mean() < 1
    assert np.median([abs(frame.side / 128 - 1) for frame in frames]) < 0.015
    assert np.sqrt(np.mean([degrees(frame) ** 2 for frame in frames])) < 1.5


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


def test_a_face_cut_off_below_the_nose_is_never_taken_for_upside_down(aligned, find):
    found = [find(image.crop((0, 0, 512, 330))) for image in aligned("omi512_test", 8)]
    assert all(abs(degrees(frame)) < 20 for frames in found for frame in frames)


def test_a_sideways_face_is_found_beside_an_upright_one(portraits, find):
    photo = Image.new("RGB", (1112, 600))
    photo.paste(portraits[0])
    photo.paste(portraits[1].rotate(90, expand=True), (512, 0))
    assert [degrees(frame) for frame in find(photo)] == pytest.approx([0, -90], abs=8)


def test_a_pattern_of_two_dots_over_a_dash_is_no_face(portraits, find):
    photo = portraits[1].copy()
    draw = ImageDraw.Draw(photo)
    draw.rectangle((200, 400, 320, 600), "#b98")
    for x, y in np.mgrid[205:300:40, 405:600:44].reshape(2, -1).T:
        for box in ((4, 8, 11, 14), (21, 8, 28, 14), (9, 27, 23, 31)):
            draw.ellipse(tuple(np.add(box, (x, y, x, y))), "#311")
    assert len(find(photo)) == 1
