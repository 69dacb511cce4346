"""The bundled painter at its job, judged on pixels at places that FFHQ's alignment fixes."""

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image, ImageDraw, ImageOps
from scipy.ndimage import gaussian_filter
from support import pixels, run

from latentia.analysis.edits import edit_offset
from latentia.core.edits import parse_edits
from latentia.core.errors import CannotEdit
from latentia.faces.edit import FaceEdit, along_directions
from latentia.faces.painter.folds import folds
from latentia.faces.painter.retouch import retouched
from latentia.faces.parsing import FACE, ParsedFace
from latentia.faces.paste import Change
from latentia.io.images.alignment import Frame
from latentia.io.images.read import Photo

WHOLE = Frame(np.array([256.0, 256.0]), np.array([256.0, 0.0]))
MOUTH, EYES, FOREHEAD = np.s_[350:415, 200:312], np.s_[222:260, 160:352], np.s_[150:190, 200:312]
# Among the first training faces.
STERN, BESPECTACLED, GRINNING = 0, 2, 12
# Among the real ones.
BABY, POUTING, SINGER, FRINGED, HATTED = 0, 3, 5, 8, 4


@pytest.fixture(scope="module")
def photos(aligned):
    return aligned("omi512_train", 13)


def edited(model, image, *edits, frame=WHOLE, faces=()):
    return FaceEdit(model, Photo(image), frame, faces).edited(
        edit_offset(model, parse_edits(edits)), image
    )


def grey(image):
    return np.asarray(image.convert("L"), float)


def sharpness(image, part):
    return (gaussian_filter(grey(image), 0.7) - gaussian_filter(grey(image), 2))[part].std()


def teeth(image):
    """The pixels of the mouth that are bright, and far less red than skin and lips."""
    red, green, _ = pixels(image)[MOUTH].transpose(2, 0, 1)
    return ((green > 0.85 * red) & (green > 130)).sum()


def test_a_smile_shows_sharp_teeth_and_leaves_the_eyes_sharp(bundled, photos):
    before, after = photos[STERN], edited(bundled, photos[STERN], "smile=2")
    assert teeth(after) > teeth(before) + 300
    assert sharpness(after, MOUTH) > 0.7 * sharpness(photos[GRINNING], MOUTH)
    assert sharpness(after, EYES) > 0.9 * sharpness(before, EYES)


def test_the_old_teeth_do_not_show_through_a_closed_mouth(bundled, photos):
    assert teeth(edited(bundled, photos[GRINNING], "smile=-2")) < 0.1 * teeth(photos[GRINNING])


@pytest.mark.parametrize("edit", ["smile=2", "smile=-2", "glasses=2", "beard=2"])
def test_hair_and_background_stay(bundled, photos, edit):
    change = np.abs(pixels(edited(bundled, photos[3], edit)) - pixels(photos[3]))
    assert change.max() > 30
    assert not (change[:130].any() or change[:, :70].any() or change[:, 442:].any())


@pytest.mark.parametrize("strength", [2, -2])
def test_the_retoucher_changes_little_and_treats_left_and_right_alike(photos, strength):
    image = photos[STERN if strength > 0 else GRINNING]
    own, mirrored = (
        retouched(Change.none(FACE), ParsedFace(x, WHOLE), strength)
        for x in (image, ImageOps.mirror(image))
    )
    assert 0.02 < own.gain.log().abs().max() < 0.7 and own.gain.log().abs().mean() < 0.02
    assert torch.allclose(own.gain, mirrored.gain.flip(2), atol=0.02)


def test_a_stern_face_keeps_its_own_lips(bundled, aligned, monkeypatch):
    monkeypatch.setattr("latentia.faces.painter.mouth.draw", lambda *_: pytest.fail("redrawn"))
    parted = aligned("ffhq1024_samples", 10)[POUTING].reduce(2)
    assert edited(bundled, parted, "smile=-2") != parted


def test_a_fold_is_told_from_the_pores_and_the_beard_around_it(photos):
    points, rng = ParsedFace(photos[STERN], WHOLE).points, torch.Generator().manual_seed(0)
    x, y = FACE.grid().unbind(-1)
    crease, pores = (
        -0.25 * (-(((x + 0.35) / 0.01) ** 2)).exp(),
        torch.randn(FACE.shape, generator=rng),
    )
    on, beside = ((((x + at).abs() < 0.004) & ((y - 0.4).abs() < 0.1)) for at in (0.35, 0.55))
    # The broadest seventh of the crease counts as the skin's tone.
    for roughness, share in (0.02, 6 / 7), (0.2, 0):
        skin = (0.56 * (crease + roughness * pores).exp() - 0.06).expand(3, -1, -1)
        found = folds(skin, points, torch.ones(1, *FACE.shape))[0][0]
        assert found[on].mean() / crease[on].mean() == pytest.approx(share, abs=0.2)
        assert found[beside].std() < 0.2 * roughness


