import math

import numpy as np
import pytest
import torch
from support import TINY_ENCODER, TINY_GENERATOR, fill, tiny_model

from latentia.families.encoders.adversarial import Pool
from latentia.families.encoders.optimizers import ranger
from latentia.families.encoders.planning import encoder_run
from latentia.families.registry import new_recipe
from latentia.families.stylegan2.adversarial import AdversarialRecipe
from latentia.families.stylegan2.augment import AdaptiveAugment, recolour, warp
from latentia.families.stylegan2.guided import GuidedRecipe
from latentia.families.stylegan2.presets import generator_run
from latentia.io.images.dataset import ImageSet
from latentia.io.images.sources import find_images
from latentia.training.jitter import shift
from latentia.training.loop import Trainer

COMMON = {"batch_size": 4, "precision": "float32"}


@pytest.fixture
def data(tmp_path):
    return ImageSet(find_images([fill(tmp_path, 6)]), 16, pytest.fail)


def adversarial(**method):
    settings = {"preset": "small", "size": 16, "generator": TINY_GENERATOR, "method": method}
    run = generator_run(COMMON | settings)
    return AdversarialRecipe(run, run.method)


def guided():
    run = generator_run(COMMON | {"size": 16, "method": {"critics_start": 1}})
    return GuidedRecipe(run, run.method, 16)


def inversion(preset, generator=None, **settings):
    generator = generator or tiny_model().generator
    run = encoder_run(
        COMMON | {"preset": preset, "encoder": TINY_ENCODER} | settings, generator.config
    )
    return new_recipe(run, generator)


@pytest.mark.parametrize(
    ("build", "trained", "frozen"),
    [
        (
            adversarial,
            ["generator.mapping", "generator.synthesis", "discriminator", "averaged"],
            [],
        ),
        (guided, ["generator", "guide", "critics", "averaged"], ["features"]),
        (
            lambda: inversion("quick"),
            ["model.encoder", "model.subspace"],
            ["model.generator", "likeness"],
        ),
        (lambda: inversion("e4e"), ["model.encoder", "judge"], ["model.generator", "likeness"]),
    ],
)
def test_trained_networks_change_and_frozen_ones_do_not(data, build, trained, frozen):
    recipe = build()
    before = {name: p.clone() for name, p in recipe.named_parameters()}
    trainer = Trainer(recipe, data, recipe.run)
    for _ in range(3):
        trainer.advance()
    changed = [name for name, p in recipe.named_parameters() if not p.equal(before[name])]
    assert all(any(name.startswith(part) for name in changed) for part in trained)
    assert not any(name.startswith(part) for name in changed for part in frozen)


def test_an_encoder_learns_to_invert(data):
    recipe = inversion("quick", losses={"perceptual": 0}, generated=1.0, learning_rate=0.03)
    trainer = Trainer(recipe, data, recipe.run)
    for _ in range(200):
        trainer.advance()
    first, *_, last = trainer.curves()["encoder/pixel"].values()
    assert last < 0.7 * first


def test_the_latent_critic_sees_codes_with_the_mean_added():
    generator = tiny_model().generator
    generator.average.fill_(50)
    recipe = inversion("e4e", generator, losses={"perceptual": 0})
    seen = []
    recipe.judge.critic.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    recipe.phases()[0].loss(torch.rand(4, 3, 16, 16), 0)
    assert seen[0].eq(50).all()


def test_e4e_rows_join_on_the_published_schedule():
    recipe = inversion("e4e", steps=200_000, losses={"perceptual": 0})
    steps = (0, 19_999, 20_000, 21_999, 22_000, 10**6)
    assert [recipe.active_rows(step) for step in steps] == [1, 1, 2, 2, 3, 6]


def test_mixed_codes_switch_once_at_the_stated_rate():
    torch.manual_seed(0)
    codes = adversarial(style_mixing=0.7).mixed_codes(2000)
    switches = codes.diff(dim=1).abs().amax(2).gt(0).sum(1)
    assert switches.max() == 1
    assert switches.float().mean().item() == pytest.approx(0.7, abs=0.04)


def test_ranger_follows_the_published_rule():
    rng = np.random.default_rng(0)
    fast = slow = rng.normal(size=(3, 4))
    parameter = torch.nn.Parameter(torch.tensor(fast))
    optimizer, momentum, square = ranger([torch.nn.ParameterList([parameter])], 0.01), 0, 0
    for t in range(1, 15):
        gradient = rng.normal(size=(3, 4))
        parameter.grad = torch.tensor(gradient)
        optimizer.step()
        gradient = gradient - gradient.mean(1, keepdims=True)
        momentum, square = 0.95 * momentum + 0.05 * gradient, 0.999 * square + 0.001 * gradient**2
        step, rho = momentum / (1 - 0.95**t), 1999 - 2 * t * 0.999**t / (1 - 0.999**t)
        if rho > 5:
            rectifier = (1 - 0.999**t) * (rho - 4) * (rho - 2) * 1999 / (1995 * 1997 * rho)
            step = step * math.sqrt(rectifier) / (np.sqrt(square) + 1e-5)
        fast = fast - 0.01 * step
        if t % 6 == 0:
            fast = slow = (fast + slow) / 2
        assert np.allclose(parameter.detach().numpy(), fast, atol=1e-9)


def test_augmentation_leaves_the_expected_share_of_images_alone():
    torch.manual_seed(0)
    images = torch.rand(2000, 3, 8, 8)
    assert torch.allclose(recolour(warp(images, 0), 0), images, atol=1e-5)
    untouched = (recolour(images, 0.2) - images).abs().amax((1, 2, 3)) < 1e-5
    # Four changes that always show, and a luma flip that shows half the time.
    assert untouched.float().mean().item() == pytest.approx(0.8**4 * 0.9, abs=0.04)
    assert (warp(images, 1) - images).abs().amax((1, 2, 3)).min() > 0.1


def test_augmentation_rises_while_the_discriminator_is_sure_and_then_falls():
    augment = AdaptiveAugment(target=0.6, images=1000)
    for step in range(8):
        augment.observe(torch.ones(10, 1), step)
    assert augment.probability.item() == pytest.approx(0.08)
    for step in range(4):
        augment.observe(torch.tensor([1.0, -1.0] * 5), step)
    assert augment.probability.item() == pytest.approx(0.04)


def test_a_shift_mirrors_at_the_edge():
    images = torch.rand(1, 3, 8, 8)
    padded = np.pad(images.numpy(), ((0, 0), (0, 0), (2, 0), (0, 1)), "symmetric")
    assert (shift(images, torch.tensor([[2, -1]])).numpy() == padded[..., :8, 1:]).all()


def test_a_full_pool_swaps_half_and_loses_nothing():
    torch.manual_seed(0)
    pool, vectors = Pool(1), torch.arange(1050.0)[:, None]
    passed = pool(vectors)
    assert passed[:50].equal(vectors[:50])
    assert passed[50:].ne(vectors[50:]).float().mean().item() == pytest.approx(0.5, abs=0.05)
    assert torch.cat((passed[50:], pool.kept)).sort(0).values.equal(vectors)
