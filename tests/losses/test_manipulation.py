"""The matrix-free operators against dense algebra, and the searches against the true maximum."""

import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F
from support import tiny_autoencoder, tiny_model
from torch import nn
from torch.autograd.functional import hessian, jacobian

from latentia.losses import Manifold, manipulation_loss
from latentia.losses.edits import ascent, power_iteration, random_edits, usual_edits

SIZE = 6
ONLY = {"latent": 0, "jacobian": 0, "semantic": 0}


@pytest.fixture
def generator():
    torch.manual_seed(0)
    layers = nn.Linear(SIZE, 20), nn.Tanh(), nn.Linear(20, 12), nn.Unflatten(1, (3, 2, 2))
    return nn.Sequential(*layers).double()


@pytest.fixture
def encoder(generator):
    layers = nn.Flatten(), nn.Linear(12, 20), nn.BatchNorm1d(20), nn.Tanh(), nn.Linear(20, SIZE)
    return nn.Sequential(*layers).double()


@pytest.fixture
def w(encoder):
    return torch.randn(8, SIZE).double()


@pytest.fixture
def directions(w):
    return 3 * torch.randn(2, SIZE).double()


def dense(generator, w, directions):
    """Each code's J, and its SᵀS + JᵀJ."""
    j = torch.stack([jacobian(lambda x: generator(x[None]).flatten(), row) for row in w])
    s = directions / directions.norm(dim=1, keepdim=True)
    return j, s.T @ s + j.mT @ j


def times(matrices, vectors):
    return (matrices @ vectors.flatten(1)[..., None])[..., 0]


def test_the_operators_equal_their_matrices(generator, w, directions):
    manifold, (j, covariance) = Manifold(generator, w, directions), dense(generator, w, directions)
    step, change = torch.randn_like(w), torch.randn(8, 3, 2, 2).double()
    assert torch.allclose(manifold.push(step).flatten(1), times(j, step))
    assert torch.allclose(manifold.pull(change), times(j.mT, change))
    assert torch.allclose(manifold.gradient(step), times(covariance, step))
    damped = covariance + 0.3 * torch.eye(SIZE).double()
    assert torch.allclose(manifold.solve(step, 0.3), torch.linalg.solve(damped, step))
    length = (step * torch.linalg.solve(covariance, step)).sum(1)
    assert torch.allclose(manifold.squared_length(step), length)
    assert manifold.solve(torch.zeros_like(w)).eq(0).all()


def test_the_riemannian_gradient_satisfies_equation_4(generator, w, directions):
    manifold = Manifold(generator, w, directions)
    euclidean, tangent = torch.randn_like(w), torch.randn_like(w)
    left = (manifold.gradient(euclidean) * manifold.solve(tangent)).sum(1)
    assert torch.allclose(left, (euclidean * tangent).sum(1))


def test_the_factor_model_has_the_stated_moments(generator, w, directions):
    draws = Manifold(generator, w[:1].repeat(40_000, 1), directions).sample()
    assert torch.allclose(draws.mean(0), w[0], atol=0.02)
    assert torch.allclose(draws.T.cov(), dense(generator, w[:1], directions)[1][0], atol=0.02)


def test_each_term_has_its_dense_value_and_gradient(generator, encoder, w, directions):
    error = encoder.eval()(generator(w)) - w
    j, variance = dense(generator, w, directions)[0], w.var(0).mean()
    secant = F.mse_loss(generator(w + error), generator(w))
    cases = [
        ({"latent": 1}, error.square().mean() / variance),
        ({"semantic": 1}, (error @ F.normalize(directions).T).square().mean() / variance),
        ({"jacobian": 1, "exact": True}, times(j, error).square().mean()),
        ({"jacobian": 1}, secant),
    ]
    for weights, expected in cases:
        settings = ONLY | weights | {"directions": directions, "strength": 0}
        loss = manipulation_loss(encoder, generator, w, **settings)
        assert torch.allclose(loss, expected)
        ours, theirs = (
            torch.autograd.grad(x, encoder[1].weight, retain_graph=True)[0]
            for x in (loss, expected)
        )
        assert torch.allclose(ours, theirs) and ours.any()


