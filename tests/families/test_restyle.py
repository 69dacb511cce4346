import weakref

import torch
from support import TINY_ENCODER, tiny_model

from latentia.families.encoders.planning import encoder_run
from latentia.families.registry import new_recipe


def recipe(passes):
    base = tiny_model(kind="restyle-psp", passes=passes)
    settings = {"preset": "quick-restyle-psp", "encoder": TINY_ENCODER | {"passes": passes}}
    settings |= {"fine_tune": True, "generated": 0, "losses": {"perceptual": 0}}
    return new_recipe(encoder_run(settings, base.config), base)


def most_kept(passes):
    """The most values that wait for a backward pass at one time."""
    alive, peak = weakref.WeakSet(), [0]

    class Kept:
        def __init__(self, x):
            self.x = x.detach()
            alive.add(self)
            peak[0] = max(peak[0], sum(each.x.numel() for each in alive))

    (phase,) = recipe(passes).phases()
    with torch.autograd.graph.saved_tensors_hooks(Kept, lambda kept: kept.x):
        phase.loss(torch.rand(4, 3, 16, 16), 0)
    return peak[0]


def test_training_memory_does_not_grow_with_the_passes():
    assert most_kept(6) < 1.05 * most_kept(1)


def test_the_gradient_is_that_of_the_mean_over_the_passes():
    trained, images = recipe(3), torch.rand(4, 3, 16, 16)
    model, weights = trained.model, [*trained.model.encoder.parameters()]
    loss = sum(trained.phases()[0].loss(images, 0).values())
    loss.backward(inputs=weights)
    latent, errors = model.start[None], []
    for _ in range(3):
        latent = latent.detach()
        latent = model.improved(images, latent, model.generator.synthesis(latent))
        errors.append((model.generator.synthesis(latent) - images).square().mean())
    wanted = sum(errors) / 3
    assert torch.allclose(loss, wanted)
    for weight, gradient in zip(weights, torch.autograd.grad(wanted, weights), strict=True):
        assert torch.allclose(weight.grad, gradient, atol=1e-4 * gradient.abs().max() + 1e-6)
