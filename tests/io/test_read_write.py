import struct
import zipfile

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps
from support import picture, pixels

from latentia import LatentiaError
from latentia.io.files import atomic_write
from latentia.io.images.outputs import Outputs
from latentia.io.images.read import read_photo
from latentia.io.images.sources import Source, find_images
from latentia.io.images.write import output_paths, save_png

CLEAN = picture()
GREY = CLEAN.convert("L")
PLANAR = {"photometric": "rgb", "planarconfig": "separate"}


def swapped_profile():
    """sRGB with its red and blue primaries exchanged."""
    data = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    data = data.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    return data.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))


@pytest.mark.parametrize(
    ("name", "image", "options", "clean", "tolerance"),
    [
        ("a.PNG", CLEAN, {}, CLEAN, 0),
        ("a.webp", CLEAN, {"lossless": True}, CLEAN, 0),
        ("a.tiff", CLEAN, {"compression": "tiff_lzw"}, CLEAN, 0),
        ("a.heic", CLEAN, {"quality": -1, "chroma": 444}, CLEAN, 2),
        ("cmyk.tif", CLEAN.convert("CMYK"), {}, CLEAN, 0),
        ("cmyk.jpg", CLEAN.convert("CMYK"), {"quality": 100}, CLEAN, 3),
        ("grey.png", GREY, {}, GREY, 0),
        ("palette.png", GREY.convert("P"), {}, GREY, 0),
        ("deep.png", Image.fromarray(np.asarray(GREY, np.uint16) * 257), {}, GREY, 0),
        (
            "deep.tif",
            Image.fromarray((np.asarray(GREY, np.uint16) * 257).astype(">u2")),
            {},
            GREY,
            0,
        ),
        ("float.tif", Image.fromarray(np.asarray(GREY, np.float32) / 255), {}, GREY, 0),
        ("png named.jpg", CLEAN, {"format": "PNG"}, CLEAN, 0),
        ("bad profile.png", CLEAN, {"icc_profile": b"nonsense"}, CLEAN, 0),
        ("bad tags.png", CLEAN, {"exif": b"nonsense"}, CLEAN, 0),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_way_of_saving_reads_as_the_clean_copy(
    tmp_path, name, image, options, clean, tolerance
):
    image.save(tmp_path / name, **options)
    assert np.abs(pixels(tmp_path / name) - pixels(clean.convert("RGB"))).max() <= tolerance


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    ("values", "options", "clean"),
    [
        (65535 - np.asarray(GREY, np.uint16) * 257, {"photometric": "miniswhite"}, GREY),
        (1 - np.asarray(GREY, np.float32) / 255, {"photometric": "miniswhite"}, GREY),
        (np.asarray(CLEAN, np.uint16).transpose(2, 0, 1) * 256 + 128, PLANAR, CLEAN),
        (np.asarray(CLEAN).transpose(2, 0, 1), PLANAR, CLEAN),
    ],
    ids=["white is zero", "white is zero in floats", "planar", "planar in 8 bits"],
)
def test_every_layout_of_tiff_reads_as_the_clean_copy(tmp_path, order, values, options, clean):
    tifffile.imwrite(tmp_path / "a.tif", values, byteorder=order, **options)
    assert (pixels(tmp_path / "a.tif") == pixels(clean.convert("RGB"))).all()


def test_a_profile_described_with_a_copyright_sign_is_applied(tmp_path):
    profile, text = swapped_profile(), "© Acme\0".encode("latin-1")
    # The description as version 2 of the format has it, which is meant to be ASCII.
    old, start = b"desc" + struct.pack(">II", 0, len(text)) + text, profile.index(b"mluc")
    profile = profile[:start] + old + profile[start + len(old) :]
    Image.new("RGB", (8, 8), "red").save(tmp_path / "a.jpg", icc_profile=profile)
    seen = pixels(read_photo(Source("a.jpg", tmp_path / "a.jpg")).central(8))
    assert np.abs(seen - (0, 0, 255)).max() <= 3


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "heic"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_a_rotation_tag_is_applied_once(tmp_path, suffix, orientation, turns):
    exif, path = Image.Exif(), tmp_path / f"turned.{suffix}"
    exif[0x0112] = orientation
    Image.fromarray(np.rot90(CLEAN, turns)).save(
        path, exif=exif.tobytes(), **({} if suffix in ("png", "tif") else {"quality": 98})
    )
    assert np.abs(pixels(path) - pixels(CLEAN)).mean() < 4


@pytest.mark.parametrize(
    ("image", "options", "colour"),
    [
        (Image.new("RGBA", (4, 4), (0, 100, 200, 51)), {}, [204, 224, 244]),
        (Image.new("LA", (4, 4), (0, 51)), {}, [204, 204, 204]),
        (Image.new("P", (4, 4), 0), {"transparency": 0}, [255, 255, 255]),
    ],
)
def test_transparency_lies_over_white(tmp_path, image, options, colour):
    image.save(tmp_path / "a.png", **options)
    assert pixels(tmp_path / "a.png")[0, 0].tolist() == colour


def test_a_model_sees_srgb_while_the_photo_keeps_its_own_colours(tmp_path):
    stored = Image.fromarray(np.asarray(CLEAN)[..., ::-1])
    stored.save(tmp_path / "a.png", icc_profile=swapped_profile())
    photo = read_photo(Source("a.png", tmp_path / "a.png"))
    assert (pixels(photo.image) == pixels(stored)).all()
    assert np.abs(pixels(photo.central(32)) - pixels(ImageOps.fit(CLEAN, (32, 32)))).max() <= 2
    assert np.abs(pixels(photo.from_srgb(CLEAN)) - pixels(stored)).max() <= 2


def test_a_picture_past_the_limit_is_refused_from_its_header(tmp_path):
    CLEAN.save(tmp_path / "huge.bmp")
    data = bytearray((tmp_path / "huge.bmp").read_bytes())
    data[18:26] = struct.pack("<ii", 30_000, 30_000)
    (tmp_path / "huge.bmp").write_bytes(data)
    with pytest.raises(LatentiaError, match="huge.bmp has over 178 megapixels"):
        pixels(tmp_path / "huge.bmp")


def test_folders_and_zips_give_their_pictures_and_pass_over_the_rest(tmp_path):
    folder = tmp_path / "in"
    for name in ("b.JPG", "deep/er/a.png", "no suffix", ".hidden.png", "__MACOSX/b.png"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        CLEAN.save(folder / name, "PNG")
    (folder / "notes.txt").write_text("P1 of my notes")
    with zipfile.ZipFile(tmp_path / "in.ZIP", "w") as archive:
        for path in folder.rglob("*"):
            archive.write(path, path.relative_to(folder))
    for inputs in ([folder], [tmp_path / "in.ZIP"], [folder, folder / "b.JPG"]):
        sources = find_images(inputs)
        assert [source.name for source in sources] == ["b.JPG", "deep/er/a.png", "no suffix"]
        assert (pixels(read_photo(sources[1]).image) == pixels(CLEAN)).all()
    (tmp_path / "empty").mkdir()
    with pytest.raises(LatentiaError, match="empty holds no images"):
        find_images([tmp_path / "empty"])


def test_output_names_are_distinct_and_stay_in_their_folder(tmp_path):
    names = ["x/a.jpg", "y/A.png", "a-2.jpg", "a.webp", "../../up.jpg", "..\\b.c.jpg", ".."]
    paths = Outputs(tmp_path).each(names, ["0"] * len(names))
    assert [p.name for p in paths[:6]] == [
        "a.png",
        "A-3.png",
        "a-2.png",
        "a-4.png",
        "up.png",
        "b.c.png",
    ]
    assert {path.resolve().parent for path in paths} == {tmp_path}


def test_only_our_own_earlier_results_are_replaced(tmp_path):
    save_png(CLEAN, tmp_path / "ours.png", "edited")
    CLEAN.save(tmp_path / "theirs.png")
    assert output_paths(["ours.jpg"], tmp_path) == [tmp_path / "ours.png"]
    with pytest.raises(LatentiaError, match="is an input"):
        output_paths(["ours.png"], tmp_path, [tmp_path / "ours.png"])
    with pytest.raises(LatentiaError, match="not made by Latentia"):
        output_paths(["theirs.jpg"], tmp_path)


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    path = tmp_path / "kept"
    path.write_text("old")
    with pytest.raises(LatentiaError, match="No space"), atomic_write(path) as file:
        file.write(b"half")
        raise OSError(28, "No space left on device")
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"
