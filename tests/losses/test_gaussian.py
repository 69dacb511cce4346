"""The Gaussian losses, against closed forms and SciPy."""

import math
import subprocess
import sys

import pytest
import torch
from scipy import integrate, stats

from latentia import losses
from latentia.losses import GaussianLoss, gaussian_loss, greg

EVERY = ["greg", "skewness_loss", "kurtosis_loss", "mmd_loss", "sigreg", "gaussian_loss"]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def seeded_loss(loss, latent):
    torch.manual_seed(1)
    return loss(latent)


def average(loss, draw, repeats=150):
    values = torch.stack([loss(draw()) for _ in range(repeats)])
    return values.mean().item(), values.std().item() / repeats**0.5


def excess_kurtosis(codes):
    white = torch.linalg.svd(codes - codes.mean(0), full_matrices=False)[0] * len(codes) ** 0.5
    return white.square().sum(1).square().mean().item() - codes.shape[1] * (codes.shape[1] + 2)


def test_greg_has_its_known_values():
    assert greg(torch.randn(64, 4096)).item() == pytest.approx(2 * math.sqrt(2 / math.pi), abs=0.01)
    assert greg(torch.randn(2000, 100) + 3).item() == pytest.approx(1.137, abs=0.003)
    assert greg(torch.randn(4, 9).sign()).item() == greg(torch.zeros(4, 9)).item() == 1
    assert greg(torch.eye(25)).item() == pytest.approx(5)
    codes = torch.randn(8, 30)
    assert greg(1e30 * codes).item() == pytest.approx(greg(1e-30 * codes).item())


def test_the_baselines_are_scipys_moments():
    codes = torch.rand(6, 40) ** 3
    assert losses.skewness_loss(codes).item() == pytest.approx(
        (stats.skew(codes, 1) ** 2).mean(), 1e-4
    )
    wanted = (stats.kurtosis(codes, 1) ** 2).mean()
    assert losses.kurtosis_loss(codes).item() == pytest.approx(wanted, 1e-4)


def test_kl_is_torchs():
    mean, log_variance = torch.randn(2, 5, 7)
    posterior = torch.distributions.Normal(mean, (log_variance / 2).exp())
    wanted = torch.distributions.kl_divergence(posterior, torch.distributions.Normal(0, 1))
    assert torch.allclose(losses.kl_divergence(mean, log_variance), wanted.sum(1).mean())


def test_mmd_is_unbiased_and_sigreg_is_its_integral():
    mean, error = average(losses.mmd_loss, lambda: torch.randn(32, 8))
    assert abs(mean) < 3 * error and losses.mmd_loss(torch.randn(32, 8) + 1) > 0.3
    codes = torch.randn(50, 1) * 1.5 + 0.3

    def gap(t):
        return abs(torch.exp(1j * t * codes).mean() - math.exp(-t * t / 2)) ** 2 * math.exp(
            -t * t / 2
        )

    wanted = 50 * integrate.quad(gap, -6, 6, epsabs=1e-5)[0]
    assert losses.sigreg(codes).item() == pytest.approx(wanted, rel=0.01)
    assert average(losses.sigreg, lambda: torch.randn(32, 8))[0] == pytest.approx(1.06, abs=0.06)


