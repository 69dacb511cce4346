"""Typing, dragging, undoing and the keyboard, in Chromium."""

import io

import numpy as np
from browsing import (
    box,
    button,
    downloaded,
    drop,
    expect,
    settle,
    shown,
    slide,
    slider,
)
from PIL import Image
from support import pixels, run

import latentia


def test_a_download_is_what_the_sliders_say_while_the_preview_lags(
    tiny_editor, tiny_file, visit, walls, tmp_path
):
    page, waiting = visit(tiny_editor), []
    drop(page, "photo", walls[0])
    page.route("**/edit/after*", lambda route: waiting.append(route))
    for strength in (0.2, 1, 3):
        slide(page, "wobble", strength)
    expect(page.get_by_role("status").filter(has_text="Drawing")).to_have_css("opacity", "1")
    run("edit", walls[0], "--by", "wobble=3", "--model", tiny_file, "--out", tmp_path / "typed.png")
    wanted = (tmp_path / "typed.png").read_bytes()
    assert downloaded(page, "picture", tmp_path).read_bytes() == wanted

    # The moves left no queue, and the late answer to the first does not have the last word.
    (first,) = waiting
    first.continue_(), page.unroute("**/edit/after*")
    assert (shown(page) == pixels(tmp_path / "typed.png")).all()
    expect(box(page, "wobble")).to_have_value("3")


def test_whatever_is_typed_ends_as_a_value_of_the_slider(tiny_editor, visit, walls):
    page = visit(tiny_editor)
    drop(page, "photo", walls[0])
    for text, value in (("10", "4"), ("", "4"), ("-1.5", "-1.5"), ("1e9", "4"), ("-0.26", "-0.3")):
        box(page, "wobble").clear(), box(page, "wobble").press_sequentially(text)
        page.keyboard.press("Tab")
        expect(box(page, "wobble")).to_have_value(value)
        expect(slider(page, "wobble")).to_have_value(value)
    typed = shown(page)
    page.get_by_title("Reset wobble").click()
    assert (shown(page) != typed).any()
    slide(page, "wobble", -0.3)
    assert (shown(page) == typed).all()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_drag_is_one_step_to_undo(tiny_editor, visit, walls):
    page = visit(tiny_editor)
    drop(page, "photo", walls[0])
    slide(page, "wobble", -2)
    first, track = shown(page), slider(page, "wobble").bounding_box()
    page.mouse.move(track["x"] + track["width"] / 2, middle := track["y"] + track["height"] / 2)
    (
        page.mouse.down(),
        page.mouse.move(track["x"] + track["width"], middle, steps=8),
        page.mouse.up(),
    )
    dragged = shown(page)
    button(page, "Reset").click()
    for press, value, picture in (
        (button(page, "Undo").click, "4", dragged),
        (lambda: page.keyboard.press("Control+z"), "-2", first),
        (button(page, "Redo").click, "4", dragged),
    ):
        press()
        expect(box(page, "wobble")).to_have_value(value)
        assert (shown(page) == picture).all()


def grey(locator, margin=5):
    """A control and its surroundings as they are drawn."""
    place = locator.bounding_box()
    clip = {x: n + (2 if x in ("width", "height") else -1) * margin for x, n in place.items()}
    return np.asarray(Image.open(io.BytesIO(locator.page.screenshot(clip=clip))).convert("L"), int)


def test_the_keyboard_reaches_the_sliders_and_shows_where_it_is(tiny_editor, visit, walls):
    page = visit(tiny_editor, color_scheme="dark")
    page.on("filechooser", lambda chooser: chooser.set_files(walls[0]))
    unticked = grey(page.get_by_label("Already cropped", exact=True))
    assert unticked[0, 0] < 40 and (unticked > 140).sum() > 60
    page.keyboard.press("Tab"), page.keyboard.press("Tab")
    expect(page.get_by_label("Photo", exact=True)).to_be_focused()
    page.keyboard.press("Enter")
    expect(slider(page, "wobble")).to_be_enabled()
    expect(page.get_by_label("Photo", exact=True)).to_be_focused()
    plain, unfocused = shown(page), grey(slider(page, "wobble"))
    for _ in ("Remove", "Already cropped", "Find faces", "the box", "the slider"):
        page.keyboard.press("Tab")
    expect(slider(page, "wobble")).to_be_focused()
    assert (grey(slider(page, "wobble")) - unfocused)[2].mean() > 80
    page.keyboard.press("End")
    assert (shown(page) != plain).any()


def test_a_file_dropped_anywhere_keeps_its_name(tiny_editor, tiny_file, visit, walls, tmp_path):
    page, name = visit(tiny_editor), 'Zoë\'s "best" 100%.png'
    page.evaluate(
        """([name, bytes]) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }""",
        [name, [*walls[0].read_bytes()]],
    )
    settle(page)
    expect(page.locator("#photo strong")).to_have_text(name)
    code = downloaded(page, "code", tmp_path)
    assert "best" in code.name and "%22" not in code.name
    assert latentia.Pipeline.load(tiny_file).load_codes(code).names == [name]
