"""The editor with the bundled model, in Chromium."""

import pytest
import torch
from browsing import AFTER, changing, downloaded, drop, expect, served, shown, slide, wait_until
from PIL import Image
from support import picture, pixels, run

import latentia
from latentia.io.store.codes_file import read_codes


@pytest.fixture(scope="module")
def editor(tmp_path_factory, detector_weights):
    with served(tmp_path_factory.mktemp("editor")) as server:
        yield server
    assert "Traceback" not in server.log()


@pytest.fixture
def photos(portraits, tmp_path):
    paths = [tmp_path / "collins.png", tmp_path / "hopper.png"]
    for portrait, path in zip(portraits, paths, strict=True):
        portrait.save(path)
    return paths


def test_a_slider_changes_the_picture_and_the_downloads_are_the_command_lines(
    editor, visit, photos, tmp_path
):
    page = visit(editor.url)
    assert page.title() == "Latentia"
    with changing(page, AFTER):
        drop(page, "photo", photos[0])
    before = shown(page)
    assert (before == shown(page, "#view img[alt=Before]")).all()
    assert editor.temporary_files() == []
    with changing(page, AFTER):
        slide(page, "smile", 2)
    assert abs(shown(page) - before).max() > 40

    result = downloaded(page, "Download the picture", tmp_path)
    run("edit", photos[0], "--by", "smile=2", "--out", tmp_path / "typed")
    assert result.name == "collins-edited.png"
    assert abs(pixels(result) - pixels(tmp_path / "typed/collins.png")).max() <= 2
    assert "edited" in Image.open(result).info["Description"]

    model = latentia.load("faces64")
    run("encode", photos[0], "--out", tmp_path / "typed.safetensors")
    (typed,), _ = read_codes(tmp_path / "typed.safetensors", model)
    (code,), names = read_codes(downloaded(page, "Download the code", tmp_path), model)
    assert names == ["collins.png"]
    moved = typed.latent + 2 * model.directions["smile"]
    torch.testing.assert_close(code.latent, moved, atol=1e-2, rtol=0)

    with changing(page, "#edit-sweep img"):
        page.get_by_role("button", name="Sweep this edit").click()
    assert Image.open(downloaded(page, "Download the animation", tmp_path)).n_frames == 16
    plain = shown(page)
    slide(page, "Refinement steps", 1)
    with changing(page, AFTER):
        page.get_by_role("button", name="Refine", exact=True).click()
    assert (shown(page) == plain).all()
    (refined,), _ = read_codes(downloaded(page, "Download the code", tmp_path), model)
    assert 0 < (refined.latent - code.latent).norm() < 0.5 * code.latent.norm()
    with changing(page, AFTER):
        page.get_by_role("button", name="Reset", exact=True).click()
    assert (shown(page) == before).all()


def test_each_face_keeps_its_own_edit(editor, visit, portraits, tmp_path):
    pair = Image.new("RGB", (1024, 512))
    pair.paste(portraits[0]), pair.paste(portraits[1], (512, 0))
    pair.save(tmp_path / "pair.png")
    page = visit(editor.url)
    with changing(page, AFTER):
        drop(page, "photo", tmp_path / "pair.png")
    expect(page.locator("#faces img")).to_have_count(2)
    with changing(page, AFTER):
        slide(page, "smile", 2)
    change = pixels(downloaded(page, "Download the picture", tmp_path)) - pixels(pair)
    assert change[:, 512:].any() and not change[:, :512].any()

    with changing(page, AFTER):
        page.get_by_role("radio", name="1").click()
    expect(page.get_by_label("number input for smile")).to_have_value("0")
    page.wait_for_timeout(1000)
    with changing(page, AFTER):
        slide(page, "glasses", 2)
    both = pixels(downloaded(page, "Download the picture", tmp_path)) - pixels(pair)
    assert both[:, :512].any() and (both[:, 512:] == change[:, 512:]).all()
    page.get_by_role("radio", name="2").click()
    expect(page.get_by_label("number input for smile")).to_have_value("2")


