"""The editor on every kind of model, where it saves directions, and `sweep`."""

import re
from pathlib import Path

import pytest
import torch
from browsing import button, choose, downloaded, drop, editor_of, expect, shown, slide
from PIL import Image
from support import fill, picture, pixels, run, tiny_autoencoder, tiny_first_stage, tiny_model

import latentia
from latentia.core.errors import LatentiaError
from latentia.core.reporter import Recorder, Reporter
from latentia.editor.state import EditorState


def without_directions(model):
    model.directions = {}
    return model


MODELS = {
    "fse": tiny_model,
    "generator": lambda: without_directions(tiny_model().generator),
    "vae": lambda: tiny_autoencoder("vae"),
    "vqvae2": lambda: tiny_autoencoder("vqvae2"),
    "diffusion": tiny_first_stage,
    "first stage": lambda: without_directions(tiny_first_stage().sharing({"denoiser": None})),
}


@pytest.mark.parametrize("kind", MODELS)
def test_every_model_is_edited_and_blended(kind, visit, walls, tmp_path):
    latentia.save_model(MODELS[kind](), file := tmp_path / "m.safetensors")
    pipe = latentia.Pipeline.load(file)
    by, model = {name: 4 for name in [*pipe.directions][:1]}, pipe.model
    assert bool(by) == (kind != "first stage")
    with editor_of(file, tmp_path / "m.directions") as server:
        page = visit(server)
        drop(page, "photo", walls[0])
        for name in by:
            slide(page, name, 4)
        for aligned in (None, True):
            page.get_by_label("Already cropped", exact=True).set_checked(bool(aligned))
            assert (shown(page) == pixels(pipe.edit(walls[0], by, aligned=aligned))).all()
        assert (pixels(downloaded(page, "picture", tmp_path)) == shown(page)).all()
        assert button(page, "Refine").is_visible() != bool(model.unrefinable)

        choose(page, "Explore"), choose(page, "Blend")
        offered = [page.get_by_role("radio", name=x).is_visible() for x in ("Mix styles", "Sample")]
        assert offered == [model.layered, model.can_sample]
        drop(page, "second", walls[1])
        if not model.can_sample:
            expect(page.get_by_role("alert")).to_have_text("Drop a first and a second photo.")
        drop(page, "first", walls[0])
        slide(page, "From the first to the second", 0.25), shown(page, "[alt=Blend]")
        asked = []
        page.on("request", lambda x: asked.extend(re.findall(r"/explore/(\w+)", x.url)))
        slide(page, "From the first to the second", 1)
        assert abs(shown(page, "[alt=Blend]") - shown(page, "#blend [alt=Second]")).max() <= 1
        assert {*asked} == {"blend"}


def started(model, out=None, reporter=None, **options):
    return EditorState([str(model)], reporter or Reporter(), "cpu", out and Path(out), **options)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir(), monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "work"


@pytest.mark.parametrize("out", [None, "more.directions", "more.safetensors"])
def test_saved_directions_come_back_from_one_file(model_file, folder, out):
    beside = started(model_file, out)
    for name in ("one", "two"):
        state = started(model_file, out)
        state.save_direction(name, state.component(1, "0-1"))
    # An editor that was started earlier loses nothing of theirs.
    beside.save_direction("three", beside.component(2, ""))
    (file,) = folder.iterdir()
    assert file.name == (out or "tiny.directions")
    saved = started(model_file, out).directions
    assert list(saved) == ["wobble", "one", "two", "three"] and not saved["two"][2:].any()
    if file.suffix == ".safetensors":
        assert list(latentia.load(file).directions) == list(saved)
    else:
        assert list(started(model_file, "x.directions", directions=[file]).directions) == [*saved]


def test_a_direction_that_could_not_be_saved_gets_no_slider(model_file, folder):
    state = started(model_file, "more.safetensors")
    latentia.save_model(tiny_model(1), "more.safetensors")
    with pytest.raises(LatentiaError, match="another model"):
        state.save_direction("one", torch.ones(state.model.latent_shape))
    assert list(state.directions) == list(state.model.directions) == ["wobble"]
    for out in ("more.safetensors", model_file):
        with pytest.raises(LatentiaError):
            started(model_file, out)


@pytest.mark.parametrize("seed", [0, 1])
def test_an_earlier_versions_copy_is_picked_up_if_it_is_this_models(model_file, folder, seed):
    copy, reporter = tiny_model(seed), Recorder()
    copy.directions["light"] = torch.ones(copy.latent_shape)
    latentia.save_model(copy, "tiny-directions.safetensors")
    assert ("light" in started(model_file, reporter=reporter).directions) == (seed == 0)
    assert "tiny-directions.safetensors" in reporter.notes[0]


def test_models_of_one_name_keep_their_own_directions_and_components(folder):
    files = [folder / run / "model.safetensors" for run in "ab"]
    for seed, file in enumerate(files):
        latentia.save_model(without_directions(tiny_model(seed)), file)
        state = started(file)
        state.save_direction(file.parent.name, state.component(11, ""))
    for file in files:
        assert [*started(file).directions] == [*(f"pc{n}" for n in range(10)), file.parent.name]


def test_a_strip_runs_from_the_opposite_edit_to_the_edit(model_file, tmp_path):
    photo, model = fill(tmp_path / "in", 1) / "000.jpg", ("--model", model_file)
    model += ("--aligned",)
    run("sweep", photo, "--by", "wobble=2", "--frames", 3, "--out", tmp_path / "s.png", *model)
    strip = pixels(tmp_path / "s.png")
    for n, strength in enumerate((-2, 0, 2)):
        run("edit", photo, "--by", f"wobble={strength}", "--out", tmp_path, *model)
        assert (strip[4:20, 4 + 20 * n : 20 + 20 * n] == pixels(tmp_path / "000.png")).all()


def test_animations_replace_only_their_own_kind(model_file, tmp_path):
    out, photos = tmp_path / "s.gif", fill(tmp_path / "in", 3)
    run("sweep", "--by", "wobble=3", "--out", out, "--model", model_file)
    assert b"generated" in Image.open(out).info["comment"]
    out.unlink()
    run("sweep", photos, "--frames", 3, "--out", out, "--model", model_file)
    assert Image.open(out).n_frames == 8
    picture().save(out)
    result = run("sweep", photos, "--out", out, "--model", model_file, fails=True)
    assert "not made by Latentia" in result.stderr
    assert "--by" in run("sweep", "--out", tmp_path / "s.png", fails=True).stderr
