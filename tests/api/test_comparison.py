import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import stats
from support import run

from latentia import Evaluation, LatentiaError, compare
from latentia.metrics.labels import label
from latentia.metrics.results import PairScores, Spread

PLAIN, OURS, SAME = [0.020, 0.024, 0.022], [0.018, 0.0215, 0.0199], [0.0201, 0.0238, 0.0221]
RUNS = {"plain": PLAIN, "ours": OURS, "same": SAME}
INTERVAL = list(stats.ttest_rel(OURS, PLAIN).confidence_interval())


def evaluation(mse, count=50):
    scores = PairScores(metrics={"mse": Spread(mse, 0.1)})
    facts = {"size": 16, "preprocessing": "16 px", "methods": {}, "missing": {}, "notes": []}
    return Evaluation(count=count, reconstruction=scores, **facts)


def interval(comparison):
    return [*comparison.variants["ours"].figures.values()][0].difference.interval


@pytest.mark.parametrize(
    "form",
    [
        list,
        np.array,
        lambda own: [torch.tensor(x, dtype=torch.float64, requires_grad=True) for x in own],
        lambda own: [{"loss": {"test": x}, "note": "text"} for x in own],
        lambda own: [*map(evaluation, own)],
        lambda own: dict(sorted(enumerate(own, 7), key=lambda item: item[1] * (own != OURS))),
    ],
)
def test_the_intervals_are_scipys_in_every_form_of_runs(form):
    comparison = compare({name: form(own) for name, own in RUNS.items()}, better="lower")
    assert interval(comparison) == pytest.approx(INTERVAL)
    assert re.fullmatch(
        "Over 3 seeds, “ours” is better than “plain” in [^;]*; "
        "“same” is not clearly different from “plain”.",
        comparison.answer,
    )


def test_the_three_tables_say_the_same():
    comparison = compare({name: map(evaluation, own) for name, own in RUNS.items()})
    low, high = (f"{-100 * end / np.mean(PLAIN):.0f}" for end in INTERVAL[::-1])
    assert f"| ours | better by 10% ({low}% to {high}%) |" in comparison.markdown()
    assert "| plain | 0.0220 ± 0.0020 |" in comparison.markdown()
    assert "ours & better by 10\\% \\\\\n" + rf" & ({low}\% to {high}\%)" in comparison.latex()
    assert r"Variant & Reconstruction MSE $\downarrow$ \\" in comparison.latex()
    row = [*csv.DictReader(comparison.csv().splitlines())][1]
    assert [float(row["low"]), float(row["high"])] == pytest.approx(INTERVAL)
    assert (row["score"], row["against"], row["verdict"]) == ("reconstruction.mse", "plain", "gain")


def test_names_stay_text():
    names = ["=1+1", '[a]|<b>_"x", y', "\\input{a}%$&#^~\n\\bye"]
    comparison = compare(dict(zip(names, RUNS.values(), strict=True)), title="<i>")
    assert not re.search(r"(?<!\\)[<\[]", comparison.markdown())
    shown = [row[0] for row in csv.reader(comparison.csv().splitlines())][1:]
    assert shown == ["'=1+1", names[1], names[2].replace("\n", " ")]
    body = comparison.latex().partition("\n")[2]
    assert not re.search(r"\\input|\\bye|(?<!\\)[%#_]|[~^]|^\[", body, re.M)


def test_the_answer_is_one_sentence_however_many_variants():
    rng = np.random.default_rng(0)
    runs = {
        n: [dict(zip("abc", shift + rng.normal(size=3) / 99, strict=True)) for _ in range(3)]
        for n, shift in enumerate(rng.integers(-1, 2, (200, 3)))
    }
    answer = compare(runs, better="higher").answer
    assert len(answer) < 500 and answer.count(".") == 1
    one = compare({"a": [{"MSE": 2}], "b": [{"MSE": 1}]})
    assert "untested" in one.answer and "“b” has the best MSE" in one.answer
    assert "is lower than" in compare(RUNS).answer


def test_runs_that_were_scored_differently_are_noted():
    runs = {"a": map(evaluation, PLAIN), "b": [evaluation(x, 500) for x in OURS]}
    assert "not all scored alike" in compare(runs).markdown()


