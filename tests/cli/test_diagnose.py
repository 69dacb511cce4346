import json
import re
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import save_file
from support import fill, pixels, run, tiny_autoencoder, tiny_first_stage, tiny_model

import latentia
from latentia import LatentiaError, save_model
from latentia.io.foreign.codes import read_any_codes

CODES = np.random.default_rng(0).gamma(2, size=(60, 6)).round(4) - 1
FRAME = pd.DataFrame(CODES)
NAMED = FRAME.add_prefix("z")
NAMES = [f"Zoë, {n}.jpg" for n in range(60)]


def text(content, encoding="utf-8"):
    return lambda path: path.write_bytes(content.encode(encoding))


WRITERS = {
    "a.npy": lambda path: np.save(path, CODES.reshape(60, 2, 3)),
    "big-endian.npy": lambda path: np.save(path, np.asfortranarray(CODES.astype(">f4"))),
    "a.npz": lambda path: np.savez(path, w=CODES, labels=np.arange(60), names=NAMES),
    "a.safetensors": lambda path: save_file({"z": torch.tensor(CODES)}, path),
    "a.pt": lambda path: torch.save(torch.tensor(CODES, requires_grad=True), path),
    "dict.pt": lambda path: torch.save({"codes": torch.tensor(CODES), "step": 3}, path),
    "rows.pt": lambda path: torch.save(list(torch.tensor(CODES)), path),
    "batches.pt": lambda path: torch.save(list(torch.tensor(CODES).split(16)), path),
    "numpy.txt": lambda path: np.savetxt(path, CODES, header="my codes"),
    "numpy.CSV": lambda path: np.savetxt(path, CODES, delimiter=", "),
    "pandas.csv": FRAME.to_csv,
    "numbered.csv": lambda path: FRAME.to_csv(path, index=False),
    "headless.csv": lambda path: FRAME.to_csv(path, header=False),
    "shuffled.csv": NAMED.set_axis(np.random.default_rng(0).permutation(60)).to_csv,
    "labelled.csv": lambda path: NAMED.assign(file=NAMES, Label=7).to_csv(path, index=False),
    "german.csv": text(NAMED.assign(file=NAMES).to_csv(sep=";", decimal=","), "cp1252"),
    "quoted.csv": text(NAMED.to_csv(index=False, decimal=",")),
    "tabs.tsv": text(FRAME.to_csv(sep="\t", decimal=",", header=False, index=False)),
    "excel.txt": text(NAMED.to_csv(sep="\t", index=False, lineterminator="\r\n"), "utf-16"),
    "marked.csv": text(FRAME.to_csv(header=False, index=False), "utf-8-sig"),
    "titled.csv": text("Run 3,,,,,\n\n" + NAMED.to_csv(index=False) + ",,,,,\n\n"),
    "trailing.csv": text(NAMED.to_csv(index=False, lineterminator=",\n")),
}


@pytest.mark.parametrize("name", WRITERS)
def test_codes_read_the_same_however_they_were_saved(tmp_path, name):
    WRITERS[name](tmp_path / name)
    codes = read_any_codes(tmp_path / name, None, print)
    assert np.allclose(codes.flatten(1), CODES, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("two.npz", lambda path: np.savez(path, mu=CODES, sigma=CODES), "mu, sigma.*--key"),
        ("objects.npy", lambda path: np.save(path, {"a": 1}), "objects other than numbers"),
        ("cut.safetensors", text("<html>"), "damaged"),
        ("even.pt", lambda path: torch.save(list(torch.ones(3, 4, 5)), path), "codes or batches"),
        ("empty.csv", text(""), "not a table of numbers"),
        ("word.csv", text("1.5,2\n3.5,oops\n5.5,6\n"), "oops"),
        ("total.csv", text("a,1.5,2\nb,3.5,4\nTotal,5,6\n"), "row of totals"),
        ("long.csv", text("1.5,2\n3.5,4\n5.5,6,7\n"), "line 3"),
    ],
)
def test_an_ambiguous_or_broken_file_names_its_cause(tmp_path, name, write, cause):
    write(tmp_path / name)
    with pytest.raises(LatentiaError, match=cause):
        read_any_codes(tmp_path / name, None, print)


def test_an_empty_cell_is_named(tmp_path):
    NAMED.mask(CODES[3, 2] == NAMED).to_csv(tmp_path / "gap.csv")
    assert "code 4, value 3" in run("diagnose", tmp_path / "gap.csv", "--json", fails=True).stderr


