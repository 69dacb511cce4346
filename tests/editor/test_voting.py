"""A preference study, in Chromium."""

import json

from browsing import expect, served, shown
from PIL import Image
from support import run

COLOURS = {"plain": (255, 0, 0), "better": (0, 0, 255)}


def test_blind_votes_outlast_a_crash(visit, tmp_path):
    for name, fill in COLOURS.items():
        (tmp_path / name).mkdir()
        for n in range(5):
            Image.new("RGB", (8, 8), fill).save(tmp_path / name / f"secret{n}.png")

    def vote(number, choice=None, click="click"):
        expect(page.locator("#pair p")).to_have_text(f"Pair {number} of 5")
        blue = "Left" if shown(page, "img[alt=Left]")[0, 0].tolist() == [0, 0, 255] else "Right"
        getattr(page.get_by_role("button", name=choice or blue), click)()

    arguments = "--study", "plain", "better", "--question", "Which is <b>bluer</b>?"
    with served(tmp_path, *arguments) as server:
        page = visit(server.url)
        expect(page.locator("#heading")).to_have_text("Which is <b>bluer</b>?")
        vote(1, click="dblclick"), vote(2, "Same")
        expect(page.locator("#pair p")).to_have_text("Pair 3 of 5")
        everything = page.content() + page.request.get(server.url + "config").text()
        assert "secret0" not in everything and "better" not in everything
        assert page.request.post(server.url + "gradio_api/upload").status == 403
        server.process.kill()
    with served(tmp_path, *arguments, port=server.port):
        page.reload()
        vote(3), vote(4), vote(5)
        expect(page.locator("#pair p")).to_contain_text("last pair")
        page.get_by_role("button", name="Start as another voter").click()
        vote(1)
        expect(page.locator("#pair p")).to_have_text("Pair 2 of 5")

    results = json.loads(run("votes", tmp_path / "votes.sqlite", "--json").stdout)
    assert results["names"] == ["plain", "better"] and results["voters"] == 2
    assert [results["votes"][key] for key in ("first", "second", "same", "p")] == [0, 5, 1, 1 / 16]