@pytest.mark.parametrize(("count", "width"), [(64, 2), (64, 20), (32, 300)])
def test_ours_is_zero_for_any_gaussian_and_positive_otherwise(count, width):
    colouring = torch.randn(width, width) * torch.arange(1, width + 1)[:, None] ** -0.7

    def mean_of(draw):
        return average(gaussian_loss, lambda: draw() @ colouring + 7)

    mean, error = mean_of(lambda: torch.randn(count, width))
    assert abs(mean) < 3 * error
    heavy = mean_of(lambda: torch.randn(count, width) * (0.6 * torch.randn(count, 1)).exp())
    clustered = mean_of(
        lambda: torch.randn(count, width) + 2 * torch.randn(8, width).repeat(count // 8, 1)
    )
    assert heavy[0] > 5 * heavy[1] and clustered[0] > 5 * clustered[1]


def test_ours_ignores_shift_scale_and_rotation():
    codes, rotation = torch.rand(40, 12) ** 3, torch.linalg.qr(torch.randn(12, 12))[0]
    wanted = seeded_loss(gaussian_loss, codes).item()
    for moved in (codes + 100, codes * 1e-12, codes * 1e25, codes @ rotation):
        assert seeded_loss(gaussian_loss, moved).item() == pytest.approx(wanted, rel=0.01)


def test_our_gradient_is_exact():
    codes = torch.randn(7, 9, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda z: 1000 * seeded_loss(gaussian_loss, z), codes)


@pytest.mark.parametrize("batch", [64, 4])
def test_descent_makes_codes_gaussian_and_keeps_them_anisotropic(batch):
    start = torch.randn(400, 6) * (0.5 * torch.randn(400, 1)).exp() * torch.arange(1, 7) + 5
    codes = start.clone().requires_grad_()
    loss, optimizer = GaussianLoss(6, 64 - batch), torch.optim.Adam([codes], 0.03, eps=1e-12)
    for _ in range(300 if batch == 64 else 1200):
        loss(codes[torch.randperm(400)[:batch]]).backward()
        optimizer.step()
        optimizer.zero_grad()
    assert abs(excess_kurtosis(codes.detach())) < excess_kurtosis(start) / 2
    assert codes[:, 5].std() > 2 * codes[:, 0].std() and codes.mean().item() == pytest.approx(
        5, abs=0.5
    )


def test_the_memory_survives_an_overflow_and_evaluation():
    loss = GaussianLoss((2, 3), memory=8)
    assert [loss(torch.randn(4, 2, 3)).item() != 0 for _ in range(3)] == [False, False, True]
    kept = loss.codes.clone()
    assert loss(torch.full((4, 2, 3), torch.inf)).isnan()
    assert loss.eval()(torch.randn(4, 2, 3)).isfinite() and loss.codes.equal(kept)


@pytest.mark.parametrize("name", EVERY)
def test_any_shape_precision_and_degenerate_batch_gives_finite_gradients(name):
    loss = getattr(losses, name)
    batches = [
        torch.randn({"gaussian_loss": 4, "mmd_loss": 2}.get(name, 1), 5),
        torch.randn(4, 18, 16),
        torch.randn(9),
        torch.randn(300, 3),
        torch.zeros(8, 4),
        torch.full((8, 4), 0.1),
        torch.randn(1, 6).repeat(8, 1),
        torch.randn(16, 4, 3, 3).mT.bfloat16(),
        (3000 * torch.randn(16, 40)).half(),
    ]
    for latent in batches:
        with torch.autocast("cpu", torch.bfloat16):
            value = seeded_loss(loss, latent.requires_grad_())
        value.backward()
        assert value.dtype == torch.float32 and not value.ndim and value.isfinite()
        assert latent.grad.isfinite().all()
        assert value == seeded_loss(loss, latent.float())
    assert loss(torch.randn(8, 4).index_fill(0, torch.tensor(2), torch.nan)).isnan()


@pytest.mark.parametrize("name", [*EVERY, "module"])
def test_each_compiles_as_one_graph(name):
    def build():
        return GaussianLoss(10, 0) if name == "module" else getattr(losses, name)

    codes = (torch.rand(16, 10) ** 2).requires_grad_()
    compiled = torch.compile(build(), backend="aot_eager", fullgraph=True)
    compiled(codes)
    ours, plain = (
        torch.autograd.grad(seeded_loss(f, codes), codes)[0] for f in (compiled, build())
    )
    assert torch.allclose(ours, plain, rtol=1e-3, atol=1e-7)


TWO_PROCESSES = """
import sys, torch, torch.distributed as dist
from latentia.losses import gaussian_loss, mmd_loss, sigreg

def gradient(encoder, loss, inputs):
    encoder.zero_grad()
    torch.manual_seed(1)
    loss(encoder(inputs)).backward()
    return next(encoder.parameters()).grad.clone()

rank = int(sys.argv[1])
torch.manual_seed(0)
encoder, inputs = torch.nn.Linear(5, 30), torch.rand(21, 5) ** 3
alone = [gradient(encoder, loss, inputs) for loss in (gaussian_loss, mmd_loss, sigreg)]
dist.init_process_group("gloo", f"file://{sys.argv[2]}", rank=rank, world_size=2)
shared = torch.nn.parallel.DistributedDataParallel(encoder)
for loss, wanted in zip((gaussian_loss, mmd_loss, sigreg), alone):
    found = gradient(shared, loss, inputs.split(12)[rank])
    assert (found - wanted).norm() < 0.01 * wanted.norm()
dist.destroy_process_group()
"""


def test_two_processes_with_unequal_batches_get_the_whole_batchs_gradient(tmp_path):
    command = [sys.executable, "-c", TWO_PROCESSES]
    both = [subprocess.Popen([*command, rank, tmp_path / "meeting"]) for rank in "01"]
    assert [process.wait(120) for process in both] == [0, 0]


def test_too_few_codes_are_refused():
    for loss, count in ((gaussian_loss, 3), (GaussianLoss(5, 1), 2), (losses.mmd_loss, 1)):
        with pytest.raises(ValueError, match="or more codes"):
            loss(torch.randn(count, 5))
