import re
import time

import pytest
import torch
import typer
from support import fill, run

import latentia
from latentia.cli.terminal import Terminal, terminal
from latentia.training.loop import Trainer


@pytest.mark.parametrize(
    ("label", "shown"), [("[/bold]", "[/bold]"), ("[red]x", "[red]x"), ("a\x1bc", r"a\x1bc")]
)
def test_a_progress_bar_shows_a_name_as_text(monkeypatch, capsys, label, shown):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert list(Terminal().track("ab", label, 2)) == ["a", "b"]
    assert shown in capsys.readouterr().err


def test_the_losses_show_under_their_own_bar_alone(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    reporter = Terminal()
    for _ in reporter.track("ab", "Training", 2):
        reporter.show_losses({"critic/[red]": 0.123456})
    assert "critic/[red]=0.1235" in capsys.readouterr().err
    list(reporter.track("ab", "Scoring", 2))
    assert "critic" not in capsys.readouterr().err


@pytest.fixture
def slow_second_step(monkeypatch):
    advance = Trainer.advance
    monkeypatch.setattr("latentia.cli.terminal.LOG_SECONDS", 0.02)
    monkeypatch.setattr(Trainer, "advance", lambda x: time.sleep(0.3 * x.step) or advance(x))


def test_a_log_gets_lines_even_within_a_step(tmp_path, slow_second_step):
    flags = "--out", tmp_path / "run", "--size", 8, "--steps", 2, "--batch-size", 4
    log = run("train", "ae", fill(tmp_path / "data", 4), *flags).stderr
    line = r"^Training 1/2, 0:\d\d:\d\d left  autoencoder/pixel=\d\S+"
    assert len(re.findall(line, log, re.M)) > 1 and "\x1b" not in log


def test_python_writes_nothing_to_a_log(tmp_path, slow_second_step, capsys):
    data = fill(tmp_path / "data", 4)
    latentia.train("ae", data, tmp_path / "run", size=8, steps=2, batch_size=4)
    assert capsys.readouterr() == ("", "")


def test_a_command_that_ends_within_a_bar_logs_no_more(monkeypatch, capsys):
    monkeypatch.setattr("latentia.cli.terminal.LOG_SECONDS", 0.2)
    with terminal() as reporter:
        next(unfinished := reporter.track("ab", "Encoding", 2))
    time.sleep(0.5)
    assert not capsys.readouterr().err and next(unfinished) == "b"


def test_a_failed_allocation_is_told_from_a_bug(capsys):
    with pytest.raises(typer.Exit), terminal():
        torch.empty(1 << 60)
    assert "too little memory" in capsys.readouterr().err
    with pytest.raises(RuntimeError), terminal():
        torch.ones(2) @ torch.ones(3)
