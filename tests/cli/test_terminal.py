import pytest

from latentia.cli.terminal import Terminal


@pytest.mark.parametrize(
    ("label", "shown"), [("[/bold]", "[/bold]"), ("[red]x", "[red]x"), ("a\x1bc", r"a\x1bc")]
)
def test_a_progress_bar_shows_a_name_as_text(monkeypatch, capsys, label, shown):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert list(Terminal().track("ab", label, 2)) == ["a", "b"]
    assert shown in capsys.readouterr().err
