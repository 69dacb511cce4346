"""Beyond loopback, the editor needs the secret in its link."""

import re
import socket
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from browsing import downloaded, drop, editor_of, hosted

from latentia.editor.web import page


class OnlySeemsOpen(socket.socket):
    """The server is told that it has every address, but a test must not open the machine."""

    def getsockname(self):
        return "0.0.0.0", super().getsockname()[1]


@pytest.fixture(scope="module")
def editor(tiny_file):
    listener = OnlySeemsOpen(fileno=socket.create_server(("127.0.0.1", 0)).detach())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "create_server", lambda *_, **__: listener)
        with editor_of(tiny_file, tiny_file.with_suffix(".directions")) as server:
            patch.undo()
            yield server


def status(url, data=None, **headers):
    try:
        return urlopen(Request(url, data, headers), timeout=60).status
    except HTTPError as error:
        return error.code


def test_nothing_is_served_without_the_links_secret(editor):
    assert re.search(r"\?token=[\w-]{32}$", editor.link)
    assert status(editor.link) == 200
    for path in ("", "status", "static/style.css", "?token=", "?token=%C3%A9", "?token=wrong"):
        assert status(editor.url + path) == 403
    assert status(editor.url + "explore/direction", b"") == 403
    assert status(editor.url, Cookie=f"latentia-token-{editor.port}=wrong") == 403


def test_a_secret_of_ones_own_holds_on_loopback_too():
    with hosted(page("editor.html"), token="a b&c") as server:
        assert (status(server.link), status(server.url)) == (200, 403)


def test_the_link_opens_the_whole_editor(editor, visit, walls, tmp_path):
    page = visit(editor)
    drop(page, "photo", walls[0])
    assert downloaded(page, "picture", tmp_path).stat().st_size
