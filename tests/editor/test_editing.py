"""The editor with the bundled model and real faces, in Chromium."""

from threading import Event

import numpy as np
import pytest
import torch
from browsing import (
    AFTER,
    BEFORE,
    box,
    button,
    choose,
    downloaded,
    drop,
    editor_of,
    expect,
    in_sight,
    settle,
    shown,
    slide,
    slider,
)
from PIL import Image
from support import pixels, run

import latentia
from latentia.analysis.refined import Refined
from latentia.api.photo import PhotoEdit
from latentia.core.errors import CannotEdit
from latentia.faces.edit import FaceEdit

EXIF, GPS, TAKEN = 0x8769, 0x8825, 0x9003
MODEL = "--model", "faces64"


@pytest.fixture(scope="module")
def editor(tmp_path_factory, detector_weights):
    with editor_of("faces64", tmp_path_factory.mktemp("editor") / "a.directions") as server:
        yield server


@pytest.fixture(scope="module")
def photos(portraits, tmp_path_factory):
    """Two portraits, and both side by side, of which the second face is the larger."""
    folder, pair = tmp_path_factory.mktemp("photos"), Image.new("RGB", (768, 400))
    pair.paste(portraits[0].crop((40, 0, 424, 400))), pair.paste(portraits[1], (384 - 64, 0))
    images = {"collins": portraits[0], "hopper": portraits[1].reduce(2), "pair": pair}
    for name, image in images.items():
        image.save(folder / f"{name}.png")
    return {name: folder / f"{name}.png" for name in images}


@pytest.fixture
def hold(monkeypatch):
    """Makes a method a job that lasts until the test ends it. Gives its start and its end."""
    ended = Event()

    def held(owner, name):
        started, real = Event(), getattr(owner, name)

        def slow(*arguments):
            started.set(), ended.wait(120)
            return real(*arguments)

        monkeypatch.setattr(owner, name, slow)
        return started, ended

    yield held
    ended.set()


def typed(folder, photo, *arguments, suffix=".png"):
    run("edit", photo, *arguments, *MODEL, "--out", out := folder / f"typed{suffix}")
    return out


def latent(path):
    return latentia.Pipeline.load("faces64").load_codes(path).latent


def test_a_slider_changes_the_picture_and_the_downloads_are_the_command_lines(
    editor, visit, photos, tmp_path
):
    page, photo = visit(editor), photos["hopper"]
    assert page.title() == "Latentia"
    expect(slider(page, "smile")).to_be_disabled()
    drop(page, "photo", photo)
    before = shown(page)
    assert (before == shown(page, BEFORE)).all()
    slide(page, "smile", 2)
    assert abs(shown(page) - before).max() > 40

    for label, suffix in (("PNG", ".png"), ("JPEG", ".jpg")):
        page.get_by_label("Format").select_option(label=label)
        result = downloaded(page, "picture", tmp_path)
        assert result.name == f"hopper-edited{suffix}"
        wanted = typed(tmp_path, photo, "--by", "smile=2", suffix=suffix)
        assert result.read_bytes() == wanted.read_bytes()

    run("encode", photo, *MODEL, "--out", tmp_path / "typed.safetensors")
    moved = (
        latent(tmp_path / "typed.safetensors") + 2 * latentia.load("faces64").directions["smile"]
    )
    code = latent(downloaded(page, "code", tmp_path))
    torch.testing.assert_close(code, moved, atol=1e-2, rtol=0)

    plain = shown(page)
    button(page, "Sweep this edit").click()
    assert Image.open(downloaded(page, "animation", tmp_path)).n_frames == 16
    assert (
        pixels(downloaded(page, "strip", tmp_path))[4:-4, -4 - plain.shape[1] : -4] == plain
    ).all()
    slide(page, "Refinement steps", 1)
    button(page, "Refine").click()
    expect(page.locator("#edit-sweep")).to_be_hidden()
    assert (shown(page) == plain).all()
    expect(page.locator("#preview")).to_contain_text("the code is refined")
    assert 0 < (latent(downloaded(page, "code", tmp_path)) - code).norm() < 0.5 * code.norm()
    button(page, "Reset").click()
    assert (shown(page) == before).all()


