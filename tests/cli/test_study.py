import json
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
from filelock import FileLock
from scipy import stats
from support import fill, run, study_settings, tiny_autoencoder

import latentia
from latentia.metrics.config import EvaluationConfig
from latentia.metrics.expected import expected_figures
from latentia.studies.grid import runs
from latentia.studies.grid.config import read_study

STUDY = """
title = "Rates <b>"
train = "encoder"
model = "tiny.safetensors"
data = "images"
held_out = 4
seeds = [0, 1]

[run]
steps = 2
batch_size = 4
save_every = 2
losses = { perceptual = 0, latent_perceptual = 0 }

[evaluate]
metrics = ["mse"]
strengths = [0, 2]

[variants.slow]
run.learning_rate = 1e-5

[variants."fast | $_$"]
run.learning_rate = 1e-2
"""


@pytest.fixture
def file(tmp_path, model_file):
    fill(tmp_path / "images", 12)
    (tmp_path / "rates.toml").write_text(STUDY)
    return tmp_path / "rates.toml"


def stamps(out):
    return {
        done.parent.name: (done.parent / "model.safetensors").stat().st_mtime_ns
        for done in out.glob("runs/*/finished")
    }


def test_a_killed_study_finishes_without_redoing_runs(file, tmp_path):
    out = tmp_path / "killed"
    file.write_text(STUDY.replace("steps = 2", "steps = 6"))
    with subprocess.Popen([sys.executable, "-m", "latentia", "study", file, "--out", out]) as first:
        while len(list(out.glob("runs/*/checkpoint.pt"))) < 3 and first.poll() is None:
            time.sleep(0.01)
        first.kill()
    before = stamps(out)
    result = run("study", file, "--out", out)
    assert len(before) == 2 and before.items() < stamps(out).items()
    assert result.stderr.count("already finished") == 2 and "resuming from step" in result.stderr

    whole = json.loads(run("study", file, "--out", tmp_path / "whole", "--json").stdout)
    assert json.loads((out / "rates.json").read_text())["variants"] == whole["variants"]
    slow, fast = (v["figures"]["reconstruction.mse"] for v in whole["variants"].values())
    wanted = stats.ttest_rel(fast["values"], slow["values"]).confidence_interval()
    assert fast["difference"]["interval"] == pytest.approx(list(wanted))
    assert slow["values"][0] != slow["values"][1]
    table = (out / "rates.md").read_text()
    assert r"fast \| \$\_\$" in table and "<b>" not in table and "4 images" in table
    assert table.splitlines()[3].startswith("Over 2 seeds, “fast") and "e-0" not in table
    assert "| Reconstruction MSE ↓ |" in table and "![each seed's scores](rates-plots.png)" in table
    assert {*re.findall(r"\]\((.*?)\)", table)} == {path.name for path in out.glob("*.png")}
    kinds = {path.stem for path in out.glob("*.png")}
    assert kinds == {f"rates-{k}" for k in ("plots", "editing", "reconstructions", "edits")}


def test_only_what_changed_is_trained_or_scored_again(file, tmp_path):
    out, text = tmp_path / "out", STUDY.replace("[0, 1]", "[0]")
    file.write_text(text)
    assert "untested" in run("study", file, "--out", out).stdout
    before = stamps(out)
    file.write_text(text.replace('["mse"]', '["mse", "ssim"]'))
    assert "reconstruction.ssim" in run("study", file, "--out", out).stdout
    assert stamps(out) == before
    file.write_text(text.replace("1e-2", "2e-2"))
    run("study", file, "--out", out)
    assert len(stamps(out)) == 3 and before.items() < stamps(out).items()
    (tmp_path / "images" / "000.jpg").unlink()
    run("study", file, "--out", out)
    assert len(stamps(out)) == 5


def test_a_point_of_a_curve_is_a_column_with_its_floor(file, tmp_path):
    fill(tmp_path / "images", 16)
    column = "editing.wobble.0.5.distribution.frechet"
    text = STUDY.replace("[0, 1]", f"[0]\nreport = ['{column}']").replace("[0, 2]", "[0.5]")
    text = text.replace('["mse"]', '["frechet"]\ndino_size = 28').replace("out = 4", "out = 8")
    file.write_text(text)
    table = run("study", file, "--out", tmp_path / "out").stdout
    assert "| Fréchet distance at wobble=0.5 ↓ |" in table and f"is {column}: " in table
    assert "8 against 8; floor" in table
    file.write_text(text.replace("frechet']", "freshet']"))
    assert (
        f"nearest are {column}" in run("study", file, "--out", tmp_path / "out", fails=True).stderr
    )


def test_a_run_that_another_process_holds_is_left_for_last(file, tmp_path, monkeypatch):
    file.write_text(STUDY.replace("[0, 1]", "[0]"))
    held, order, result, trials = [], [], runs.Runner._result, runs.Runner.trials

    def hold_the_first(self):
        found = trials(self)
        found[0].run.folder.mkdir(parents=True)
        held.append(FileLock(found[0].run.folder / ".study-lock"))
        held[0].acquire()
        return found

    def release(self, trial):
        order.append(trial.variant)
        held[0].release()
        return result(self, trial)

    monkeypatch.setattr(runs.Runner, "trials", hold_the_first)
    monkeypatch.setattr(runs.Runner, "_result", release)
    run("study", file, "--out", tmp_path / "out")
    assert order == ["fast | $_$", "slow"]