def test_the_round_trip_term_is_the_error_of_undoing_the_edit(generator, encoder, w):
    settings = ONLY | {"round_trip": 1, "strength": 2}
    torch.manual_seed(1)
    loss = manipulation_loss(encoder, generator, w, **settings)
    torch.manual_seed(1)
    edits = usual_edits(w, len(w), 2, None)
    undone = generator(encoder.eval()(generator(w + edits)) - edits)
    expected = F.mse_loss(undone, generator(w))
    assert torch.allclose(loss, expected)
    loss.backward()
    assert torch.allclose(
        encoder[1].weight.grad, torch.autograd.grad(expected, encoder[1].weight)[0]
    )
    assert all(x.grad is None for x in generator.parameters())


def test_equation_6_trains_as_the_jacobian_and_semantic_terms_do(generator, w, directions):
    error = torch.randn_like(w, requires_grad=True)
    # These weights turn the means into sums.
    weights = {"jacobian": 8 * 12, "semantic": 8 * 2 * w.var(0).mean().item(), "latent": 0}
    settings = weights | {"exact": True, "strength": 0, "directions": directions}
    manipulation_loss(lambda _: w + error, generator, w, **settings).backward()
    assert torch.allclose(error.grad, Manifold(generator, w, directions).gradient(2 * error.data))


@pytest.fixture
def psi(generator, encoder, w):
    encoder.eval().requires_grad_(False)
    return lambda offsets: (encoder(generator(w + offsets)) - w - offsets).square().sum(-1)


def test_ascent_nears_the_true_maximum_and_beats_the_other_searches(psi, w):
    length = 0.25 * SIZE**0.5
    # The best of many starts, each climbed by another method than the one under test.
    best = torch.zeros(len(w)).double()
    for _ in range(4):
        v = torch.randn_like(w, requires_grad=True)
        optimizer = torch.optim.Adam([v], 0.1, maximize=True)
        for _ in range(150):
            optimizer.zero_grad()
            psi(length * F.normalize(v)).sum().backward()
            optimizer.step()
        best = best.maximum(psi(length * F.normalize(v)).detach())

    def share(search, steps=1):
        found = [search(psi, w, length, steps) for _ in range(10)]
        assert all(torch.allclose(x.norm(dim=1), torch.tensor(length).double()) for x in found)
        return torch.stack([psi(x) / best for x in found]).mean().item()

    assert share(ascent, 20) == pytest.approx(1, abs=1e-3)
    assert share(ascent, 2) > share(ascent) > 0.95
    assert max(share(power_iteration), share(random_edits)) < 0.85


def test_power_iteration_finds_the_hessians_leading_axis_with_either_sign(psi, w):
    zero = torch.zeros_like(w)
    resting = psi(zero).detach()
    blocks = hessian(lambda v: (psi(v) - resting).square().sum(), zero).diagonal(dim1=0, dim2=2)
    values, vectors = torch.linalg.eigh(blocks.permute(2, 0, 1))
    assert (values[:, -2] < 1e-9 * values[:, -1]).all()
    found = torch.stack([power_iteration(psi, w, 1.0, 2) for _ in range(20)])
    assert (found * vectors[..., -1]).sum(2).abs().min() > 0.999
    uphill = (found * ascent(psi, w, 1.0)).sum(2) > 0
    assert 0.3 < uphill.double().mean() < 0.7


@pytest.mark.parametrize("count", [16, 2000])
def test_usual_edits_are_as_many_deviations_long_as_asked(count):
    torch.manual_seed(0)
    spreads = torch.linspace(0.5, 3, 200)
    edits = torch.cat(
        [usual_edits(5 + spreads * torch.randn(count, 200), 200, 3.0) for _ in range(20)]
    )
    deviations = edits.norm(dim=1) / (F.normalize(edits) * spreads).norm(dim=1)
    # Uniform on [-3, 3] has a mean square of 3.
    assert deviations.square().mean().item() == pytest.approx(3, rel=0.3 if count < 100 else 0.05)


