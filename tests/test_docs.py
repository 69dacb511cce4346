"""The manual's examples run, and its links lead somewhere."""

import re
import tomllib
from pathlib import Path

import pytest

from latentia.config.resolve import generator_run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def example(page, language):
    return re.search(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)[1]


def test_the_python_example_edits():
    names = {}
    exec(example("models.md", "python"), names)
    assert names["edited"].shape == (4, 3, 64, 64)
    assert not names["edited"].equal(names["plain"])


def test_the_settings_example_is_accepted():
    assert generator_run(tomllib.loads(example("training.md", "toml"))).method.r1_gamma == 0.05


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_exist(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
