"""The manual's examples run, its links lead somewhere, and its reference is the code's."""

import re
import runpy
import tomllib
from pathlib import Path

import pytest
from support import study_settings

import latentia
from latentia.families.encoders.config import InverterConfig
from latentia.families.ldm.config import KlConfig
from latentia.families.registry import plan_run
from latentia.families.stylegan2.presets import generator_run
from latentia.studies.grid.config import read_study

ROOT = Path(__file__).parents[1]
PATTERNS = "README.md", "CHANGELOG.md", "docs/**/*.md", "src/latentia/bundled/**/*.md"
PAGES = [page for pattern in PATTERNS for page in sorted(ROOT.glob(pattern))]
STUDIES = [file for file in sorted(ROOT.glob("studies/*.toml")) if ".base" not in file.name]


def example(page, language, index=0):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)[index]


def test_the_reference_is_up_to_date():
    pages = runpy.run_path(str(ROOT / "tools/reference.py"))["pages"]()
    for path, text in pages.items():
        assert path.read_text("utf-8") == text, f"{path.name} is stale: run `make reference`"
    text = "".join(pages.values())
    names = {*latentia.__all__, *latentia.losses.__all__} - {"losses", "metrics"}
    assert [name for name in names if f"### `{name}`" not in text] == []
    assert "| `decay.floor` | float | `1.0` | The share of each rate" in text


def test_the_tensor_example_edits():
    names = {}
    exec(example("python.md", "python", 2), names)
    assert names["edited"].shape == (4, 3, 256, 256)
    assert not names["edited"].equal(names["plain"])


def test_the_settings_example_is_accepted():
    assert generator_run(tomllib.loads(example("training.md", "toml"))).method.r1_gamma == 0.05


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_exist(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in titles]


@pytest.mark.parametrize("index", [0, 1])
def test_the_loss_example_reaches_the_encoder(index):
    names = {}
    exec(example("losses.md", "python", index), names)
    assert names["encoder"].weight.grad.abs().sum() > 0


def test_the_scorer_example_scores():
    names = {}
    exec(example("scores.md", "python"), names)
    assert names["each"]["lpips"].shape == (8,) and names["whole"]["frechet"] > 0


def test_the_study_example_is_accepted(tmp_path):
    (tmp_path / "rates.toml").write_text(example("studies.md", "toml"))
    assert len(read_study(tmp_path / "rates.toml")[1].variants) == 4


@pytest.mark.parametrize("index", [0, 1])
@pytest.mark.parametrize("file", STUDIES, ids=lambda file: file.stem)
def test_every_study_is_accepted(file, index):
    study = read_study(file, study_settings(file)[index])[1]
    base = InverterConfig(generator={"widths": [8] * 5}, encoder={"kind": "e4e"})
    bases = {"encoder": base, "diffusion": KlConfig(first_stage={}, size=256)}
    runs = [
        plan_run(each.train, each.run, bases.get(each.train)) for each in study.variants.values()
    ]
    variants = zip(runs, study.variants.values(), strict=True)
    assert len({(run, repr(each.model), each.evaluate) for run, each in variants}) == len(runs)
