import pytest
import torch

from latentia.analysis.priors import fit_prior
from latentia.families.vqvae2.networks import Codebook, perplexity
from latentia.families.vqvae2.token_prior import TokenPrior
from latentia.io.store.prior_file import Prior


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def draw(prior, count=20_000, truncation=1.0):
    return prior.sample(count, torch.Generator().manual_seed(0), truncation)


@pytest.mark.parametrize("kind", ["gaussian", "kmeans", "mixture"])
def test_a_prior_has_the_codes_mean_and_covariance(kind):
    codes = torch.randn(2000, 4) @ torch.randn(4, 6) + 3
    prior = fit_prior(codes, kind)
    samples = draw(prior)
    assert torch.allclose(samples.mean(0), codes.mean(0), atol=0.1)
    assert (samples.T.cov() - codes.T.cov()).norm() < 0.06 * codes.T.cov().norm()
    assert torch.linalg.svdvals(samples - codes.mean(0))[4] < 0.01
    assert torch.allclose(draw(prior, 3, truncation=0), codes.mean(0), atol=1e-3)


@pytest.mark.parametrize(("kind", "between"), [("gaussian", 0.2), ("kmeans", 0), ("mixture", 0)])
def test_mixtures_keep_clusters_apart(kind, between):
    codes = torch.randn(1000, 3) + torch.tensor([10.0, 0, 0]) * torch.randn(1000, 1).sign()
    share = (draw(fit_prior(codes, kind))[:, 0].abs() < 2.5).float().mean()
    assert share.item() == pytest.approx(between, abs=0.02)


@pytest.mark.parametrize("kind", ["gaussian", "kmeans", "mixture"])
@pytest.mark.parametrize("count", [12, 45, 420])
def test_few_codes_in_many_dimensions_are_not_handed_back(kind, count):
    codes = torch.randn(count, 150)
    codes[0] += 30
    samples = draw(fit_prior(codes, kind), 2000)
    assert samples.isfinite().all() and torch.cdist(samples, codes[1:]).min() > 1
    assert (torch.cdist(samples, codes[:1]) < 1).sum() == 0


def test_a_flow_learns_a_ring_that_no_gaussian_has_and_survives_its_file(tmp_path, monkeypatch):
    monkeypatch.setattr("latentia.analysis.flow_matching._MOST_STEPS", 400)
    angles = 2 * torch.pi * torch.rand(2000)
    codes = 5 + 3 * torch.stack((angles.cos(), angles.sin()), 1) + 0.1 * torch.randn(2000, 2)
    state = torch.get_rng_state()
    flow, gaussian = (fit_prior(codes, kind) for kind in ("flow", "gaussian"))
    assert torch.get_rng_state().equal(state)
    on_ring = [
        (((draw(x, 500) - 5).norm(dim=1) - 3).abs() < 0.6).float().mean() for x in (flow, gaussian)
    ]
    assert on_ring[0] > 0.75 > 0.35 > on_ring[1]
    (prior := Prior(flow, (2,))).save(tmp_path / "ring.prior")
    assert Prior.load(tmp_path / "ring.prior").sample(3).equal(prior.sample(3))


def test_a_flow_does_not_learn_gaussian_codes_by_heart():
    codes = torch.randn(120, 40)
    flow, gaussian = (draw(fit_prior(codes, kind), 500) for kind in ("flow", "gaussian"))
    nearest = [torch.cdist(x, codes).amin(1).median() for x in (flow, gaussian)]
    assert nearest[0] > 0.95 * nearest[1]


def test_equal_codes_give_that_code():
    assert torch.allclose(draw(fit_prior(torch.ones(500, 3), "mixture"), 2), torch.ones(2, 3))


def test_a_codebook_finds_the_clusters_and_passes_gradients_through():
    centres, book = torch.tensor([[5.0, 0], [0, 5], [-5, -5], [9, 9]]), Codebook(4, 2)
    for step in range(400):
        x = (centres[torch.randint(4, (8, 2, 2))] + 0.01 * torch.randn(8, 2, 2, 2)).movedim(3, 1)
        quantised, indices = book(x.requires_grad_())
        book.learn(x.detach(), indices, step)
    assert indices.flatten().equal(
        torch.cdist(x.movedim(1, 3).flatten(0, 2), book.vectors).argmin(1)
    )
    assert torch.autograd.grad(quantised.sum(), x)[0].eq(1).all()
    for level in indices.unique():
        assert torch.allclose(
            book.vectors[level], x.movedim(1, 3)[indices == level].mean(0), atol=2
        )
    assert perplexity(torch.tensor([7.0, 7, 7, 0])) == pytest.approx(3)


def test_the_token_prior_starts_from_the_usage_and_learns_a_pattern():
    book, nothing = (torch.eye(4), torch.tensor([0.5, 0.25, 0.25, 0])), torch.zeros(300, 0, 3, 3)
    prior, rng = TokenPrior(4, 4, 0, 3, 16, 1), torch.Generator().manual_seed(0)
    with torch.no_grad():
        shares = prior.sample(book, nothing, rng, 1).flatten().bincount(minlength=4) / 2700
    assert torch.allclose(shares, book[1], atol=0.03)
    optimizer = torch.optim.Adam(prior.parameters(), 0.01)
    for _ in range(200):
        plain = torch.multinomial(book[1], 32, True).view(32, 1, 1).repeat(1, 3, 3)
        prior.loss(book, plain, nothing[:32]).backward()
        optimizer.step()
        optimizer.zero_grad()
    with torch.no_grad():
        grids = prior.sample(book, nothing, rng, 1).flatten(1)
    assert (grids == grids[:, :1]).all(1).float().mean() > 0.85 and len(grids[:, 0].unique()) == 3