@pytest.mark.parametrize(
    "layout",
    ["{}-seed{}.json", "{}/{}/scores.json", "seed{1}/lr0.1/{0}.json", "{}_s{}/scores.json"],
)
def test_files_are_paired_by_the_seed_in_their_names(tmp_path, layout):
    for name, own in RUNS.items():
        for seed, mse in zip((2, 10, 1), own, strict=True):
            (path := tmp_path / layout.format(name, seed)).parent.mkdir(parents=True, exist_ok=True)
            encoding = "utf-16" if seed == 2 else "utf-8"
            path.write_text(json.dumps(evaluation(mse).as_dict(), indent=2), encoding)
    (tmp_path / "config.json").write_text('{"count": 3}')
    folder = "lr0.1/" * ("lr" in layout)
    found = json.loads(run("compare", tmp_path, "--baseline", f"{folder}plain", "--json").stdout)
    gap = found["variants"][f"{folder}ours"]["figures"]["reconstruction.mse"]["difference"]
    assert found["seeds"] == [1, 2, 10] and gap["interval"] == pytest.approx(INTERVAL)
    path.write_text(path.read_text()[:150])
    assert "not a JSON file" in run("compare", tmp_path, fails=True).stderr


def test_a_table_in_and_three_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"{k};{n};{x};ok".replace(".", ",") for k in RUNS for n, x in enumerate(RUNS[k])]
    text = "\r\n".join(["Method;Seed;error;note", rows[0], *rows[:0:-1], ";;;"])
    Path("runs.csv").write_text(text, "utf-8-sig")
    assert interval(compare("runs.csv")) == pytest.approx(INTERVAL)
    outs = [word for end in ("md", "csv", "tex") for word in ("--out", f"table.{end}")]
    for _ in range(2):
        shown = run("compare", "runs.csv", "--lower", "error", *outs).stdout
    assert "“ours” is better" in shown and Path("table.md").read_text().endswith(shown)
    assert "gain" in Path("table.csv").read_text() and "tabular" in Path("table.tex").read_text()
    for out in ("mine.csv", "mine.tex", "mine.txt"):
        Path(out).write_text("mine")
        run("compare", "runs.csv", "--out", out, fails=True)
        assert Path(out).read_text() == "mine"
    for wrong, cause in (("ours;1;3", "repeats"), ("ours;4;#DIV/0!", "no number"), (";1", "needs")):
        Path("runs.csv").write_text(f"{text}\n{wrong}")
        assert cause in run("compare", "runs.csv", fails=True).stderr


@pytest.mark.parametrize(
    ("runs", "options", "cause"),
    [
        ({"a": PLAIN}, {}, "two or more"),
        ([PLAIN, OURS], {}, "by its name"),
        ({"a": 1, "b": 2}, {}, "list of runs"),
        ({"a": PLAIN, "b": OURS[:2]}, {}, "b has no run of seed 2"),
        ({"a": PLAIN, "b": [1, np.nan, 2]}, {}, "Seed 1 of b has nan"),
        ({"a": PLAIN, "b": [1, None, 2]}, {}, "Seed 1 of b has no score"),
        (RUNS, {"baseline": "plian"}, "mean 'plain'"),
        (RUNS, {"report": ["mse"]}, "No variant has mse"),
        (RUNS, {"better": "less"}, "Say which"),
    ],
)
def test_a_wrong_call_names_its_cause(runs, options, cause):
    with pytest.raises(LatentiaError, match=cause):
        compare(runs, **options)


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("round_trips.smile=1.5.added_mse", "round-trip added MSE at smile=1.5"),
        ("editing.hair_color.-0.5.distribution.fid", "FID at hair_color=-0.5"),
        ("generation.real.floor.frechet", "floor of sample Fréchet distance"),
        ("generation.training.fid", "sample FID against training images"),
        ("generation.nearest.dino.closer", "share of samples close to a training image, by DINOv2"),
        ("latent.mardia.10.z", "kurtosis z on 10 axes"),
        ("my_loss.test", "my_loss.test"),
    ],
)
def test_a_path_has_a_name_in_words(path, words):
    assert label(path) == words


@pytest.mark.parametrize("page", ["studies.md", "diagnose.md"])
def test_the_manuals_program_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (Path(__file__).parents[2] / "docs" / page).read_text()
    exec(re.findall(r"```python\n(.*?)```", text, re.S)[0], {})
