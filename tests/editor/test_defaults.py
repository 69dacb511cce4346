"""What `latentia serve` lets in and gives out, unless it is told otherwise."""

import signal
import socket
import sys
from http.client import HTTPConnection
from json import dumps, loads
from urllib.parse import urlencode

import pytest
from browsing import button, choose, downloaded, drop, expect, reload, served, shown, slide
from support import run, tiny_model

from latentia import Pipeline, save_model

MARKUP = "<img src=x onerror=alert(1)> **{{7}}** ${7*7} [a](b)"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("defaults")


@pytest.fixture(scope="module")
def editor(folder):
    pipe = Pipeline(tiny_model())
    save_model(pipe.model, folder / "<i>tiny.safetensors")
    pipe.add_directions({MARKUP: pipe.directions["wobble"]})
    pipe.save_directions(folder / "odd.directions")
    (folder / "notes.txt").write_text("private")
    arguments = "--model", "<i>tiny.safetensors", "--directions", "odd.directions"
    with served(folder, *arguments) as server:
        yield server
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(30) == 0


def ask(editor, path, method="GET", body=None, query=None, **headers):
    connection = HTTPConnection("127.0.0.1", editor.port, timeout=60)
    path += f"?{urlencode({'q': dumps(query)})}" if query else ""
    connection.request(method, path, body, {k.replace("_", "-"): v for k, v in headers.items()})
    response = connection.getresponse()
    return response.status, response.read().decode(errors="replace"), response.headers


def test_it_listens_on_loopback_and_lets_the_page_load_nothing_from_elsewhere(editor):
    assert editor.link == f"http://127.0.0.1:{editor.port}/"
    headers = ask(editor, "/")[2]
    assert headers["Content-Security-Policy"].startswith("default-src 'self';")
    assert headers["Cache-Control"] == "no-store"
    assert ask(editor, "/status", Host="rebound.example")[0] == 400


@pytest.mark.parametrize(
    "path",
    [
        "/notes.txt",
        "/static/notes.txt",
        "/static/../page.py",
        "/static/../../../../../../../../..{folder}/notes.txt",
        "/static/{folder}/notes.txt",
    ],
)
def test_no_file_is_served(editor, folder, path):
    status, text, _ = ask(editor, path.format(folder=folder))
    assert status == 404 and "private" not in text


def test_uploads_are_limited_and_requests_come_from_our_own_page(editor):
    assert ask(editor, "/photos", "PUT", Content_Length=str(101 * 2**20))[0] == 413
    assert ask(editor, "/photos", "PUT", Transfer_Encoding="chunked")[0] == 411
    for foreign in ({"Sec_Fetch_Site": "cross-site"}, {"Origin": "http://other.example"}):
        assert ask(editor, "/photos", "PUT", b"", **foreign)[0] == 403
        assert ask(editor, "/explore/samples", **foreign)[0] == 403
        assert ask(editor, "/", **foreign)[0] == 200
    assert ask(editor, "/status", Origin=editor.url.rstrip("/"))[0] == 200


def test_a_photo_is_reached_by_its_key_alone_and_bad_settings_get_a_sentence(editor, walls):
    keys = [
        loads(ask(editor, "/photos", "PUT", walls[0].read_bytes(), {"name": "a.png"})[1])["key"]
        for _ in range(2)
    ]
    assert keys[0] != keys[1] and len(keys[0]) >= 32
    assert ask(editor, "/edit/picture", query={"photo": keys[0]})[0] == 200
    for other in ("a.png", "notes.txt", keys[0][:-1]):
        assert ask(editor, "/edit/picture", query={"photo": other})[0] == 410
    for bad in ({"by": {0: {"wobble": 1e9}}}, {"by": {0: {"hat": 1}}}, {"format": "../a"}):
        assert ask(editor, "/edit/picture", query={"photo": keys[0], **bad})[0] == 400
    for bad in ({"seed": -1}, {"seed": None}, {"variety": float("nan")}, {"component": 30}):
        assert ask(editor, "/explore/component", query=bad)[0] == 400


def test_names_stay_text_and_no_photo_is_left_on_the_disk(editor, folder, visit, walls, tmp_path):
    page = visit(editor)
    expect(page.locator("header")).to_contain_text("<i>tiny.safetensors")
    expect(page.get_by_text(MARKUP, exact=True)).to_be_visible()
    (odd := tmp_path / f"{MARKUP}.png").write_text("no picture")
    drop(page, "photo", odd)
    expect(page.get_by_role("alert")).to_contain_text(f"{MARKUP}.png is not a picture")
    with odd.open("wb") as file:
        file.truncate(101 * 2**20)
    drop(page, "photo", odd)
    expect(page.get_by_role("alert")).to_contain_text("100 MB")

    choose(page, "Explore"), choose(page, "Components")
    page.get_by_role("textbox", name="Name").fill(f"{MARKUP}!")
    button(page, "Save as a direction").click()
    expect(page.locator("#saving")).to_contain_text(f"Saved {MARKUP}! in <i>tiny.directions")
    choose(page, "Edit"), reload(page)
    drop(page, "photo", walls[0].replace(odd))
    plain = shown(page)
    slide(page, f"{MARKUP}!", 4)
    assert (shown(page) != plain).any() and page.locator("img[src=x]").count() == 0
    downloaded(page, "picture", tmp_path)
    assert [x for x in (folder / "temporary").rglob("*") if x.is_file()] == []


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run("serve", "--port", taken.getsockname()[1], fails=True)
    assert "Try another --port" in result.stderr


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "latentia.editor.server")
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "pip install '.[editor]'" in run("serve", "--port", 0, fails=True).stderr
