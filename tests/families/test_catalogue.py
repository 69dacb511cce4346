"""Catalogue names, downloaded from a server on loopback."""

import hashlib
import io
import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
import torch
from support import run

import latentia
from latentia import LatentiaError
from latentia.core.config import Card
from latentia.families.catalogue import CATALOGUE, Direction, Entry
from latentia.families.stylegan2 import nvidia
from latentia.io.download import HubFile, Remote
from latentia.io.foreign.unpickle import read_foreign

VECTOR = torch.randn(1, 32, generator=torch.Generator().manual_seed(0))
COMPONENTS = torch.eye(32)[:3, None]


def saved(content):
    torch.save(content, buffer := io.BytesIO())
    return buffer.getvalue()


class Handler(BaseHTTPRequestHandler):
    """Serves `files`. Each request for g.pt uses up one of the `faults`."""

    def do_GET(self):
        server, name = self.server, self.path.rpartition("/")[2]
        start = int(re.sub(r"\D", "", self.headers.get("Range", "0")))
        server.requests.append((name, start))
        fault = server.faults.pop(0) if name == "g.pt" and server.faults else None
        whole = server.files[name]
        if isinstance(fault, int) or start >= len(whole):
            return self.send_error(fault or 416)
        start = 0 if fault in ("whole", "page") else start
        changed = {"page": b"<html>Quota", "wrong": whole[start:][::-1], "long": 9 * whole}
        body = changed.get(fault, whole[start:])
        self.send_response(206 if start else 200)
        self.send_header("Content-Type", "text/html" if fault == "page" else "binary/octet-stream")
        if fault != "unsized cut":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return self.wfile.write(body[:150_000] if "cut" in str(fault) else body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr("latentia.families.cache.user_cache_path", lambda name: tmp_path / name)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path / "latentia" / "models"


@pytest.fixture
def server(shared, monkeypatch):
    """It has the entry `tiny`."""
    state = nvidia.state_of(
        read_foreign(shared / "conformance/nvidia-pickle-16/network.pkl")["G_ema"]
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.faults = [], []
        server.files = {
            "g.pt": saved({"G_ema": state, "padding": torch.arange(50_000)}),
            "up.pt": saved(VECTOR),
            "pca.pt": saved({"comp": COMPONENTS}),
        }
        address = f"http://127.0.0.1:{server.server_port}"
        model, up, pca = (
            Remote(name, (f"{address}/{name}",), len(x), hashlib.sha256(x).hexdigest())
            for name, x in server.files.items()
        )
        directions = {"up": Direction(up, 0.5), "back": Direction(pca, -30, 2, slice(1, 3))}
        monkeypatch.setitem(CATALOGUE, "tiny", Entry(Card(licence="CC0"), (model,), directions))
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def starts(server):
    return [start for name, start in server.requests if name == "g.pt"]


def go_offline(server):
    server.shutdown()
    server.server_close()


def listed():
    return {each["name"]: each for each in json.loads(run("models", "--json").stdout)}


def test_a_name_gives_the_model_with_its_directions_and_then_works_offline(server, cache):
    size = sum(map(len, server.files.values()))
    assert (listed()["tiny"]["download_bytes"], listed()["tiny"]["path"]) == (size, None)
    assert server.requests == []
    result = run("info", "tiny", "--json")
    assert json.loads(result.stdout)["licence"] == "CC0" and "Licence: CC0" in result.stderr
    assert [x.name for x in cache.rglob("*.*")] == ["tiny.safetensors"]

    go_offline(server)
    model = latentia.load("tiny")
    codes = model.sample(4000, torch.Generator().manual_seed(7)).flatten(1)
    for direction in model.directions.values():
        length = direction.norm().item()
        assert (codes @ direction.flatten() / length).std() == pytest.approx(length, rel=0.05)
    furthest = model.ranges["up"] * model.directions["up"]
    assert torch.allclose(furthest, 0.5 * VECTOR.expand(6, 32), rtol=0.05)
    back = model.directions["back"]
    assert (back < 0).nonzero().tolist() == back.nonzero().tolist() == [[1, 2], [2, 2]]
    assert model.ranges["back"] == 30 and listed()["tiny"]["path"].endswith("tiny.safetensors")


def test_offline_without_a_cache_a_copy_can_be_put_in_by_hand(server, cache):
    go_offline(server)
    said = run("info", "tiny", fails=True).stderr
    assert "127.0.0.1 could not be reached" in said and str(cache / "up.pt") in said
    for name, content in server.files.items():
        (cache / name).write_bytes(content[:-1])
    assert "SHA-256 differs" in run("info", "tiny", fails=True).stderr
    for name, content in server.files.items():
        (cache / name).write_bytes(content)
    assert latentia.load("tiny").size == 16 and (cache / "g.pt").exists()


@pytest.mark.parametrize("cut", ["cut", "unsized cut"])
def test_a_cut_transfer_goes_on_where_it_stopped(server, cut):
    server.faults = [cut, cut]
    latentia.load("tiny")
    first, second, third = starts(server)
    assert first == 0 and 100_000 < second <= 150_000 and second + 100_000 < third


@pytest.mark.parametrize(("then", "again"), [([], []), (["whole"], []), (["wrong"], [0])])
def test_a_later_command_resumes(server, cache, then, again):
    server.faults = ["cut", 503, *then]
    with pytest.raises(LatentiaError, match="error 503. Repeat the command to resume"):
        latentia.load("tiny")
    assert not [*cache.rglob("*.safetensors")]
    server.requests.clear()
    latentia.load("tiny")
    assert len(server.requests) == len(starts(server))
    assert starts(server)[0] > 100_000 and starts(server)[1:] == again


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("fault", "cause"),
    [("wrong", "wrong SHA-256"), ("long", "wrong SHA-256"), ("page", "web page"), (404, "404")],
)
def test_what_is_not_the_file_is_named_and_not_kept(server, cache, fault, cause):
    server.faults = [fault]
    said = run("info", "tiny", fails=True).stderr
    assert "g.pt was not downloaded" in said and cause in said
    assert not [*cache.rglob("g.pt"), *cache.rglob("*.safetensors")]
    assert latentia.load("tiny").size == 16


def test_the_next_address_takes_over(server, monkeypatch):
    (file,) = (entry := CATALOGUE["tiny"]).files
    monkeypatch.setitem(
        CATALOGUE, "tiny", replace(entry, files=(replace(file, urls=2 * file.urls),))
    )
    server.faults = ["page"]
    assert latentia.load("tiny").size == 16


def test_a_file_without_a_checksum_comes_from_the_hub(server, tmp_path, monkeypatch):
    monkeypatch.setitem(CATALOGUE, "tiny", Entry(Card(), (HubFile("a/b", "c/g.pt"),)))
    hub = {}
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *names: hub[names])
    assert "Hugging Face did not give c/g.pt of a/b" in run("info", "tiny", fails=True).stderr
    hub["a/b", "c/g.pt"] = tmp_path / "g.pt"
    (tmp_path / "g.pt").write_bytes(server.files["g.pt"])
    assert latentia.load("tiny").size == 16 and (tmp_path / "g.pt").exists()