def test_a_refinement_holds_up_nobody_and_each_face_keeps_its_edit(
    editor, visit, photos, tmp_path, hold
):
    started, ended = hold(Refined, "encode")
    refiner, other = visit(editor), visit(editor)
    drop(refiner, "photo", photos["pair"])
    slide(refiner, "Refinement steps", 1)
    button(refiner, "Refine").click()
    in_sight(refiner.get_by_role("status").filter(has_text="Refining"))
    assert started.wait(60)

    assert other.locator("img[src]").count() == 0
    drop(other, "photo", photos["hopper"])
    slide(other, "smile", 2)
    assert abs(shown(other) - shown(other, BEFORE)).max() > 40
    assert (pixels(downloaded(other, "picture", tmp_path)) != pixels(photos["hopper"])).any()
    downloaded(other, "code", tmp_path)

    choose(refiner, "Face 1"), slide(refiner, "glasses", 3)
    choose(refiner, "Face 2"), slide(refiner, "smile", 2)
    expect(refiner.locator("#preview")).to_have_attribute("aria-busy", "false")
    assert abs(shown(refiner, AFTER, False) - shown(refiner, BEFORE, False)).max() > 40
    # The download needs the refinement, and says that it waits.
    with refiner.expect_download(timeout=60_000) as download:
        button(refiner, "Download the picture").click()
        in_sight(refiner.get_by_role("status").filter(has_text="Preparing pair-edited.png"))
        ended.set()
    download.value.save_as(result := tmp_path / "pair-edited.png")

    settle(refiner)
    for face, strengths in ((2, ("0", "2")), (1, ("3", "0"))):
        choose(refiner, f"Face {face}")
        assert tuple(box(refiner, x).input_value() for x in ("glasses", "smile")) == strengths
    pipe, original = latentia.Pipeline.load("faces64"), pixels(photos["pair"])
    first = pixels(pipe.edit(photos["pair"], {"glasses": 3}, face=1)) - original
    second = pixels(pipe.edit(photos["pair"], {"smile": 2}, face=2)) - original
    assert first.any() and second.any() and (pixels(result) == original + first + second).all()


def test_already_cropped_keeps_the_photo_on_screen_and_its_edits(
    editor, visit, photos, walls, tmp_path
):
    page = visit(editor)
    alert, cropped = page.get_by_role("alert"), page.get_by_label("Already cropped", exact=True)
    drop(page, "photo", photos["hopper"])
    slide(page, "smile", 2)
    edited = shown(page)
    (tmp_path / "cut.png").write_bytes(photos["hopper"].read_bytes()[:5000])
    drop(page, "photo", tmp_path / "cut.png")
    expect(alert).to_contain_text("cut.png could not be read")
    drop(page, "photo", walls[0])
    expect(alert).to_contain_text("No face was found in wall.png")
    assert (shown(page) == edited).all()

    cropped.check()
    expect(box(page, "smile")).to_have_value("2")
    wanted = typed(tmp_path, photos["hopper"], "--aligned", "--by", "smile=2")
    assert (shown(page) == pixels(wanted)).all()
    assert downloaded(page, "picture", tmp_path).read_bytes() == wanted.read_bytes()
    cropped.uncheck()
    assert (shown(page) == edited).all()

    button(page, "Take it as already cropped").click()
    assert shown(page).shape == (64, 64, 3)
    expect(cropped).to_be_checked(), expect(alert).to_have_count(0)
    assert downloaded(page, "picture", tmp_path).name == "wall-edited.png"


