import numpy as np
import pytest
import torch
from support import fill, picture, pixels, run, tiny_model

import latentia
from latentia.analysis.directions import held_out_accuracy
from latentia.analysis.few_examples import FewExamples
from latentia.core.reporter import Reporter


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["--fit", "rose=label:rozes"], "Did you mean 'roses'? It has: roses, tulips"),
        (["--fit", "tall", "--hold", "label:tulip"], "Did you mean 'tulips'?"),
        (["--fit", "rose=lable:roses"], "Did you mean 'label'?"),
        (["--fit", "label"], "as in label:roses"),
        (["--fit", "wet"], "'yse' under wet, which is not a number, yes or no. Correct that cell"),
        (["--fit", "rare"], "one side with fewer than two images"),
    ],
)
def test_a_mistake_in_the_labels_is_found_before_any_encoding(
    tmp_path, model_file, monkeypatch, options, advice
):
    monkeypatch.setattr(
        "latentia.api.directions.encode_sources", lambda *_, **__: pytest.fail("encoded")
    )
    rows = ["0,roses,1,yes,1", "1,roses,0,no,0", "2,tulips,1,yse,0", "3,tulips,0,no,0"]
    (tmp_path / "t.csv").write_text("\n".join(["file,label,tall,wet,rare", *rows]))
    command = ["directions", "labels", fill(tmp_path / "data", 4), "--labels", tmp_path / "t.csv"]
    command += ["--model", model_file, "--out", tmp_path / "new.safetensors"]
    assert advice in run(*command, *options, fails=True).stderr


def test_directions_live_in_a_small_file_that_grows(tmp_path, model_file):
    model, file = ("--model", model_file), tmp_path / "mine.directions"
    low, high = fill(tmp_path / "low", 3), tmp_path / "high"
    high.mkdir()
    for n in range(3):
        picture(n + 10).save(high / f"{n}.png")
    said = run("directions", "folders", low, high, "--name", "up", "--out", file, *model).stderr
    assert "up, from 3 without and 3 with: held-out accuracy" in said
    assert pixels(tmp_path / "mine-preview.png").std() > 0
    run("directions", "pca", "--count", 1, "--out", file, *model)
    assert file.stat().st_size < 2000
    pipe = latentia.Pipeline.load(model_file, directions=file)
    assert list(pipe.directions) == ["wobble", "up", "pc0"]

    edit = "edit", low / "000.jpg", "--aligned", "--by", "up=2", "--out"
    run(*edit, tmp_path / "a.png", *model, "--directions", file)
    whole = tmp_path / "whole.safetensors"
    run("convert", model_file, "--directions", file, "--licence", "CC0 ©", "--out", whole)
    run(*edit, tmp_path / "b.png", "--model", whole)
    assert (pixels(tmp_path / "a.png") == pixels(tmp_path / "b.png")).all()
    assert latentia.Pipeline.load(whole).info().licence == "CC0 ©"

    assert "--directions" in run("info", file, fails=True).stderr
    for command in (["info", "faces64", "--directions"], ["directions", "pca", "--out"]):
        assert "another model's directions" in run(*command, file, fails=True).stderr


def test_a_preview_replaces_no_picture_of_the_users(tmp_path, model_file):
    picture().save(tmp_path / "x-preview.png")
    command = "directions", "pca", "--model", model_file, "--out", tmp_path / "x.directions"
    assert "not made by Latentia" in run(*command, fails=True).stderr
    assert not (tmp_path / "x.directions").exists()


def test_held_out_accuracy_is_that_of_items_left_out():
    high = np.arange(40) >= 30
    assert held_out_accuracy(lambda a, b: high - 0.5, ~high, high) == 1
    # Remembering the training items, and calling the rest low, is no better than chance.
    assert held_out_accuracy(lambda a, b: b - 0.5, ~high, high) == 0.5
    assert held_out_accuracy(lambda a, b: b - 0.5, ~high[29:31], high[29:31]) is None


def test_a_pair_gives_its_change_less_that_of_other_directions():
    model = tiny_model()
    few, before = FewExamples(model, Reporter()), model.sample(1, torch.Generator().manual_seed(0))
    wanted, other = ((few.axes[n] * few.spreads[n]).expand(model.latent_shape) for n in (0, 1))
    found = few.direction(before, before + 2 * wanted + 0.3 * other, {"other": other})
    assert torch.allclose(found, wanted, atol=1e-4)


def test_five_examples_a_side_find_the_smile(shared, faces):
    table = (shared / "data/ffhq64_test.csv").read_text().splitlines()
    column = table[0].split(",").index("smiling")
    smiling = torch.tensor([row.split(",")[column] == "1" for row in table[1:]])
    model = latentia.load("faces64")
    few, own = FewExamples(model, Reporter()), model.directions.pop("smile").mean(0)
    low, high = (model.encode(faces[side][:40]).latent.split(5) for side in (~smiling, smiling))

    def likeness(fit):
        found = torch.stack([fit(a, b).mean(0) for a, b in zip(low, high, strict=True)])
        return torch.cosine_similarity(found, own[None]).mean()

    plain = likeness(lambda a, b: b.mean(0) - a.mean(0))
    assert likeness(lambda a, b: few.direction(a, b, model.directions)) > 1.5 * plain > 0


def test_ranges_travel_with_directions_and_are_four_unless_set(tmp_path, model_file):
    file, whole = tmp_path / "a.directions", tmp_path / "whole.safetensors"
    for name, reach in (("far", 24), ("near", 1.5)):
        pipe = latentia.Pipeline.load(model_file)
        pipe.add_directions({name: pipe.directions["wobble"]})
        pipe.model.ranges[name] = reach
        pipe.save_directions(file)
    run("convert", model_file, "--directions", file, "--out", whole)
    assert "wobble 4, far 24, near 1.5" in run("info", whole).stdout
    model = latentia.load(whole)
    model.shallow_copy().ranges["far"] = 1
    assert (model.ranges["far"], model.ranges["pc0"]) == (24, 4)

    model.ranges["far"] = float("nan")
    with pytest.raises(latentia.LatentiaError, match="range of far"):
        latentia.save_model(model, whole)
    whole.write_bytes(whole.read_bytes().replace(b": 24.0", b": -4.0"))
    assert "damaged" in run("info", whole, fails=True).stderr
