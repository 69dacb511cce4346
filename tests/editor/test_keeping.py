"""Work outlasts a reload and a cut connection. Photos last for a stated time, and no longer."""

import gc
import time
import weakref

from browsing import (
    AFTER,
    box,
    button,
    choose,
    downloaded,
    drop,
    editor_of,
    expect,
    reload,
    shown,
    slide,
    wait_until,
)
from support import pixels

from latentia import Pipeline
from latentia.editor import photos


def test_work_outlasts_a_reload_and_a_cut_connection(tiny_editor, visit, walls, tmp_path):
    page = visit(tiny_editor)
    drop(page, "photo", walls[0])
    slide(page, "wobble", 1), slide(page, "wobble", 2)
    edited = shown(page)
    reload(page)
    assert (shown(page) == edited).all()
    button(page, "Undo").click()
    expect(box(page, "wobble")).to_have_value("1")

    page.context.set_offline(True)
    slide(page, "wobble", -3)
    button(page, "Download the picture").click()
    expect(page.get_by_text("wall-edited.png was not downloaded")).to_be_visible()
    expect(page.locator("#connection")).to_contain_text("Photos are kept for 30 minutes")
    page.context.set_offline(False)
    expect(page.locator("#connection")).to_be_empty()
    assert (shown(page) != edited).any()
    assert (pixels(downloaded(page, "picture", tmp_path)) == shown(page)).all()


def test_after_a_restart_the_page_says_which_photos_are_gone(tiny_file, visit, walls, tmp_path):
    out = tmp_path / "a.directions"
    with editor_of(tiny_file, out) as server:
        page = visit(server)
        drop(page, "photo", walls[0])
        slide(page, "wobble", 2)
        edited = shown(page)
        choose(page, "Explore"), choose(page, "Blend")
        samples = shown(page, "[alt=Blend]")
        drop(page, "first", walls[0]), drop(page, "second", walls[1])
    with editor_of(tiny_file, out, port=server.port):
        expect(page.locator("#first")).to_contain_text("wall.png is gone")
        expect(page.locator("#second")).to_contain_text("floor.png is gone")
        expect(page.locator("#blend")).to_contain_text("First: a sample of seed 0")
        assert (shown(page, "[alt=Blend]") == samples).all()

        choose(page, "Edit")
        expect(page.locator("#photo")).to_contain_text("wall.png is gone")
        expect(page.locator(AFTER)).to_be_hidden()
        expect(button(page, "Download the picture")).to_be_disabled()
        drop(page, "photo", walls[0])
        assert (shown(page) == edited).all()
        drop(page, "photo", walls[1])
        expect(box(page, "wobble")).to_have_value("0")


def test_a_photo_leaves_the_memory_when_it_is_replaced_removed_or_left(
    tiny_editor, visit, walls, monkeypatch
):
    read, held = photos.read_upload, []

    def watched(*arguments):
        held.append(weakref.ref(photo := read(*arguments)))
        return photo

    def gone(index):
        gc.collect()
        return held[index]() is None

    monkeypatch.setattr(photos, "read_upload", watched)
    page = visit(tiny_editor)
    drop(page, "photo", walls[0]), drop(page, "photo", walls[1])
    wait_until(lambda: gone(0))
    assert not gone(1)
    button(page, "Remove the photo").click()
    wait_until(lambda: gone(1))

    monkeypatch.setattr(photos, "KEPT_SECONDS", 4)
    drop(page, "photo", walls[0])
    page.wait_for_timeout(4500)
    assert not gone(2)
    page.goto("about:blank")
    time.sleep(3), wait_until(lambda: gone(2))
    page.go_back()
    expect(page.get_by_role("alert")).to_contain_text("wall.png is gone")


def test_the_photo_that_was_used_longest_ago_makes_room(tiny_file, walls, monkeypatch):
    monkeypatch.setattr(photos, "MOST_PHOTOS", 2)
    kept, pipe = photos.Photos(), Pipeline.load(tiny_file)
    busy, idle = (kept.add(photos.Upload(pipe, x.name, x.read_bytes())) for x in walls)
    kept.keep(busy)
    new = kept.add(photos.Upload(pipe, "new.png", walls[0].read_bytes()))
    assert kept.keep(busy) and kept.keep(new) and not kept.keep(idle)
