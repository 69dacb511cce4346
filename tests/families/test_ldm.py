import copy
import types

import numpy as np
import pytest
import torch
from support import TINY_STAGE, fill, tiny_first_stage

from latentia import LatentiaError
from latentia.families.ldm.config import DenoiserShape, KlConfig, Sampling
from latentia.families.ldm.diffusion_recipe import DiffusionRecipe
from latentia.families.ldm.first_stage_recipe import FirstStageRecipe, adaptive_weight
from latentia.families.ldm.networks import new_denoiser, new_first_stage
from latentia.families.ldm.prior import DiffusionPrior
from latentia.families.registry import plan_run
from latentia.io.images.dataset import ImageSet
from latentia.io.images.sources import find_images
from latentia.training.loop import Trainer

COMMON = {"size": 16, "batch_size": 4, "precision": "float32"}
# The share of the variance that is still signal at each timestep.
KEPT = torch.from_numpy(np.cumprod(1 - np.linspace(0.0015**0.5, 0.0155**0.5, 1000) ** 2))


@pytest.fixture
def data(tmp_path):
    return ImageSet(find_images([fill(tmp_path / "data", 8)]), 16, pytest.fail)


def first_stage(data, **settings):
    usual = {"first_stage": TINY_STAGE, "critic_widths": (8, 8), "losses": {"perceptual": 0}}
    run = plan_run("kl", COMMON | usual | settings)
    torch.manual_seed(0)
    return Trainer(FirstStageRecipe(run, None), data, run)


def diffusion(data, folder, first=None, **settings):
    first = first or tiny_first_stage()
    run = plan_run("diffusion", COMMON | {"denoiser": TINY_STAGE} | settings, first.config)
    torch.manual_seed(0)
    trainer = Trainer(DiffusionRecipe(run, first), data, run)
    trainer.recipe.prepare(data, folder, lambda items, *_: items)
    return trainer


def advanced(trainer, steps):
    for _ in range(steps):
        trainer.advance()
    return trainer


def test_the_adaptive_weight_is_the_ratio_of_the_gradients():
    last = torch.tensor([1.0, 2.0], requires_grad=True)
    weight = adaptive_weight(last @ torch.tensor([3.0, 4.0]), 0.5 * last[0], last)
    assert weight.item() == pytest.approx(10, rel=1e-3) and not weight.requires_grad


def test_the_discriminator_waits_for_the_warm_up_and_then_learns(data):
    trainer = first_stage(data, adversarial_start=2, accumulate=2)
    before = copy.deepcopy([*trainer.recipe.critic.parameters()])
    assert "autoencoder/adversarial" not in advanced(trainer, 2).curves()
    assert all(map(torch.equal, before, trainer.recipe.critic.parameters()))
    assert {"autoencoder/adversarial", "critic/hinge"} <= advanced(trainer, 2).curves().keys()
    assert not all(map(torch.equal, before, trainer.recipe.critic.parameters()))


@pytest.mark.parametrize("kl", [0, 1e-6])
def test_a_gaussian_loss_replaces_the_kl_term_or_joins_it(data, kl):
    settings = {"regulariser": {"kind": "greg"}, "losses": {"perceptual": 0, "kl": kl}}
    terms = advanced(first_stage(data, **settings), 1).curves()
    assert "autoencoder/greg" in terms and ("autoencoder/kl" in terms) == bool(kl)


def test_a_first_stage_learns_its_images(data):
    trainer = advanced(first_stage(data, learning_rate=0.01), 160)
    first, *_, last = trainer.curves()["autoencoder/pixel"].values()
    assert last < 0.6 * first


def test_pieces_of_a_batch_give_the_whole_ones_gradient(data, monkeypatch):
    monkeypatch.setattr(torch, "randn_like", torch.zeros_like)
    curves = [advanced(first_stage(data, accumulate=n), 1).curves() for n in (1, 4)]
    whole, pieces = (each["autoencoder/gradient"][0] for each in curves)
    assert pieces == pytest.approx(whole, rel=1e-4)


