"""Two real processes under torchrun."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from support import fill, pixels, run
from tiny_runs import KINDS, arguments, lay_out, weights

import latentia
from latentia.io.images.dataset import ImageSet
from latentia.io.images.sources import find_images

TESTS = Path(__file__).parents[1]
LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def torchrun(port, *command):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--master-addr", "127.0.0.1"]
    return subprocess.Popen(
        list(map(str, [*launcher, "--master-port", port, *command])),
        env=os.environ
        | {"PYTHONPATH": str(TESTS), "OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": LOOPBACK},
        stderr=subprocess.PIPE,
        text=True,
    )


def finished(job):
    log = job.communicate(timeout=600)[1]
    assert job.returncode == 0, log
    return log


def commands(folder, out):
    many, model = folder / "many", ("--model", folder / "tiny.safetensors")
    scores = "--metrics", "mse,ssim,frechet,nearest", "--dino-size", 28, "--json"
    scores += "--train", folder / "data", "--statistics", out / "real.safetensors"
    listed = {
        "encode": ["encode", many, folder / "bad.png", "--out", out / "codes.safetensors", *model],
        "evaluate": ["evaluate", many, *scores, "--strengths", "1", *model],
        **{
            kind: ["sample", "--count", 5, "--model", folder / kind, "--out", out / kind]
            for kind in ("guided", "vqvae2", "diffusion")
        },
    }
    listed["diffusion"] += ["--sampler", "ddpm", "--steps", 4]
    return {name: list(map(str, command)) for name, command in listed.items()}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    lay_out(folder := tmp_path_factory.mktemp("two"))
    fill(folder / "many", 130)
    (folder / "bad.png").write_text("no picture")
    return folder


@pytest.fixture(scope="module")
def ranks(folder):
    (folder / "commands.json").write_text(json.dumps(commands(folder, folder / "two")))
    finished(torchrun(free_port(), "--nproc-per-node", 2, TESTS / "training/worker.py", folder))
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in (0, 1)]


def test_a_step_is_that_of_the_whole_batch(folder, ranks):
    images = ImageSet(find_images([folder / "data"]), 16, pytest.fail).batch(range(12))
    state = ranks[1]["mean"]
    assert state["colour"] == pytest.approx(images.mean().item(), abs=1e-6)
    assert state["norm.running_mean"] == pytest.approx(images.mean((0, 2, 3)).tolist(), abs=1e-6)
    assert (state["own"], state["unused"]) == (0.75, 1)


@pytest.mark.parametrize("kind", KINDS)
def test_ranks_stay_identical_at_every_step(folder, ranks, kind):
    first, second = (rank["states"][kind] for rank in ranks)
    assert first == second and len(set(first)) == 5
    assert latentia.load(folder / kind).size == 16


def test_ranks_draw_their_own_noise_and_need_equal_parts(ranks):
    assert not set(ranks[0]["noise"]) & set(ranks[1]["noise"])
    assert "cannot be shared among 2" in ranks[0]["uneven"]


def leaves(scores, path=""):
    if isinstance(scores, dict | list):
        pairs = scores.items() if isinstance(scores, dict) else enumerate(scores)
        return {k: v for key, x in pairs for k, v in leaves(x, f"{path}.{key}").items()}
    return {path: scores}


def test_codes_samples_and_scores_equal_one_processs(folder, ranks):
    one, two = folder / "one", folder / "two"
    alone = {k: run(*x, fails=k == "encode") for k, x in commands(folder, one).items()}
    torch.testing.assert_close(*(load_file(x / "codes.safetensors") for x in (one, two)))
    assert ranks[0]["output"]["encode"][1].count("bad.png") == 1
    assert {text for output in ranks[1]["output"].values() for text in output} == {""}
    pictures = sorted(one.glob("*/*.png"))
    assert len(pictures) == 15
    for path in pictures:
        assert abs(pixels(path) - pixels(two / path.relative_to(one))).max() <= 1
    scores = leaves(json.loads(ranks[0]["output"]["evaluate"][0]))
    wanted = leaves(json.loads(alone["evaluate"].stdout)).items()
    assert scores == {k: pytest.approx(x, 1e-4, 1e-7) if type(x) is float else x for k, x in wanted}
    assert ".generation.real.frechet" in scores


def test_a_job_killed_on_one_of_two_machines_resumes(folder):
    def start(out, *more):
        # Each has a folder of its own, as if they shared no disk.
        port, ends = free_port(), enumerate((out, f"{out}-other"))
        return [
            torchrun(
                port,
                *("--nnodes", 2, "--node-rank", node, "-m", "latentia"),
                *arguments("vqvae2", folder, name, 20),
                *more,
            )
            for node, name in ends
        ]

    for job in start("whole"):
        finished(job)
    jobs = start("broken", "--save-every", 4)
    # Step 4 is inside the second epoch.
    while not (folder / "broken/checkpoint.pt").exists():
        assert jobs[0].poll() is None
        time.sleep(0.01)
    (worker,) = subprocess.check_output(["pgrep", "-P", str(jobs[1].pid)]).split()
    os.kill(int(worker), signal.SIGKILL)
    assert all(job.communicate(timeout=120) and job.returncode for job in jobs)
    logs = [finished(job) for job in start("broken")]
    assert "resuming from step" in logs[0] and "resuming" not in logs[1]
    assert weights(folder / "broken") == weights(folder / "whole")
