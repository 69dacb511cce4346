"""A quick part of each campaign. `make campaigns` runs them whole."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="they fork, and cap memory")


def campaign(script, *arguments):
    environment = os.environ | {"PYTHONPATH": str(HERE.parent), "OMP_NUM_THREADS": "1"}
    command = [sys.executable, HERE / script, *arguments]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return json.loads(result.stdout.splitlines()[-1])


def test_mutated_files_open_or_are_refused():
    outcomes = campaign("fuzz.py", "500")
    assert outcomes["opened"] > 10 and outcomes["refused"] > 300


def test_killed_runs_end_as_unbroken_ones():
    assert campaign("kill.py", "3", "vqvae2")["within a save"] >= 1


def test_files_past_a_limit_are_refused_quickly_in_2_gib():
    found = campaign("bombs.py")
    assert len(found) >= 12
    for name, (cause, message, seconds) in found.items():
        assert name in message and cause in message and seconds < 5, message