def test_a_refused_edit_is_neither_shown_nor_downloaded(editor, visit, photos, monkeypatch):
    def refuse(*_):
        raise CannotEdit("it is in profile")

    page = visit(editor)
    drop(page, "photo", photos["hopper"])
    slide(page, "smile", 1)
    allowed = shown(page)
    with monkeypatch.context() as patch:
        patch.setattr(FaceEdit, "_changes", refuse)
        slide(page, "pose", 2)
        expect(page.get_by_role("alert")).to_contain_text("cannot take this edit: it is in profile")
        expect(page.locator(AFTER)).to_be_hidden()
        button(page, "Download the picture").click()
        in_sight(page.get_by_role("alert").filter(has_text="hopper-edited.png was not downloaded"))
    button(page, "Undo").click()
    assert (shown(page) == allowed).all()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_group_stays_in_sight_on_a_laptop_and_a_phone(editor, visit, photos, hold, monkeypatch):
    monkeypatch.setattr("latentia.editor.editing.SWEEP_FRAMES", 2)
    page, (_, ended) = visit(editor), hold(PhotoEdit, "sweep")
    drop(page, "photo", photos["pair"])
    expect(page.get_by_role("radio", name="Face 2")).to_be_checked()
    for strength, (width, height) in enumerate([(1280, 800), (360, 640)], 1):
        page.set_viewport_size({"width": width, "height": height})
        slide(page, "smile", strength)
        stage = page.locator(AFTER), *page.locator("#faces label").all()
        settle(page)
        for control in (slider(page, "smile"), slider(page, "hair_color"), button(page, "Refine")):
            control.focus()
            in_sight(control, *stage)
        assert page.evaluate("document.documentElement.scrollWidth") == width
        ended.clear()
        button(page, "Sweep this edit").click()
        in_sight(page.get_by_role("status").filter(has_text="Drawing the sweep"), *stage)
        ended.set()
        in_sight(page.get_by_alt_text("The strip").first, *stage)
        # Its picture is the face's button, and a sweep belongs to one face.
        page.locator("#faces img").first.click(force=True)
        expect(page.get_by_role("radio", name="Face 1")).to_be_checked()
        expect(button(page, "Download the strip")).to_be_hidden()
        choose(page, "Face 2")


def test_the_comparison_zooms_to_the_downloads_own_pixels(editor, visit, photos, tmp_path):
    page = visit(editor, (800, 400))
    drop(page, "photo", photos["collins"])
    slide(page, "smile", 2)
    result = pixels(downloaded(page, "picture", tmp_path))
    button(page, "Compare at full size").click()
    before, after = (f"[alt='The whole photo {x}']" for x in ("before", "after"))
    assert (shown(page, before) == pixels(photos["collins"])).all()
    assert (shown(page, after) == result).all()
    in_sight(page.locator(before), page.locator(after))
    page.get_by_label("Full size", exact=True).check()
    assert page.locator(after).bounding_box()["width"] == 512
    panes = page.locator(".pane")
    panes.first.evaluate("pane => pane.scrollTo(30, 90)")
    expect(panes.last).to_have_js_property("scrollTop", 90)
    page.keyboard.press("Escape")
    expect(button(page, "Compare at full size")).to_be_focused()


def test_a_download_keeps_transparency_and_time_but_no_place(editor, visit, photos, tmp_path):
    exif, image = Image.Exif(), Image.open(photos["hopper"]).convert("RGBA")
    exif.get_ifd(EXIF)[TAKEN] = "2019:07:04 12:30:00"
    exif.get_ifd(GPS)[2] = (52.0, 31.0, 0.0)
    row = np.linspace(-64, 640, image.width).clip(0, 255).astype(np.uint8)
    image.putalpha(Image.fromarray(np.tile(row, (image.height, 1))))
    image.save(tmp_path / "a.png", exif=exif.tobytes())
    page = visit(editor)
    drop(page, "photo", tmp_path / "a.png")
    for cropped in (False, True):
        page.get_by_label("Already cropped", exact=True).set_checked(cropped)
        with Image.open(downloaded(page, "picture", tmp_path)) as result:
            assert result.getchannel("A").getextrema() == (0, 255)
            assert result.getexif().get_ifd(EXIF) == {TAKEN: "2019:07:04 12:30:00"}
            assert GPS not in result.getexif()


def test_explored_photos_follow_already_cropped(editor, visit, photos, tmp_path):
    page, photo = visit(editor), photos["hopper"]
    choose(page, "Explore"), choose(page, "Blend")
    drop(page, "first", photo)
    pipe = latentia.Pipeline.load("faces64")
    for cropped in (False, True):
        page.get_by_label("These are already cropped").set_checked(cropped)
        (wanted,) = pipe.decode(pipe.encode(photo, aligned=cropped))
        assert abs(shown(page, "#blend [alt=First]") - pixels(wanted)).max() <= 1