def test_several_at_once_download_once(server):
    # The lock is the system's, on a file, so threads meet it as processes do.
    with ThreadPoolExecutor(3) as pool:
        models = [*pool.map(latentia.load, 3 * ["tiny"])]
    assert starts(server) == [0] and len({model.fingerprint() for model in models}) == 1


def test_a_local_model_wins_and_a_folder_of_results_does_not(server, model_file, monkeypatch):
    monkeypatch.chdir(model_file.parent)
    (folder := model_file.with_name("tiny")).mkdir()
    assert "up" in latentia.load("tiny").directions
    model_file.rename(folder / "model.safetensors")
    assert "wobble" in latentia.load("tiny").directions


@pytest.mark.parametrize("name", ["e4e_ffhq", "E4E-FFHQ", "e4e-fhq", "e4e/ffhq"])
def test_a_mistyped_name_stays_on_this_computer(name, monkeypatch):
    for way_out in ("latentia.families.load.fetch", "huggingface_hub.hf_hub_download"):
        monkeypatch.setattr(way_out, lambda *_: pytest.fail("went to the network"))
    assert "Did you mean e4e-ffhq?" in run("info", name, fails=True).stderr


def test_the_list_gives_sizes_and_licences_and_the_pins_are_the_published_files(shared):
    said = run("models").stdout
    assert re.search(r"e4e-ffhq +downloads 1.2 GB.*\n.*\n.*glasses.*\n.*non-commercial", said)
    assert re.search(r"faces64 +[\d.]+ MB, bundled", said) and "over 1.2 GB" in said
    pins = {file.name: file for file in CATALOGUE["e4e-ffhq"].downloads}
    for name in ("age.pt", "smile.pt", "pose.pt", "ffhq_pca.pt"):
        content = (shared / "conformance" / "directions" / name).read_bytes()
        assert pins[name].sha256 == hashlib.sha256(content).hexdigest()
        assert pins[name].size == len(content)