def test_glasses_come_off_as_they_went_on(bundled, photos):
    bare = photos[GRINNING]
    worn = edited(bundled, bare, "glasses=2")
    on, off = (
        np.abs(grey(x) - grey(bare)) > 50 for x in (worn, edited(bundled, worn, "glasses=-2"))
    )
    assert on.sum() > 3000 and off.sum() < 0.1 * on.sum()


def test_real_frames_come_off_and_no_second_pair_goes_on(bundled, photos):
    worn, below_the_eyes = photos[BESPECTACLED], np.s_[262:300, 150:330]
    dark = [
        (grey(x)[below_the_eyes] < 60).sum() for x in (worn, edited(bundled, worn, "glasses=-2"))
    ]
    assert dark[1] < 0.1 * dark[0]
    assert edited(bundled, worn, "glasses=2") == worn


def test_age_lines_a_forehead_and_youth_smooths_it(bundled, photos):
    image = photos[GRINNING]
    young, old = (sharpness(edited(bundled, image, f"age={n}"), FOREHEAD) for n in (-2, 2))
    assert young < sharpness(image, FOREHEAD) < old / 1.3


def test_shaving_leaves_a_bare_chin_nearly_as_it_is(bundled, photos):
    assert np.abs(grey(edited(bundled, photos[3], "beard=-4")) - grey(photos[3])).max() < 8


def test_hair_darkens_and_the_face_does_not(bundled, photos):
    image = photos[GRINNING]
    dark, light = (grey(edited(bundled, image, f"hair_color={n}")) for n in (2, -2))
    crown, face = np.s_[30:70, 200:312], np.s_[230:420, 180:332]
    assert 1.2 * dark[crown].mean() < grey(image)[crown].mean() < light[crown].mean() / 1.2
    assert np.abs(dark - grey(image))[face].max() <= 1


@pytest.mark.parametrize("name", ["smile", "age", "pose", "beard", "hair_color"])
def test_no_strength_goes_much_further_than_a_sliders_end(bundled, photos, name):
    image = photos[3]
    for sign in (1, -1):
        end, beyond = (grey(edited(bundled, image, f"{name}={sign * n}")) for n in (4, 100))
        assert np.abs(beyond - grey(image)).mean() < 1.3 * np.abs(end - grey(image)).mean()


def test_a_broad_smile_has_little_further_to_go(bundled, photos):
    more, less = (grey(edited(bundled, photos[GRINNING], f"smile={n}")) for n in (2, -2))
    original = grey(photos[GRINNING])
    assert np.abs(more - original)[MOUTH].mean() < 0.6 * np.abs(less - original)[MOUTH].mean()


@pytest.mark.parametrize("painter", [True, False])
@pytest.mark.parametrize("tint", ["grey", "#a07040"])
def test_a_monochrome_photo_stays_so(bundled, photos, monkeypatch, tint, painter):
    monkeypatch.setattr(bundled, "painter", bundled.painter if painter else {})

    def toned(image):
        return ImageOps.colorize(image.convert("L"), "black", "white", tint)

    before = toned(photos[STERN])
    after = edited(bundled, before, "age=2", "smile=2")
    assert np.abs(pixels(after) - pixels(before)).max() > 30
    # Each brightness has one colour.
    palette = pixels(toned(Image.fromarray(np.arange(256, dtype=np.uint8)[None])))[0]
    expected = palette[np.searchsorted(palette[:, 1], pixels(after)[..., 1])]
    patches = gaussian_filter((pixels(after) - expected).astype(float), (3, 3, 0))
    assert np.abs(patches).max() <= 6
    assert tint != "grey" or not np.ptp(pixels(after), axis=2).any()


