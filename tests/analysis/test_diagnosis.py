import pytest
import torch
from scipy import stats

from latentia import LatentiaError
from latentia.analysis.diagnosis.diagnosis import Diagnosis
from latentia.analysis.diagnosis.mardia import mardia_test
from latentia.analysis.diagnosis.projections import sparse_projections
from latentia.core import components


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(("count", "width"), [(300, 12), (40, 70)])
def test_mardia_is_its_definition(count, width):
    codes = (torch.rand(count, width) ** 2 @ torch.randn(width, width)).double()
    found = Diagnosis(codes, "codes").gaussianity.mardia
    assert [test.dimensions for test in found] == [2, 5, 6, 10]
    centred = codes - codes.mean(0)
    for test in found:
        p = test.dimensions
        scores = centred @ torch.linalg.svd(centred)[2][:p].T
        gram = scores @ torch.linalg.inv(scores.T @ scores / count) @ scores.T
        skewness, excess = (
            gram.pow(3).mean().item(),
            gram.diag().square().mean().item() - p * (p + 2),
        )
        assert (test.skewness, test.excess_kurtosis) == pytest.approx((skewness, excess))


def test_the_reported_p_values_reject_few_gaussian_sets():
    # The textbook kurtosis test rejects nearly all of these.
    tests = [Diagnosis(torch.randn(150, 50), "codes").gaussianity.mardia[-1] for _ in range(60)]
    for name in ("p_skewness", "p_kurtosis"):
        values = torch.tensor([getattr(test, name) for test in tests])
        assert (values < 0.05).sum() <= 7 and 0.3 < values.median() < 0.7


def test_with_many_codes_the_p_values_are_the_textbook_ones():
    (test,) = Diagnosis(torch.randn(100_000, 2), "codes").gaussianity.mardia
    wanted = stats.chi2.sf(100_000 * test.skewness / 6, 4), 2 * stats.norm.sf(abs(test.z))
    assert (test.p_skewness, test.p_kurtosis) == pytest.approx(wanted, abs=0.02)


@pytest.mark.parametrize(("p", "excess", "z"), [(6, 1.52, 2.45), (100, 1244.82, 137.80)])
def test_z_is_the_papers(p, excess, z):
    assert mardia_test(1000, p, 0, p * (p + 2) + excess).z == pytest.approx(z, abs=0.01)


def test_at_most_7_percent_of_gaussian_sets_are_rejected():
    rejected = 0
    for index in range(200):
        count, width = [(30, 3), (60, 128), (200, 16), (500, 8), (400, 64)][index % 5]
        codes = torch.randn(count, width)
        if index % 2:
            codes = codes @ torch.randn(width, width) + 3 * (index % 3)
        rejected += not Diagnosis(codes, "codes").gaussianity.gaussian
    assert rejected <= 14


@pytest.mark.parametrize(
    ("draw", "fault"),
    [
        (lambda: torch.rand(500, 8) ** 3, "lopsided"),
        (lambda: torch.rand(500, 8), "flatter"),
        (lambda: torch.randn(500, 8) * (0.3 * torch.randn(500, 1)).exp(), "heavier"),
        (lambda: torch.randn(500, 30) + torch.randn(500, 1).sign(), "clustered"),
        (
            lambda: torch.cat((9 * torch.randn(900, 100), torch.randn(900, 20) ** 3), 1),
            "120 widest",
        ),
    ],
)
def test_other_distributions_are_rejected_for_their_fault(draw, fault):
    report = Diagnosis(draw(), "codes").report
    assert not report.gaussian and fault in report.verdict


def test_each_kind_of_codes_gets_its_prior():
    normal = torch.randn(1500, 10)
    assert Diagnosis(normal, "codes").report.best_prior == "standard"
    report = Diagnosis(normal @ torch.randn(10, 10) + 3, "codes").report
    assert report.gaussian and report.best_prior == "gaussian"
    assert "Do not decode standard normal draws" in report.advice[1]
    clusters = normal + 6 * torch.randn(4, 10)[torch.randint(4, (1500,))]
    assert Diagnosis(clusters, "codes").report.best_prior in ("kmeans", "mixture")


