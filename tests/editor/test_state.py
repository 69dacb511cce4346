"""What the editor does, on every kind of model, and `sweep`."""

import pytest
import torch
from PIL import Image
from support import fill, picture, pixels, run, tiny_autoencoder, tiny_first_stage, tiny_model

import latentia
from latentia.api import explore
from latentia.core.errors import LatentiaError
from latentia.editor.state import EditorState
from latentia.io.images.read import Photo

MODELS = {
    "fse": tiny_model,
    "generator": lambda: tiny_model().generator,
    "vae": lambda: tiny_autoencoder("vae"),
    "vqvae2": lambda: tiny_autoencoder("vqvae2"),
    "diffusion": tiny_first_stage,
    "first stage": lambda: tiny_first_stage().sharing({"denoiser": None}),
}


@pytest.mark.parametrize("kind", MODELS)
def test_every_model_is_edited_blended_and_given_a_page(kind, tmp_path):
    from latentia.editor.page import editor_page
    from latentia.editor.sessions import Sessions

    latentia.save_model(MODELS[kind](), tmp_path / "m.safetensors")
    state = EditorState([str(tmp_path / "m.safetensors")], "cpu", tmp_path / "more.safetensors")
    model, edit = state.model, state.open(Photo(picture()), "a", cropped=True)
    plain = pixels(edit.preview(0))
    state.pipe.codec.encode = None
    edit.move(0, state.offset([4]))
    assert (pixels(edit.result().image) != plain).any() == (kind != "first stage")
    if model.can_sample:
        (sample,) = explore.sample_codes(model, 0, 1)
        frames = [*explore.blended(model, [edit.code(0), sample], 2)]
        assert abs(pixels(frames[2]) - pixels(explore.render(model, sample))).max() <= 1
        assert state.component(0, "").shape == model.latent_shape
    labels = {getattr(x, "label", None) for x in editor_page(state, Sessions()).blocks.values()}
    assert ("Mix styles" in labels, "Sample" in labels) == (model.layered, model.can_sample)


def test_saved_directions_outlast_a_restart_and_spare_other_models(model_file, tmp_path):
    out = tmp_path / "more.safetensors"
    for name in ("one", "two"):
        state = EditorState([str(model_file)], "cpu", out)
        state.save_direction(name, state.component(1, "0-1"))
    saved = latentia.load(out).directions
    assert list(saved) == ["wobble", "one", "two"] and not saved["two"][2:].any()
    latentia.save_model(tiny_model(1), out)
    with pytest.raises(LatentiaError, match="another model"):
        state.save_direction("three", torch.ones(state.model.latent_shape))
    assert "three" not in state.directions


def test_a_strip_runs_from_the_opposite_edit_to_the_edit(model_file, tmp_path):
    photo, model = fill(tmp_path / "in", 1) / "000.jpg", ("--model", model_file)
    run("sweep", photo, "--by", "wobble=2", "--frames", 3, "--out", tmp_path / "s.png", *model)
    strip = pixels(tmp_path / "s.png")
    for n, strength in enumerate((-2, 0, 2)):
        run("edit", photo, "--aligned", "--by", f"wobble={strength}", "--out", tmp_path, *model)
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