def test_settings_variants_and_sweeps_combine(tmp_path):
    more = "[sweep]\nrun.batch_size = [2, 8]\n[settings.small]\n[settings.paper]\nrun.steps = 9"
    (tmp_path / "s.toml").write_bytes(f"\ufeff{STUDY}{more}".replace("\n", "\r\n").encode())
    assert read_study(tmp_path / "s.toml")[0] == "s-small"
    name, study = read_study(tmp_path / "s.toml", "paper")
    assert (name, study.baseline, len(study.variants)) == ("s-paper", "slow, batch_size 2", 4)
    last = study.variants["fast | $_$, batch_size 8"].run
    assert (last["steps"], last["batch_size"], last["learning_rate"]) == (9, 8, 0.01)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("run.learning_rate = 1e-2", "run.learning_rat = 1", "no setting learning_rat"),
        ("held_out = 4", "held_out = 12", "of only 12"),
        ("[0, 1]", "[0, 1]\nreport = ['reconstruction.mes']", "nearest are reconstruction.mse"),
        ("[0, 1]", "[0, 1]\nreport = ['reconstruction.ssim']", "ask for that score"),
        ("held_out = 4", "", "either test or held_out"),
        ("held_out = 4", "held_out = 4\nbaseline = 'quick'", "one of slow"),
        ("[0, 1]", "[1, 1]", "twice"),
        ('["mse"]', '["identity"]', "ArcFace"),
        ('["mse"]', '["mse"]\nedits = ["smile=2"]', "no direction 'smile'"),
        ("held_out = 4", "held_out = 4\nsweep = 3", "must be a table"),
    ],
)
def test_a_faulty_study_is_refused_before_any_training(file, tmp_path, old, new, cause):
    file.write_text(STUDY.replace(old, new))
    assert cause in run("study", file, "--out", tmp_path / "out", fails=True).stderr
    assert not list(tmp_path.glob("out/**/*.pt"))


PAIRS = """
models.once = {}
models.each = { follows_seed = true, run.learning_rate = 0.02 }
variants.a = { model = "once", run.fine_tune = true }
variants.b = { model = "each", run.fine_tune = true, against = "b" }
variants.c = { model = "each", run = { fine_tune = true, steps = 1 }, against = "b" }
"""


def test_named_models_are_shared_and_a_variant_can_have_its_own_baseline(file, tmp_path):
    file.write_text(PAIRS + STUDY.partition("[variants")[0])
    summary = json.loads(run("study", file, "--out", tmp_path / "out", "--json").stdout)
    # One model for all seeds, one for each of the two, and three variants at both.
    assert len(stamps(tmp_path / "out")) == 1 + 2 + 6
    _, b, c = (v["figures"]["reconstruction.mse"] for v in summary["variants"].values())
    assert "difference" not in b
    assert c["difference"]["mean"] == pytest.approx(c["mean"] - b["mean"])
    file.write_text(file.read_text().replace("once = {}", "once.model = 'once'"))
    assert "starts from itself" in run("study", file, "--out", tmp_path / "out", fails=True).stderr


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("run.learning_rat = 1", "no setting learning_rat"),
        ("run.manipulation = {kind = 'ours', directions = ['smile']}", "names 'smile'"),
        ("run.losses.alignment = 1", "would do nothing"),
        ("evaluate.edits = ['smile=2']", "no direction 'smile'"),
        ("evaluate.prior = 'kmeans'", "needs an AE"),
        ("evaluate = {metrics = ['ssim'], size = 8}", "11 px or more"),
    ],
)
def test_a_fault_is_found_before_the_model_that_comes_first_is_trained(file, change, cause):
    variants = (
        f"[models.first]\n[variants.a]\nmodel = 'first'\n[variants.b]\nmodel = 'first'\n{change}"
    )
    file.write_text(STUDY.partition("[variants")[0] + variants)
    assert cause in run("study", file, "--out", file.parent / "out", fails=True).stderr
    assert not list(file.parent.glob("out/**/*.pt"))


def test_the_figures_expected_before_training_are_those_measured(tmp_path):
    settings = dict(
        metrics=("mse", "psnr", "lpips", "lec", "frechet", "recall", "nearest", "gaussianity"),
        edits=("wobble=1.5",),
        strengths=(0,),
        mask={"place": "top", "share": 0.2},
        dino_size=28,
    )
    images = fill(tmp_path, 20)
    result = latentia.evaluate(tiny_autoencoder("ae"), images, train=images, **settings)
    expected = expected_figures(EvaluationConfig(**settings), True, [], 20, 6)
    assert result.figures().keys() == expected
    assert type(result).from_dict(json.loads(json.dumps(result.as_dict()))) == result


@pytest.mark.parametrize("index", [0, 1])
def test_the_papers_studies_report_what_they_score(index):
    for file in Path(__file__).parents[2].glob("studies/*.toml"):
        if not file.stem.endswith(".base"):
            study = read_study(file, study_settings(file)[index])[1]
            each = (variant.evaluate for variant in study.variants.values())
            expected = (expected_figures(x, True, [], 1000, 100) for x in each)
            assert set(study.report) <= set().union(*expected), file