def test_rank_offset_and_bound_are_their_closed_forms():
    report = Diagnosis(torch.randn(20_000, 4) * torch.tensor([2.0, 1, 1, 1]) + 3, "codes").report
    assert report.effective_rank == pytest.approx(7**2 / 19, rel=0.02)
    assert report.offset == pytest.approx(6 / 7**0.5, rel=0.02)
    signs = Diagnosis(torch.randn(30, 100).sign(), "codes").report
    assert signs.theorem_bound == pytest.approx(58 * 3**0.5 / 10)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64])
def test_rounding_in_empty_dimensions_is_not_tested(dtype):
    codes = (torch.randn(800, 5).double() @ torch.randn(5, 40).double() + 2).to(dtype).double()
    report = Diagnosis(codes, "codes").report
    assert report.gaussian and report.rank == 5 and "only 5 of their 40" in report.notes[0]


def test_large_sets_get_their_leading_axes(monkeypatch):
    codes = torch.randn(600, 400) * torch.arange(1, 401) ** -1.0
    exact = Diagnosis(codes, "codes").gaussianity
    monkeypatch.setattr(components, "EXACT", 300)
    rough = Diagnosis(codes, "codes").gaussianity
    assert rough.all_dimensions is None and exact.all_dimensions.dimensions == 400
    assert rough.effective_rank == pytest.approx(exact.effective_rank, rel=1e-3)
    assert rough.mardia[3].as_dict() == pytest.approx(exact.mardia[3].as_dict(), rel=1e-3)


def test_projections_are_ternary_with_a_third_of_their_entries():
    entries = sparse_projections(torch.eye(3000), 2)[:, 0]
    assert len(entries.unique()) == 3
    assert (entries.abs() > 1).float().mean().item() == pytest.approx(1 / 3, abs=0.03)
    assert sparse_projections(torch.randn(50, 1), 20).std(0).min() > 0.99


def test_faulty_codes_get_a_clear_message():
    codes = torch.randn(50, 4)
    codes[:, 2] = 0.1
    report = Diagnosis(codes, "codes").report
    assert "Constant columns" in report.notes[0] and "from 1: 3" in report.notes[0]
    assert report.all_dimensions.dimensions == 3
    codes[7, 1] = torch.nan
    for faulty, cause in (
        (codes, "NaN.*code 8, value 2"),
        (codes[:5], "too few codes: 5"),
        (codes[:0], "too few codes: 0"),
        (torch.ones(50, 4), "constant"),
    ):
        with pytest.raises(LatentiaError, match=cause):
            Diagnosis(faulty, "codes")


@pytest.mark.parametrize("rounding", [0, 1e-7])
def test_copies_are_named_and_left_out(rounding):
    codes = torch.randn(450, 32)
    both = torch.cat((codes, codes[:50] + rounding * torch.randn(50, 32)))
    report, alone = Diagnosis(both, "codes").report, Diagnosis(codes, "codes").report
    assert report.gaussian and report.mardia == alone.mardia
    assert (report.count, report.copies) == (500, 50) and "50 of the 500" in report.notes[0]
    with pytest.raises(LatentiaError, match="too few different codes: 5"):
        Diagnosis(codes[:5].repeat(10, 1), "codes")


@pytest.mark.parametrize(
    "draw",
    [
        lambda: torch.randn(5000, 1).round(decimals=1),
        lambda: torch.randn(5000, 2).round(decimals=1),
        lambda: torch.randn(5000, 1).double() * torch.randn(30),
        lambda: torch.cat((torch.randn(5000, 6), torch.full((1, 6), 1e7))),
    ],
)
def test_codes_that_are_near_by_chance_are_no_copies(draw):
    assert Diagnosis(draw(), "codes").gaussianity.copies == 0


def test_maps_made_of_a_few_vectors_are_still_diagnosed_whole():
    maps = torch.randn(5, 8)[torch.randint(5, (60, 4, 4))].permute(0, 3, 1, 2)
    report = Diagnosis(maps, "codes").report
    assert report.copies == 0 and report.per_position is None


@pytest.mark.parametrize(("scale", "best"), [(1, "standard"), (3, "gaussian")])
def test_few_wide_codes_get_the_prior_that_drew_them(scale, best):
    codes = scale * torch.randn(150, 196, generator=torch.Generator().manual_seed(0))
    assert Diagnosis(codes, "few").report.best_prior == best
