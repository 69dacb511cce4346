"""What reaches Hugging Face, for which a server on loopback stands in."""

import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

import latentia
from latentia import LatentiaError


@pytest.fixture
def asked(model_file, monkeypatch):
    names = []
    monkeypatch.setattr(
        "huggingface_hub.hf_hub_download", lambda name, _: names.append(name) or model_file
    )
    monkeypatch.chdir(model_file.parent)
    (model_file.parent / "clients").mkdir()
    return names


@pytest.mark.parametrize(
    "name",
    ["runs/encoder", "rusn/encoder", "Checkpoints/a", "clients/a", "cleints/a", "a/b.PT", "./a/b"],
)
def test_what_looks_like_a_path_fails_here(asked, name):
    with pytest.raises(LatentiaError, match="There is no model"):
        latentia.load(name)
    assert asked == []


@pytest.mark.parametrize("name", ["stabilityai/sd-vae-ft-mse", "CompVis/a", "hf://clients/a"])
def test_a_repository_is_fetched(asked, name):
    assert "wobble" in latentia.load(name).directions
    assert asked == [name.removeprefix("hf://")]


def test_a_download_asks_for_its_file_alone_and_carries_no_telemetry(tmp_path):
    requests = []

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.path, self.headers["User-Agent"]))
            self.send_error(404)

        do_HEAD = do_GET

    # The client has read its settings by the time that Latentia is imported.
    script = (
        "import huggingface_hub.constants; from latentia.networks.hub import hf_hub_download;"
        "hf_hub_download('someone/tiny', 'model.safetensors')"
    )
    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        Thread(target=hub.serve_forever, daemon=True).start()
        settings = {k: x for k, x in os.environ.items() if not k.startswith("HF_")}
        settings |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path)}
        subprocess.run([sys.executable, "-c", script], env=settings, capture_output=True)
        hub.shutdown()
    assert {path for path, _ in requests} == {"/someone/tiny/resolve/main/model.safetensors"}
    assert not any("torch" in agent for _, agent in requests)
