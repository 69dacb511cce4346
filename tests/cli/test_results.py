"""What a result keeps of its photo."""

import numpy as np
import pytest
from PIL import Image, PngImagePlugin
from support import picture, pixels, run

from latentia.io.images.read import Photo, read_photo
from latentia.io.images.sources import Source

ARTIST, COPYRIGHT, EXIF, GPS, TAKEN = 0x013B, 0x8298, 0x8769, 0x8825, 0x9003


def cut_out(image):
    """Clear at the left, and opaque from the middle on."""
    image, row = image.convert("RGBA"), np.linspace(-64, 640, image.width).clip(0, 255)
    image.putalpha(Image.fromarray(np.tile(row.astype(np.uint8), (image.height, 1))))
    return image


@pytest.mark.parametrize(
    ("given", "out", "format"),
    [("jpg", "r.jpg", "JPEG"), ("heic", "r.WEBP", "WEBP"), ("webp", "r.png", "PNG")],
)
def test_time_and_credit_are_kept_and_the_place_is_not(tmp_path, model_file, given, out, format):
    exif, notice = Image.Exif(), "© José".encode()
    exif.update({ARTIST: "A. Adams", COPYRIGHT: notice, 0x0112: 6})
    exif.get_ifd(EXIF).update({TAKEN: "2019:07:04 12:30:00", 0x927C: b"Berlin"})
    exif.get_ifd(GPS)[2] = (52.0, 31.0, 0.0)
    path = tmp_path / f"a.{given}"
    picture().save(path, exif=exif.tobytes(), xmp=b"<x>Berlin</x>", comment="Berlin")
    run("edit", path, "--model", model_file, "--out", tmp_path / out)
    content = (tmp_path / out).read_bytes()
    assert notice in content and b"edited" in content and b"Berlin" not in content
    with Image.open(tmp_path / out) as result:
        kept = result.getexif()
        assert result.format == format and kept[ARTIST] == "A. Adams"
        assert kept.get_ifd(EXIF)[TAKEN] == "2019:07:04 12:30:00"
        assert GPS not in kept and 0x0112 not in kept


def test_a_pngs_own_credit_and_transparency_reach_the_models_output(tmp_path, model_file):
    text, photo = PngImagePlugin.PngInfo(), cut_out(picture(0, (16, 16)))
    text.add_text("Author", "A. Adams")
    photo.save(tmp_path / "a.png", pnginfo=text)
    run("edit", tmp_path / "a.png", "--model", model_file, "--out", tmp_path / "r.webp")
    with Image.open(tmp_path / "r.webp") as result:
        assert result.getexif()[ARTIST] == "A. Adams"
        assert result.getchannel("A").tobytes() == photo.getchannel("A").tobytes()


def test_an_edited_cut_out_has_no_white_fringe(tmp_path):
    cut_out(picture(0)).save(tmp_path / "a.png"), cut_out(picture(1)).save(tmp_path / "b.png")
    before, after = (read_photo(Source(x, tmp_path / x)) for x in ("a.png", "b.png"))
    result = np.asarray(Photo(after.image, cutout=before.cutout).transparent()).astype(int)
    wanted = np.asarray(cut_out(picture(1)))
    assert np.abs(result - wanted)[wanted[..., 3] >= 64].max() <= 2


def test_a_cut_out_keeps_its_transparency(tmp_path, detector_weights, portraits):
    photo = cut_out(portraits[0])
    photo.save(tmp_path / "a.png")
    run("edit", tmp_path / "a.png", "--by", "smile=2", "--out", tmp_path / "r.png")
    with Image.open(tmp_path / "r.png") as result:
        change = pixels(result) - pixels(photo)
    assert change[:256].any() and not change[..., 3].any() and not change[300:].any()
