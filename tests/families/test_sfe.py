"""StyleFeatureEditor: its published files against its original program, and its two phases."""

from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from published import normal, save_as_from_cuda, seeded_files
from support import TINY_ENCODER, fill, pixels, run, tiny_model

import latentia
from latentia import LatentiaError
from latentia.families.encoders.planning import encoder_run
from latentia.families.registry import new_recipe
from latentia.io.images.dataset import ImageSet
from latentia.io.images.sources import find_images
from latentia.io.store.container import prefixed, section
from latentia.training.loop import Trainer

CASE = Path(__file__).parent / "sfe_case"
SETTINGS = {"preset": "quick-sfe", "batch_size": 4, "precision": "float32", "flip": False}
SETTINGS |= {"generated": 0, "losses": {"perceptual": 0}}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    light, e4e, generator = seeded_files((CASE / "tensors.txt").read_text()).values()
    options = {"opts": {"encoder_type": "Encoder4Editing"}}
    decoder, start = prefixed(generator["g_ema"], "decoder."), generator["latent_avg"]
    guide = prefixed(section(e4e["state_dict"], "encoder."), "e4e_encoder.")
    unused = {"discriminator.b4.out.bias": torch.zeros(1)}
    contents = {
        "light": light,
        "generator": generator,
        "e4e": options
        | {"state_dict": e4e["state_dict"] | decoder, "latent_avg": start.repeat(18, 1)},
        "e4e with another mean": options
        | {"state_dict": e4e["state_dict"] | decoder, "latent_avg": -start},
        "full": {"state_dict": light["state_dict"] | guide | decoder | unused, "latent_avg": start},
        "inverter": {"state_dict": prefixed(section(light["state_dict"], "inverter."), "encoder.")},
        "psp": {"state_dict": decoder, "opts": {"encoder_type": "GradualStyleEncoder"}},
    }
    folder = tmp_path_factory.mktemp("sfe")
    return {name: save_as_from_cuda(x, folder / f"{name}.pt") for name, x in contents.items()}


@pytest.mark.parametrize(
    "names", [["generator", "e4e with another mean", "light"], ["light", "e4e"], ["full"]]
)
def test_reconstruction_and_edit_are_the_original_programs(files, names):
    model = latentia.load([files[name] for name in names])
    shapes = F.interpolate(normal("shapes", [1, 3, 8, 8]), 1024)
    code = model.encode(torch.tanh(shapes + normal("grain", [1, 3, 1024, 1024], std=0.2)))
    edit = normal("edit", [1, 18, 32], std=0.3)
    found = {
        "latent": code.latent,
        "guide": code.detail["guide"],
        "feature": code.detail["feature"][..., ::7, ::7],
        "image": model.decode(code)[..., ::31, ::31],
        "edited": model.decode(code.moved(edit / 2).moved(edit / 2))[..., ::31, ::31],
    }
    for name, wanted in np.load(CASE / "expected.npz").items():
        assert np.abs(found[name].numpy() - wanted).max() <= 1e-4 * np.abs(wanted).max(), name
    assert model.config.card.faces and model.input_size == 1024


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["light"], "needs its e4e's file too, e4e_ffhq_encode.pt"),
        (["light", "psp"], "leave any other file out"),
        (["inverter", "e4e"], "first phase.*use sfe_editor_light.pt"),
    ],
)
def test_the_wrong_files_name_the_right_ones(files, names, cause):
    with pytest.raises(LatentiaError, match=cause):
        latentia.load([files[name] for name in names])


def test_stored_codes_are_edited_as_their_photos_are(tmp_path):
    latentia.save_model(tiny_model(kind="sfe", detail_depth=1), tmp_path / "m.safetensors")
    photos, chosen = fill(tmp_path / "photos", 1), ["--model", tmp_path / "m.safetensors"]
    run("encode", photos, *chosen, "--refine", 1, "--out", tmp_path / "codes.safetensors")
    chosen += ["--by", "wobble=1"]
    run("decode", tmp_path / "codes.safetensors", *chosen, "--out", tmp_path / "a")
    run("edit", photos, *chosen, "--refine", 1, "--aligned", "--out", tmp_path / "b")
    assert (pixels(tmp_path / "a" / "000.png") == pixels(tmp_path / "b" / "000.png")).all()


def test_an_edit_of_zero_has_the_slope_of_small_ones():
    model = tiny_model(kind="sfe", detail_depth=1)
    code, direction = model.encode(torch.rand(1, 3, 16, 16)), model.directions["wobble"]

    def made(strength):
        return model.decode(code.moved(strength * direction))

    _, slope = torch.autograd.functional.jvp(made, torch.tensor(0.0), torch.tensor(1.0))
    assert (slope - (made(1e-3) - made(-1e-3)) / 2e-3).norm() < 0.05 * slope.norm()


def new_trainer(folder, base, **settings):
    plan = encoder_run(SETTINGS | settings, base.config)
    torch.manual_seed(0)
    return Trainer(new_recipe(plan, base), ImageSet(find_images([folder]), 16, pytest.fail), plan)


def test_a_given_e4e_guides_and_the_inverter_still_learns_the_latents(tmp_path):
    base, images = tiny_model(kind="e4e"), torch.rand(2, 3, 16, 16)
    trainer = new_trainer(fill(tmp_path, 4), base, stage_steps=2, regulariser={"kind": "greg"})
    assert trainer.config.inherit and trainer.config.steps == 4
    for _ in range(4):
        trainer.advance()
    terms = set(trainer.curves())
    assert {"encoder/greg", "encoder/latent_pixel", "stage 2/edited_pixel"} <= terms
    assert not terms & {"encoder/offset", "encoder/critic", "encoder/guide_pixel"}
    code = trainer.recipe.result().eval().encode(images)
    assert code.detail["guide"].equal(base.encode(images).latent)
    assert not code.latent[0].equal(code.latent[1])


@pytest.mark.parametrize("blind", [False, True])
def test_an_edited_pair_costs_nothing_only_if_the_edit_is_carried_over(tmp_path, blind):
    """Untrained, both latents are the mean, and the editor adds just what the edit changes."""
    settings = {"encoder": TINY_ENCODER, "stage_steps": 1, "learning_rate": 1e-12}
    trainer = new_trainer(fill(tmp_path, 4), tiny_model().generator, **settings)
    if blind:
        trainer.recipe.model.editor.enter.weight.data[:, 16:] = 0
    cost = trainer.phases[1].loss(trainer.data.batch(range(4)), 1)["edited_pixel"]
    assert cost > 0.01 if blind else cost < 1e-8


def test_the_published_preset_trains_with_its_discriminator_on_wide_pictures(tmp_path, model_file):
    settings = {"encoder": TINY_ENCODER | {"wide": True}, "adversarial_start": 0, "batch_size": 2}
    settings |= {"losses": {"perceptual": 0, "identity": 0}, "preset": "sfe", "steps": 2}
    model = latentia.train(
        "encoder", fill(tmp_path / "data", 2), tmp_path / "run", model=model_file, **settings
    )
    curves = (tmp_path / "run" / "curves.csv").read_text()
    assert "encoder/adversarial" in curves and "stage 2/adversarial" in curves
    assert model.decode(model.encode(torch.rand(1, 3, 12, 16))).shape == (1, 3, 12, 16)