def test_bad_uploads_get_a_message_and_the_editor_carries_on(editor, visit, photos, tmp_path):
    page = visit(editor.url)
    alert = page.locator("#edit-notice").get_by_role("alert")
    slide(page, "age", 1)
    expect(alert).to_contain_text("Drop a photo first")
    (tmp_path / "cut.png").write_bytes(photos[0].read_bytes()[:5000])
    drop(page, "photo", tmp_path / "cut.png")
    expect(alert).to_contain_text("cut.png could not be read")
    assert str(editor.folder) not in alert.inner_text()
    picture().save(tmp_path / "wall.jpg")
    drop(page, "photo", tmp_path / "wall.jpg")
    expect(alert).to_contain_text("No face was found in wall.jpg")
    with changing(page, AFTER):
        page.get_by_label("Already cropped", exact=True).check()
    assert shown(page).shape == (64, 64, 3)
    expect(alert).to_have_count(0)
    assert editor.temporary_files() == []


def test_two_visitors_keep_their_own_photos_until_they_leave(editor, visit, photos):
    pages = [visit(editor.url), visit(editor.url)]
    for page, photo in zip(pages, photos, strict=True):
        with changing(page, AFTER):
            drop(page, "photo", photo)
    first, second = map(shown, pages)
    with changing(pages[0], AFTER):
        slide(pages[0], "smile", 1)
    assert first.shape != second.shape and shown(pages[0]).shape == first.shape
    assert (shown(pages[1]) == second).all()
    assert visit(editor.url).locator("#view img").count() == 0

    left = pages[0].locator(AFTER).evaluate("x => x.src")
    pages[0].close()
    wait_until(lambda: not pages[1].request.get(left).ok)


def test_exploring_ends_in_a_saved_direction(editor, visit, photos, tmp_path):
    page = visit(editor.url)
    page.get_by_role("tab", name="Explore").click()
    with changing(page, "#samples img"):
        page.get_by_role("button", name="Draw samples").click()
    run("sample", "--count", 1, "--truncation", 0.8, "--out", tmp_path)
    grid = pixels(downloaded(page, "Download the samples", tmp_path))
    assert abs(grid[4:68, 4:68] - pixels(tmp_path / "seed0-00000.png")).max() <= 1

    for name, photo in zip(("first", "second"), photos, strict=True):
        with changing(page, "#ends img"):
            drop(page, name, photo)
    for tab, place, label, value, end in (
        ("Blend", "Blend", "From the first to the second", 1, "Second"),
        (
            "Mix styles",
            "Mix",
            "Coarse layers from the first; the rest are the second's",
            10,
            "First",
        ),
    ):
        middle, other = (f"#{place.lower()} img[alt={x}]" for x in (place, end))
        with changing(page, middle):
            page.get_by_role("tab", name=tab).click()
        assert abs(shown(page, middle) - shown(page, other)).mean() > 1
        slide(page, label, value)
        wait_until(lambda a=middle, b=other: abs(shown(page, a) - shown(page, b)).max() <= 1)

    with changing(page, "#component img"):
        page.get_by_role("tab", name="Components").click()
    with changing(page, "#component img"):
        slide(page, "Component", 3)
    page.get_by_label("Name", exact=True).fill("light")
    for answer in ("Saved light in faces64-directions.safetensors", "called light already"):
        page.get_by_role("button", name="Save as a direction").click()
        expect(page.locator("#explore-notice")).to_contain_text(answer)
    run("directions", "pca", "--count", 4, "--out", tmp_path / "pca.safetensors")
    saved = latentia.load(editor.folder / "faces64-directions.safetensors").directions
    assert list(saved) == ["smile", "age", "glasses", "pose", "beard", "hair_color", "light"]
    typed = latentia.load(tmp_path / "pca.safetensors").directions["pc3"]
    torch.testing.assert_close(saved["light"], typed, atol=1e-3, rtol=0)

    page.get_by_role("tab", name="Edit").click()
    with changing(page, AFTER):
        drop(page, "photo", photos[0])
    before = shown(page)
    with changing(page, AFTER):
        slide(page, "light", 3)
    assert abs(shown(page) - before).max() > 10