@pytest.mark.parametrize("painter", [True, False])
@pytest.mark.parametrize("edit", ["pose=2", "hair_color=2"])
def test_a_neighbours_head_is_untouched(bundled, photos, find, monkeypatch, edit, painter):
    monkeypatch.setattr(bundled, "painter", bundled.painter if painter else {})
    pair = Image.new("RGB", (800, 512))
    pair.paste(photos[GRINNING])
    pair.paste(photos[STERN].crop((112, 0, 512, 512)), (400, 0))
    faces = find(pair)
    change = pixels(edited(bundled, pair, edit, frame=faces[0], faces=faces)) != pixels(pair)
    assert len(faces) == 2 and change[:, :400].any() and not change[120:400, 406:].any()


def test_what_no_painter_draws_is_left_to_the_decoder(bundled, faces, photos, monkeypatch):
    brighter, darker = (bundled.encode(faces[:40] * 0.8 + n).latent for n in (0.15, -0.15))
    monkeypatch.setitem(bundled.directions, "bright", (brighter - darker).mean(0))
    change = grey(edited(bundled, photos[3], "bright=1")) - grey(photos[3])
    assert change[260:340, 200:312].mean() > 10 and not change[:40, :40].any()


def test_a_covered_mouth_and_dark_glasses_are_refused_by_name(
    bundled, photos, detector_weights, tmp_path
):
    covered, shaded = photos[STERN].copy(), edited(bundled, photos[GRINNING], "glasses=2")
    ImageDraw.Draw(covered).ellipse((185, 335, 330, 440), "#357")
    covered.save(tmp_path / "scarf.png")
    result = run(
        "edit", tmp_path / "scarf.png", "--by", "smile=2", "--out", tmp_path / "o", fails=True
    )
    assert "scarf.png" in result.stderr and "mouth is covered" in result.stderr
    assert not list(tmp_path.glob("o/*"))
    for x in (190, 322):
        ImageDraw.Draw(shaded).ellipse((x - 50, 215, x + 50, 285), "#111")
    with pytest.raises(CannotEdit, match="hide its eyes"):
        edited(bundled, shaded, "glasses=-2")


def test_no_teeth_are_drawn_on_a_hand(bundled, aligned):
    singer = aligned("ffhq1024_samples", 10)[SINGER].reduce(2)
    with pytest.raises(CannotEdit, match="mouth is covered"):
        edited(bundled, singer, "smile=2")


def test_an_offset_splits_into_its_directions():
    first, second, other = torch.randn(3, 2, 50, generator=torch.Generator().manual_seed(0))
    directions = {"first": first, "second": first + second}
    steps = along_directions(2 * first - (first + second), directions)
    assert torch.allclose(torch.stack(steps), torch.stack((2 * first, -first - second)), atol=1e-5)
    assert torch.stack(along_directions(other, directions)).equal(other[None])


def test_a_baby_smiles_without_teeth(bundled, aligned):
    before = aligned("ffhq1024_samples", 1)[BABY].resize((512, 512))
    after = edited(bundled, before, "smile=2")
    assert np.abs(grey(after) - grey(before))[MOUTH].mean() > 4
    assert grey(after)[MOUTH].max() < grey(before)[MOUTH].max() + 15


def test_children_are_told_from_adults_in_unseen_photos(shared, aligned):
    ages = pd.read_csv(shared / "data" / "ffhq128_test.csv").sort_values("file").age[:60].to_numpy()
    whole = Frame(np.array([64.0, 64.0]), np.array([64.0, 0.0]))
    adult = np.array([ParsedFace(x, whole).maturity.adult for x in aligned("ffhq128_test", 60)])
    assert adult[ages < 10].mean() < 0.3 and adult[ages > 25].mean() > 0.75


def test_age_puts_white_hairs_in_black_hair_and_none_in_a_neighbours(bundled, aligned):
    # Half of the neighbour's face is outside the picture, so it is not among the faces found.
    before = aligned("ffhq1024_samples", 10)[FRINGED].reduce(2)
    after, fringe, neighbour = (
        edited(bundled, before, "age=3"),
        np.s_[120:200, 160:330],
        np.s_[:, 450:],
    )
    assert np.quantile(grey(after)[fringe], 0.75) > np.quantile(grey(before)[fringe], 0.75) + 30
    assert np.abs(grey(after) - grey(before))[neighbour].mean() < 1


def test_a_hat_is_not_taken_for_hair(bundled, aligned):
    before = aligned("ffhq256_samples", 7)[HATTED].resize((512, 512))
    change = np.abs(grey(edited(bundled, before, "hair_color=-2")) - grey(before))
    assert change[:120].mean() < 0.5
