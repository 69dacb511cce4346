"""What differs on Windows and on a Mac."""

import io
import sys
from unittest.mock import Mock

import pytest
import torch

from latentia import LatentiaError
from latentia.cli import app
from latentia.core import devices, processes


@pytest.mark.parametrize(
    ("chosen", "encoding", "arrow"), [("", "utf-8", "↓"), ("cp1252", "cp1252", r"\u2193")]
)
def test_a_table_with_arrows_goes_into_a_file(tmp_path, monkeypatch, chosen, encoding, arrow):
    rows = "variant,seed,error", "café,0,1", "café,1,2", "ours,0,3", "ours,1,5"
    (table := tmp_path / "scores.csv").write_text("\n".join(rows), "utf-8")
    monkeypatch.setenv("PYTHONIOENCODING", chosen)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(file := io.BytesIO(), "cp1252"))
    app(["compare", str(table), "--lower", "error"], standalone_mode=False)
    text = file.getvalue().decode(encoding)
    assert arrow in text and "café" in text


@pytest.mark.parametrize(("nccl", "backend"), [(True, "cpu:gloo,cuda:nccl"), (False, "gloo")])
def test_gpus_share_work_over_gloo_where_there_is_no_nccl(monkeypatch, nccl, backend):
    dist = Mock(is_initialized=lambda: False, is_nccl_available=lambda: nccl)
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setattr(processes, "dist", dist)
    monkeypatch.setattr(processes, "torch", Mock(cuda=Mock(device_count=lambda: 2)))
    with processes.together():
        assert dist.init_process_group.call_args.args == (backend,)


def test_auto_takes_cuda_then_mps_which_processes_cannot_share(gpu, monkeypatch):
    assert devices.pick_device() == torch.device("mps")
    monkeypatch.setattr(processes, "count", lambda: 2)
    assert devices.pick_device() == torch.device("cpu")
    with gpu, pytest.raises(LatentiaError, match="cannot share MPS"):
        devices.pick_device("mps")
    devices.cuda.is_available = lambda: True
    assert devices.pick_device() == torch.device("cuda")


@pytest.mark.parametrize("name", ["mps", "hpu", "gpu"])
def test_an_absent_device_is_named(name):
    if name == "mps" and torch.backends.mps.is_available():
        pytest.skip("this machine has it")
    with pytest.raises(LatentiaError, match=f"'{name}' is not available"):
        devices.pick_device(name)
