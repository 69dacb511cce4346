import math

import pytest
import torch

from latentia.losses import logistic_loss, offset_loss, path_lengths, r1_penalty


def test_logistic_loss_is_the_cross_entropy():
    logits = torch.tensor([math.log(3)])
    assert logistic_loss(logits, real=True).item() == pytest.approx(-math.log(0.75))
    assert logistic_loss(logits, real=False).item() == pytest.approx(-math.log(0.25))


def test_r1_of_a_linear_critic_is_half_its_squared_weight():
    weight = torch.tensor([3.0, 4.0], requires_grad=True)
    penalty = r1_penalty(lambda x: x @ weight, torch.randn(5, 2))
    penalty.backward()
    assert penalty.item() == pytest.approx(12.5)
    assert weight.grad.tolist() == pytest.approx([3, 4])


def test_path_length_of_a_scaling_is_its_factor():
    torch.manual_seed(0)
    # Two rows of 64 values fill two channels of 8×8 pixels, so each row's gradient has length 3.
    lengths = path_lengths(lambda w: 3 * w.view(-1, 2, 8, 8), torch.zeros(2000, 2, 64))
    assert lengths.square().mean().item() == pytest.approx(9, rel=0.02)


def test_offset_loss_sums_distances_and_has_a_gradient_at_zero():
    latent = torch.tensor([[[1.0, 1], [4, 5], [1, 1], [1, 3]]], requires_grad=True)
    loss = offset_loss(latent)
    loss.backward()
    assert loss.item() == pytest.approx(7)
    assert latent.grad.isfinite().all()
