"""A preference study, in Chromium."""

import json
from pathlib import Path

import pytest
from browsing import button, expect, hosted, in_sight, served, settle, shown
from PIL import Image
from support import run

from latentia.api.preference import Poll
from latentia.core.reporter import Reporter
from latentia.editor.voting import voting_page

COLOURS = {"plain": (255, 0, 0), "better": (0, 0, 255)}


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, fill in COLOURS.items():
        (tmp_path / name).mkdir()
        for n in range(5):
            Image.new("RGB", (8, 8), fill).save(tmp_path / name / f"secret{n}.png")


def study(port=0):
    poll = Poll(Path("plain"), Path("better"), Path("votes.sqlite"), Reporter())
    return hosted(voting_page(poll), port)


def at(page, number):
    expect(page.locator("#count")).to_have_text(f"Pair {number} of 5")
    settle(page)


def blue(page):
    return "Left" if shown(page, "img[alt=Left]")[0, 0].tolist() == [0, 0, 255] else "Right"


def results():
    return json.loads(run("votes", "--json").stdout)


def counts():
    return [results()["votes"][key] for key in ("first", "second", "same")]


def test_blind_votes_outlast_a_crash(visit, tmp_path):
    def vote(number, choice=None):
        at(page, number)
        button(page, choice or blue(page)).click()

    arguments = "--study", "plain", "better", "--question", "Which is <b>bluer</b>?"
    with served(tmp_path, *arguments) as server:
        page = visit(server)
        expect(page.locator("h1")).to_have_text("Which is <b>bluer</b>?")
        vote(1)
        with page.expect_response("**/vote?*") as answer:
            vote(2, "Same")
        at(page, 3)
        everything = page.content() + answer.value.text()
        assert "secret0" not in everything and "better" not in everything
        assert page.request.put(server.url + "photos").status == 404
        server.process.kill(), server.process.wait()
    vote(3)
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    with study(server.port):
        vote(3), at(page, 4)
        page.reload()
        vote(4), vote(5)
        expect(page.locator("#count")).to_contain_text("last pair")
        button(page, "Start as another voter").click()
        vote(1), at(page, 2)

    assert results()["names"] == ["plain", "better"] and results()["voters"] == 2
    assert counts() == [0, 5, 1] and results()["votes"]["p"] == 1 / 16


def test_one_press_is_one_vote_and_can_be_taken_back(visit):
    with study() as server:
        page = visit(server)
        back = button(page, "Take back my last vote")
        expect(back).to_be_hidden()
        button(page, "Same").focus()
        for _ in range(5):
            page.keyboard.down("Enter"), settle(page)
        page.keyboard.up("Enter"), at(page, 2)
        page.keyboard.press("Space"), at(page, 3)
        # The second click comes when the next pair is already there.
        button(page, "Same").hover()
        for count in (1, 2):
            page.mouse.down(click_count=count), page.mouse.up(click_count=count), at(page, 4)
        assert counts() == [0, 0, 3]

        back.click(), at(page, 3)
        assert counts() == [0, 0, 2]
        for number in (3, 4, 5):
            at(page, number), button(page, blue(page)).click()
        expect(page.locator("#count")).to_contain_text("last pair")
        back.click(), at(page, 5)
        assert counts() == [0, 2, 2]


def test_on_a_phone_each_button_is_under_its_picture(visit):
    with study() as server:
        page = visit(server, (360, 640))
        for side in ("Left", "Right"):
            parts = page.get_by_alt_text(side), button(page, side)
            in_sight(*parts, button(page, "Same"))
            picture, under = (part.bounding_box() for part in parts)
            assert (under["x"], under["width"]) == (picture["x"], picture["width"])
            assert 0 <= under["y"] - picture["y"] - picture["height"] < 20
