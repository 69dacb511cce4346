"""Pivotal tuning, and sliders as long as their directions are useful."""

from browsing import button, downloaded, drop, editor_of, expect, slide, slider
from support import pixels, run, tiny_model

from latentia import save_model


def test_a_tuned_download_far_along_a_slider_is_the_command_lines(visit, walls, tmp_path):
    model = tiny_model()
    model.ranges["wobble"] = 24
    save_model(model, file := tmp_path / "far.safetensors")
    with editor_of(file, tmp_path / "far.directions") as server:
        page = visit(server)
        drop(page, "photo", walls[0])
        page.get_by_label("Already cropped", exact=True).check()
        expect(slider(page, "wobble")).to_have_attribute("max", "24")
        slide(page, "wobble", 9)
        button(page, "Tune").click()
        expect(page.locator("#refined")).to_have_text(", tuned", timeout=60_000)
        got = pixels(downloaded(page, "picture", tmp_path))
    command = "edit", walls[0], "--model", file, "--aligned", "--by", "wobble=9", "--out"
    run(*command, tmp_path / "tuned.png", "--tune", 100)
    run(*command, tmp_path / "plain.png")
    assert (got == pixels(tmp_path / "tuned.png")).all()
    assert (got != pixels(tmp_path / "plain.png")).any()
