"""Gradio's defaults, and its settings in the environment, do not reach our server."""

import os
import socket
import time
from http.client import HTTPConnection
from json import dumps, loads
from threading import Event, Thread

import pytest
from browsing import changing, drop, expect, served
from support import picture, run, tiny_model

from latentia import save_model
from latentia.editor import uploads
from latentia.editor.sessions import MOST_SESSIONS, Sessions

MARKUP = "<img src=x onerror=alert(1)> **{{7}}** ${7*7} [a](b)"


@pytest.fixture(scope="module")
def editor(tmp_path_factory):
    folder = tmp_path_factory.mktemp("defaults")
    model = tiny_model()
    model.directions[MARKUP] = model.directions["wobble"]
    save_model(model, folder / "<i>tiny.safetensors")
    (folder / "notes.txt").write_text("private")
    environment = {
        "GRADIO_SERVER_NAME": "0.0.0.0",
        "GRADIO_ALLOWED_PATHS": str(folder),
        "GRADIO_TEMP_DIR": str(folder),
        "GRADIO_VIBE_MODE": "1",
        "GRADIO_MCP_SERVER": "True",
    }
    with served(folder, "--model", "<i>tiny.safetensors", **environment) as server:
        yield server
    assert list((folder / "temporary").glob("latentia-*")) == []
    assert (folder / "notes.txt").exists()


def ask(editor, path, method="GET", body=None, **headers):
    connection = HTTPConnection("127.0.0.1", editor.port, timeout=60)
    connection.request(method, path, body, {k.replace("_", "-"): v for k, v in headers.items()})
    response = connection.getresponse()
    return response.status, response.read().decode()


def test_it_listens_on_loopback_without_analytics(editor):
    assert editor.url.startswith("http://127.0.0.1:")
    config = loads(ask(editor, "/config")[1])
    assert not (config["analytics_enabled"] or config["vibe_mode"] or config["mcp_server"])
    assert config["stylesheets"] == []
    assert ask(editor, "/config", Host="rebound.example")[0] == 400


@pytest.mark.parametrize(
    "path",
    [
        "/monitoring",
        "/monitoring/summary",
        "/gradio_api/monitoring",
        "/runs",
        "/gradio_api/file=notes.txt",
        "/gradio_api/file={folder}/notes.txt",
        "/static/../../../../../../../../..{folder}/notes.txt",
        "/notes.txt",
        "/files/notes.txt",
    ],
)
def test_no_monitor_or_file_is_served(editor, path):
    status, text = ask(editor, path.format(folder=editor.folder))
    assert status in (403, 404) and "private" not in text


def test_uploads_are_limited_and_come_from_our_own_page(editor):
    upload = "/gradio_api/upload"
    assert ask(editor, upload, "POST", Content_Length=str(101 * 2**20))[0] == 413
    assert ask(editor, upload, "POST", b"", Sec_Fetch_Site="cross-site")[0] == 403


def test_an_event_cannot_name_a_file_or_address_in_place_of_an_upload(editor):
    events = loads(ask(editor, "/config")[1])["dependencies"]
    index = next(x["id"] for x in events if x["targets"][0][1] == "upload")

    def send(path):
        file = {"path": path, "meta": {"_type": "gradio.FileData"}}
        event = {"fn_index": index, "session_hash": "test", "data": [file, False]}
        body = dumps(event)
        return ask(editor, "/gradio_api/queue/join", "POST", body, Content_Type="application/json")

    assert send(editor.url + "favicon.ico")[0] == 403
    send(str(editor.folder / "notes.txt"))
    assert '"success":false' in ask(editor, "/gradio_api/queue/data?session_hash=test")[1]
    assert (editor.folder / "notes.txt").read_text() == "private"


def test_names_stay_text(editor, visit, tmp_path):
    page = visit(editor.url)
    expect(page.locator("#heading")).to_contain_text("<i>tiny.safetensors")
    expect(page.get_by_text(MARKUP, exact=True)).to_be_visible()
    (tmp_path / f"{MARKUP}.png").write_text("no picture")
    drop(page, "photo", tmp_path / f"{MARKUP}.png")
    expect(page.locator("#edit-notice")).to_contain_text("is not a picture")
    with (tmp_path / f"{MARKUP}.png").open("wb") as file:
        file.truncate(101 * 2**20)
    drop(page, "photo", tmp_path / f"{MARKUP}.png")
    expect(page.get_by_text("100 MB").first).to_be_visible()
    assert page.locator("img[src=x]").count() == 0

    page.get_by_role("tab", name="Explore").click()
    page.get_by_role("tab", name="Components").click()
    page.get_by_label("Name", exact=True).fill(f"{MARKUP}!")
    page.get_by_role("button", name="Save as a direction").click()
    expect(page.locator("#explore-notice")).to_contain_text(f"Saved {MARKUP}! in <i>tiny")
    assert page.locator("img[src=x]").count() == 0

    page.reload()
    picture().save(tmp_path / "wall.png")
    with changing(page, "#view img"):
        drop(page, "photo", tmp_path / "wall.png")
    expect(page.get_by_text(f"{MARKUP}!", exact=True)).to_be_visible()


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run("serve", "--port", taken.getsockname()[1], fails=True)
    assert "Try another --port" in result.stderr


def test_unclaimed_uploads_are_deleted(tmp_path, monkeypatch):
    monkeypatch.setattr(uploads, "_UNCLAIMED_SECONDS", 3)
    (tmp_path / "old").write_text("photo"), (tmp_path / "new").write_text("photo")
    os.utime(tmp_path / "old", (0, 0))
    os.utime(tmp_path / "new", (time.time() + 60,) * 2)
    stopped = Event()
    sweeper = Thread(target=uploads.sweep, args=(tmp_path, stopped))
    sweeper.start(), time.sleep(1.5), stopped.set(), sweeper.join()
    assert [path.name for path in tmp_path.iterdir()] == ["new"]


def test_the_least_active_visit_makes_room():
    sessions = Sessions()
    keys = [sessions.of(x).offer("a", "a", bytes).removeprefix("files/") for x in ("busy", "idle")]
    for n in range(MOST_SESSIONS - 1):
        sessions.of("busy"), sessions.of(str(n))
    assert sessions.find(keys[0]) and not sessions.find(keys[1])