def test_the_scale_is_measured_kept_on_resume_and_undone(data, tmp_path, monkeypatch):
    first, images = tiny_first_stage(), data.batch(range(8))
    both = torch.cat((images, images.flip(3)))
    latents = first.encode(both).latent
    spread = (latents - latents.mean((0, 2, 3), keepdim=True)).std(correction=0)
    first.vae.quant_conv.weight *= 7 / spread
    latents = first.encode(both).latent
    trainer = advanced(diffusion(data, tmp_path, first), 2)
    prior = trainer.recipe.result().diffusion
    assert 1 / prior.scale.item() == pytest.approx(7, rel=1e-4)
    assert torch.allclose(prior.standardised(latents).mean((0, 2, 3)), torch.zeros(4), atol=1e-4)
    mirrored = trainer.recipe.inputs(data, [3, 3], torch.tensor([False, True]))
    assert torch.allclose(mirrored, latents[[3, 11]], atol=1e-3)

    monkeypatch.setattr(type(first), "encode", lambda *_: pytest.fail("encoded again"))
    resumed = diffusion(data, tmp_path, first)
    resumed.load_state_dict(copy.deepcopy(trainer.state_dict()))
    ours, theirs = (advanced(each, 2).recipe.state_dict() for each in (trainer, resumed))
    assert all(x.equal(theirs[name]) for name, x in ours.items())
    assert not ours["prior.unet.conv_in.weight"].equal(ours["averaged.unet.conv_in.weight"])


@pytest.mark.parametrize("predicts", ["epsilon", "v_prediction"])
@pytest.mark.parametrize("sampler", ["ddim", "ddpm"])
def test_both_samplers_draw_a_gaussian_from_its_exact_denoiser(sampler, predicts):
    prior = DiffusionPrior(DenoiserShape(**TINY_STAGE, predicts=predicts), 2, 2)

    def exact(x, time):
        """For standardised latents of N(0, 1.5²)."""
        signal, noise = KEPT[time].sqrt(), (1 - KEPT[time]).sqrt()
        share = x / (2.25 * signal**2 + noise**2)
        velocity = signal * noise * (1 - 2.25) * share
        return types.SimpleNamespace(sample=noise * share if predicts == "epsilon" else velocity)

    prior.unet.forward = exact
    prior.shift.fill_(5)
    prior.scale.fill_(0.5)
    drawn = prior.sample(2000, torch.Generator().manual_seed(0), 1.0, Sampling(sampler=sampler))
    assert drawn.mean().item() == pytest.approx(5, abs=0.1)
    assert drawn.std().item() == pytest.approx(3, rel=0.06)


@pytest.mark.parametrize("predicts", ["epsilon", "v_prediction"])
def test_the_exact_denoiser_of_one_latent_has_no_loss(data, tmp_path, predicts):
    trainer = diffusion(data, tmp_path, denoiser=TINY_STAGE | {"predicts": predicts})
    latent = 3 + torch.randn(4, 8, 8)
    clean = trainer.recipe.prior.standardised(latent)

    def exact(x, times):
        signal, noise = (y[times, None, None, None].sqrt().float() for y in (KEPT, 1 - KEPT))
        added = (x - signal * clean) / noise
        velocity = signal * added - noise * clean
        return types.SimpleNamespace(sample=added if predicts == "epsilon" else velocity)

    def loss():
        return trainer.phases[0].loss(latent.expand(64, -1, -1, -1), 0)["mse"]

    assert loss() > 0.5
    trainer.recipe.prior.unet.forward = exact
    assert loss() < 1e-6


def test_the_paper_presets_have_the_published_sizes_and_schedule():
    first = plan_run("kl", {"preset": "paper"})
    config = KlConfig(first_stage=first.first_stage, size=first.size)
    run = plan_run("diffusion", {"preset": "paper"}, config)
    with torch.device("meta"):
        networks = new_first_stage(config), new_denoiser(run.denoiser, 4, config.side)
    # Stable Diffusion's autoencoder, and the U-Net of Rombach et al. for churches.
    millions = [sum(p.numel() for p in network.parameters()) / 1e6 for network in networks]
    assert millions == pytest.approx([83.65, 294], rel=0.02)
    assert (config.side, run.loss, run.denoiser.betas) == (32, "l1", (0.0015, 0.0155))
    assert [run.decay.factor(step) for step in (4_999, 10_000, 255_000)] == [0.5, 1, 0.5]


@pytest.mark.parametrize(
    ("kind", "settings", "cause"),
    [
        ("kl", {"size": 50}, "multiple of 4"),
        ("kl", {"fine_tune": True}, "needs a --model"),
        ("kl", {"batch_size": 5, "accumulate": 2}, "multiple of accumulate"),
        ("diffusion", {}, "must name a first stage"),
    ],
)
def test_bad_settings_name_the_cause(kind, settings, cause):
    with pytest.raises(LatentiaError, match=cause):
        plan_run(kind, settings)
