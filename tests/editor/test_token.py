"""Beyond loopback, the editor needs the secret in its link."""

import re
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from browsing import changing, downloaded, drop, served
from support import picture, tiny_model

from latentia import save_model

# The server is told that it has every address, but a test must not really open the machine.
ONLY_SEEMS_OPEN = """
import socket

class Listener(socket.socket):
    def getsockname(self):
        return "0.0.0.0", super().getsockname()[1]

create = socket.create_server
socket.create_server = lambda *_, **__: Listener(fileno=create(("127.0.0.1", 0)).detach())
"""


@pytest.fixture(scope="module")
def editor(tmp_path_factory):
    folder = tmp_path_factory.mktemp("token")
    save_model(tiny_model(), folder / "tiny.safetensors")
    (folder / "sitecustomize.py").write_text(ONLY_SEEMS_OPEN)
    with served(folder, "--model", "tiny.safetensors", PYTHONPATH=str(folder)) as server:
        yield server


def link(server):
    return re.search(r"http://\S+", server.log())[0]


def status(url, data=None, **headers):
    try:
        return urlopen(Request(url, data, headers), timeout=60).status
    except HTTPError as error:
        return error.code


def test_nothing_is_served_without_the_links_secret(editor):
    assert re.search(r"\?token=[\w-]{32}$", link(editor))
    assert status(link(editor)) == 200
    for path in ("", "config", "files/a", "?token=", "?token=%C3%A9", "?token=wrong"):
        assert status(editor.url + path) == 403
    assert status(editor.url + "gradio_api/queue/join", b"{}") == 403
    assert status(editor.url, Cookie=f"latentia-token-{editor.port}=wrong") == 403


def test_the_link_opens_the_whole_editor(editor, browser, tmp_path):
    picture().save(tmp_path / "wall.png")
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(link(editor))
        with changing(page, "#view img"):
            drop(page, "photo", tmp_path / "wall.png")
        assert downloaded(page, "Download the picture", tmp_path).stat().st_size
