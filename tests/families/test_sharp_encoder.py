"""The preset for large pictures: patches, a borrowed backbone and a growing generator."""

import copy

import pytest
import torch
import torch.nn.functional as F
from support import TINY_ENCODER, TINY_GENERATOR, fill, run, tiny_model

import latentia
from latentia import LatentiaError, save_model
from latentia.families.encoders.planning import encoder_run
from latentia.families.registry import new_recipe
from latentia.families.stylegan2.config import StyleGanConfig
from latentia.families.stylegan2.model import StyleGAN2
from latentia.io.images.dataset import ImageSet
from latentia.io.images.sources import find_images
from latentia.training.jitter import patches
from latentia.training.loop import Trainer

SMALL = {"preset": "sharp", "batch_size": 4, "precision": "float32", "encoder": TINY_ENCODER}
GROWING = SMALL | {"added_widths": [4], "generated": 0, "losses": {"patch_critics": 0.01}}


def recipe_for(base, **settings):
    torch.manual_seed(0)
    return new_recipe(encoder_run(SMALL | settings, base.config), base)


def test_patches_are_the_same_squares_of_both_batches():
    torch.manual_seed(0)
    places = torch.arange(144.0).view(1, 1, 12, 12).expand(200, -1, -1, -1)
    first, second = patches(8, places, -places)
    assert first.equal(-second) and (first - first[..., :1, :1] == places[0, :, :8, :8]).all()
    assert set((first[:, 0, 0, 0] % 12).tolist()) == {0, 1, 2, 3, 4}
    assert patches(96, places)[0].equal(places)


def test_a_grown_generator_starts_as_an_enlargement():
    base = tiny_model()
    grown, w = recipe_for(base, **GROWING).model, torch.randn(2, 1, 12)
    old, new = base.decode(w.repeat(1, 6, 1)), grown.decode(w.repeat(1, 8, 1))
    error = F.interpolate(old, 32, mode="bilinear") - new
    assert error[..., 1:-1, 1:-1].std() < 0.03 * old.std() and not grown.directions


def test_the_new_level_alone_learns_and_resumes_exactly(tmp_path):
    data, base = ImageSet(find_images([fill(tmp_path, 6)]), 32, pytest.fail), tiny_model()
    recipes = [recipe_for(base, **GROWING) for _ in range(2)]
    whole, resumed = (Trainer(recipe, data, recipe.run) for recipe in recipes)
    before = copy.deepcopy(recipes[0].model.generator.synthesis.state_dict())
    for _ in range(2):
        whole.advance()
    resumed.load_state_dict(copy.deepcopy(whole.state_dict()))
    for trainer in (whole, resumed):
        trainer.advance()
    after, theirs = recipes[0].model.generator.synthesis.state_dict(), recipes[1].state_dict()
    changed = {".".join(k.split(".")[:2]) for k, x in after.items() if not x.equal(before[k])}
    assert changed == {"layers.5", "layers.6", "rgbs.3"}
    assert {"encoder/patch", "encoder/patch_critics", "critics/fine"} <= whole.curves().keys()
    assert all(x.equal(theirs[name]) for name, x in recipes[0].state_dict().items())


def test_a_borrowed_backbone_sees_the_same_at_twice_the_size(tmp_path):
    save_model(lender := tiny_model(1), file := tmp_path / "lender.safetensors")
    shape = TINY_ENCODER | {"input_size": 64, "stem_stride": 2}
    own = recipe_for(tiny_model(), warm_start=str(file), encoder=shape).model.eval()
    images = torch.randn(2, 3, 64, 64)
    wanted = lender.encoder.backbone(F.avg_pool2d(images, 2))[-1]
    assert torch.allclose(own.encoder.backbone(images)[-1], wanted, atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"warm_start": "faces64"}, "no encoder with this one's backbone"),
        ({"warm_start": "absent.safetensors"}, "does not exist"),
        ({"losses": {"patch_critics": 1}}, "needs added_widths"),
        ({"added_widths": [4], "preset": "quick"}, "needs losses.patch"),
        ({"added_widths": [4], "fine_tune": True}, "new encoder alone"),
        ({"added_widths": ["wide"]}, "widths"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, cause):
    with pytest.raises(LatentiaError, match=cause):
        recipe_for(tiny_model(), **settings)


def test_it_is_the_default_from_256_px_but_a_quick_run_stays_one(tmp_path):
    config = StyleGanConfig(generator=TINY_GENERATOR | {"widths": [2] * 7})
    assert encoder_run({}, config).optimizer == "soap"
    assert encoder_run({}, tiny_model().config).optimizer == "ranger"
    assert encoder_run({"fine_tune": True}, latentia.load().config).optimizer == "soap"
    save_model(StyleGAN2(config), file := tmp_path / "generator.safetensors")
    command = ["train", "encoder", fill(tmp_path / "data", 2), "--model", file, "--batch-size", 2]
    run(*command, "--out", tmp_path / "run", "--steps", 1, "--preset", "quick")
    assert "resuming from step 1" in run(*command, "--out", tmp_path / "run", "--steps", 2).stderr


@pytest.mark.parametrize("wide", [False, True])
def test_the_latent_alone_is_that_of_the_whole_code(wide):
    model, images = tiny_model(wide=wide), torch.rand(2, 3, 12 if wide else 16, 16)
    assert model.encode_latent(images).equal(model.encode(images).latent)