def test_half_of_the_usual_edits_follow_a_direction(w, directions):
    edits = usual_edits(w, 2000, 2.0, directions[:1])
    named = F.cosine_similarity(edits, directions[:1]).abs() > 1 - 1e-9
    assert named.double().mean().item() == pytest.approx(0.5, abs=0.04)
    strengths = edits[named, 0] / directions[0, 0]
    assert [x.item() for x in strengths.aminmax()] == pytest.approx([-2, 2], abs=0.05)


@pytest.mark.parametrize("search", ["random", "power", "ascent"])
@pytest.mark.parametrize("exact", [False, True])
def test_only_the_encoder_learns_and_no_statistic_moves(generator, encoder, w, search, exact):
    w.requires_grad_()
    manipulation_loss(encoder, generator, w, radius=0.25, search=search, exact=exact).backward()
    assert all(p.grad.any() for p in encoder.parameters())
    assert all(p.grad is None for p in (w, *generator.parameters()))
    assert encoder[2].training and encoder[2].num_batches_tracked == 0


def test_a_search_under_autocast_leaves_the_encoder_its_gradient(generator, encoder, w):
    with torch.autocast("cpu", torch.bfloat16):
        networks = encoder.float(), generator.float()
        loss = manipulation_loss(*networks, w.float(), radius=0.25, search="power")
    loss.backward()
    assert all(p.grad.any() for p in encoder.parameters())


def test_plain_functions_learn_the_inverse():
    torch.manual_seed(0)
    mixing, guess = torch.randn(4, 9), torch.zeros(9, 4, requires_grad=True)
    optimizer = torch.optim.Adam([guess], 0.02)
    for _ in range(400):
        optimizer.zero_grad()
        manipulation_loss(lambda x: x @ guess, lambda z: z @ mixing, torch.randn(16, 4)).backward()
        optimizer.step()
    assert torch.allclose(mixing @ guess, torch.eye(4), atol=0.01)


def test_what_cannot_work_is_refused(generator, encoder, w):
    for codes, settings, message in [
        (w[:1], {}, "two or more"),
        (w, {"directions": w[0]}, "directions of shape"),
        (w, {"search": "best"}, "search must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            manipulation_loss(encoder, generator, codes, **settings)
    with pytest.raises(ValueError, match="the encoder gave"):
        manipulation_loss(lambda x: encoder(x)[:, :1], generator, w)
    assert manipulation_loss(encoder, generator, w[:1], codes=w) > 0


@pytest.mark.parametrize("exact", [False, True])
def test_a_models_methods_give_the_loss_of_its_tensors(exact):
    model, losses = tiny_autoencoder("ae"), []
    w = model.encode(torch.rand(4, 3, 16, 16)).latent
    for networks in (
        (model.encode, model.decode),
        (lambda images: model.encode(images).latent, model.decoder),
    ):
        torch.manual_seed(0)
        losses.append(manipulation_loss(*networks, w, radius=0.2, exact=exact).item())
    assert losses[0] == pytest.approx(losses[1]) and losses[0] > 0


def test_a_code_keeps_its_detail_and_the_encoder_learns():
    model = tiny_model()
    model.encoder.requires_grad_()
    code = model.encode(torch.rand(4, 3, 16, 16))
    for w in (code.latent, code):
        shown = model.decode(w).detach()
        expected = F.mse_loss(model.decode(model.encode(shown)), shown)
        loss = manipulation_loss(model.encode, model.decode, w, strength=0, latent=0, jacobian=1)
        assert loss.item() == pytest.approx(expected.item(), rel=1e-4)
    loss.backward()
    assert model.encoder.heads.weight.grad.any()


def test_the_losses_import_nothing_else_of_latentia():
    script = "import sys, latentia.losses; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {x.split(".")[1] for x in loaded if x.startswith("latentia.")} == {"losses"}