def test_a_row_of_nans_is_not_dropped_in_silence(tmp_path):
    np.savetxt(tmp_path / "nan.csv", np.vstack((CODES, np.full(6, np.nan))), delimiter=",")
    assert "all NaN are left out: 1" in run("diagnose", tmp_path / "nan.csv", "--json").stderr


def test_the_report_stands_alone_and_names_stay_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("<b>x.npy", CODES)
    np.save("normal.npy", np.random.default_rng(1).normal(size=(60, 1)))
    found = json.loads(run("diagnose", "<b>x.npy", "normal.npy", "--json").stdout)
    assert (found["count"], found["dimensions"], found["gaussian"]) == (60, 6, False)
    keys = {"dimensions", "skewness", "excess_kurtosis", "z", "p_skewness", "p_kurtosis"}
    assert [test.keys() for test in found["mardia"]] == [keys] * 3 and found["versus"]["gaussian"]
    assert run("diagnose", "<b>x.npy", "normal.npy").stdout.startswith(found["ranking"]["verdict"])
    page = (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;x.npy" in page and "<b>x" not in page
    assert [link[:5] for link in re.findall(r'(?:src|href)="([^"]*)', page)] == ["data:"] * 6
    assert page.index("nearest to Gaussian") < page.index("Departure") and "nothing." in page
    (tmp_path / "mine.html").write_text("mine")
    for out in ("mine.html", "normal.npy"):
        run("diagnose", "normal.npy", "--out", out, fails=True)
    assert (tmp_path / "mine.html").read_text() == "mine"


def test_a_model_and_its_stored_codes_get_one_diagnosis(tmp_path, model_file):
    data, codes = fill(tmp_path / "data", 24), tmp_path / "codes.safetensors"
    run("encode", data, "--model", model_file, "--out", codes)
    found = json.loads(run("diagnose", codes, data, "--model", model_file, "--json").stdout)
    assert found["mardia"] == found["versus"]["mardia"] and found["dimensions"] == 72
    assert "add --model" in run("diagnose", data, "--json", fails=True).stderr


def follow_advice(*arguments):
    advice = json.loads(run("diagnose", *arguments, "--json").stdout)["advice"]
    for line in advice:
        if line.startswith("latentia "):
            run(*shlex.split(line)[1:])
    return [eval(line) for line in advice if line.startswith("latentia.")]


def test_the_advised_command_draws_codes_like_the_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    clusters = rng.normal(size=(400, 2, 2)) + rng.choice([-20, 20], (400, 1, 1))
    np.savez("Zoë's codes.npz", mu=clusters, sigma=-clusters)
    for _ in range(2):
        (drawn,) = map(np.asarray, follow_advice("Zoë's codes.npz", "--key", "mu"))
    assert drawn.shape == (16, 2, 2) and abs(abs(drawn) - 20).max() < 5
    assert drawn.min() < 0 < drawn.max() and abs(drawn[:, None] - clusters).sum((2, 3)).min() > 1e-3


@pytest.mark.parametrize("kind", ["inverter", "first stage", "ae", "vqvae2"])
def test_for_a_model_the_advised_commands_end_in_pictures(tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    build = {"inverter": tiny_model, "first stage": tiny_first_stage}.get(kind)
    save_model(build() if build else tiny_autoencoder(kind), "my model.safetensors")
    follow_advice(fill(tmp_path / "my data", 24), "--model", "my model.safetensors", "--aligned")
    pictures = [pixels(x).tobytes() for x in tmp_path.glob("samples-my model/*.png")]
    assert len(pictures) == 16 and len({*pictures}) > 1
    model, rng = latentia.load(["my model.safetensors", "my model.prior"]), torch.Generator()
    wanted = latentia.Prior.load("my model.prior").sample(3)
    assert model.sample(3, rng.manual_seed(0)).equal(wanted) and "wobble" in model.directions
    after = rng.get_state()
    model.skip_samples(3, rng.manual_seed(0))
    assert rng.get_state().equal(after)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux counts it")
def test_100_000_codes_of_512_dimensions_take_under_2_gib(tmp_path):
    np.save(tmp_path / "big.npy", np.random.default_rng(0).standard_normal((100_000, 512), "f"))
    script = (
        "import atexit; from latentia.cli import app;"
        "atexit.register(lambda: print(open('/proc/self/status').read())); app()"
    )
    command = [sys.executable, "-c", script, "diagnose", "big.npy"]
    output = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert int(re.search(r"VmHWM:\s+(\d+)", output)[1]) < 2 << 20 and "consistent" in output
