"""Each score against a closed form or another implementation."""

import lpips
import numpy as np
import pytest
import pytorch_msssim
import torch
import torch.nn.functional as F
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from scipy import linalg, stats
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from sklearn.neighbors import NearestNeighbors
from torch_fidelity.metric_isc import isc_features_to_metric
from torchmetrics.image.kid import poly_mmd

from latentia import LatentiaError, Scorer
from latentia.metrics import distances, extractors, features, pixels
from latentia.studies.intervals import paired_difference


def pair(side, count=3, channels=3):
    torch.manual_seed(0)
    real = F.interpolate(torch.rand(count, channels, 6, 6) * 2 - 1, side, mode="bilinear")
    return (0.8 * real + 0.1 + 0.1 * torch.randn_like(real)).clamp(-1, 1), real


def normal(count, width, seed=0):
    return torch.randn(count, width, generator=torch.Generator().manual_seed(seed)).double()


def as_set(vectors):
    found = features.Features()
    found.add(vectors)
    return found


def frechet(first, second):
    return distances.frechet(as_set(first), as_set(second))


@pytest.fixture(scope="module")
def scorer():
    return Scorer("mse", "ssim", "lpips", "frechet", dino_size=28)


def test_psnr_and_ssim_are_scikit_images():
    made, real = pair(40)
    wang = {"gaussian_weights": True, "use_sample_covariance": False, "channel_axis": 0}
    for index, (a, b) in enumerate(
        zip((made.numpy() + 1) / 2, (real.numpy() + 1) / 2, strict=True)
    ):
        ssim = structural_similarity(a, b, data_range=1, **wang)
        assert pixels.ssim(made, real)[index] == pytest.approx(ssim, abs=1e-4)
        psnr = peak_signal_noise_ratio(b, a, data_range=1)
        assert pixels.psnr(made, real)[index] == pytest.approx(psnr, abs=1e-4)
    assert pixels.psnr(real, real).tolist() == [100] * 3


def test_ms_ssim_is_the_peers_and_drops_scales_that_hold_no_window():
    made, real = pair(176)
    wanted = pytorch_msssim.ms_ssim((made + 1) / 2, (real + 1) / 2, 1, size_average=False)
    assert torch.allclose(pixels.ms_ssim(made, real), wanted, atol=1e-4)
    assert [pixels.scales(side) for side in (16, 32, 64, 175, 176, 1024)] == [1, 2, 3, 4, 5, 5]
    made, real = pair(16)
    assert torch.allclose(pixels.ms_ssim(made, real), pixels.ssim(made, real), atol=1e-3)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_lpips_is_the_reference_packages(scorer):
    peer = lpips.LPIPS(net="vgg", pnet_rand=True, verbose=False)
    weights = load_file(hf_hub_download("timm/vgg16.tv_in1k", "model.safetensors"))
    peer.net.load_state_dict(
        {key: weights["features." + key.partition(".")[2]] for key in peer.net.state_dict()}
    )
    made, real = pair(64)
    ours = scorer.pairs(made, real, pixels="-1..1")["lpips"]
    assert ours.min() > 0.1 and torch.allclose(ours, peer(made, real).flatten(), atol=1e-4, rtol=0)


def test_bfloat16_gives_nearly_the_same_scores_and_says_so(scorer, monkeypatch):
    monkeypatch.setattr(extractors, "has_fast_bfloat16", lambda _: True)
    both, images = (scorer, Scorer("lpips", "frechet", dino_size=28, exact=False)), pair(16, 8)
    exact, lowered = (x.pairs(*images, pixels="-1..1")["lpips"] for x in both)
    assert lowered.allclose(exact, rtol=0.02) and not lowered.equal(exact)
    exact, lowered = (x.sets(*images, pixels="-1..1") for x in both)
    assert lowered["frechet"] == pytest.approx(exact["frechet"], rel=0.05)
    assert "bfloat16" in lowered["methods"]["frechet"] and "bfloat16" not in str(exact)


def test_declared_ranges_agree_and_wrong_ones_are_refused(scorer):
    levels = [((x + 1) * 127.5).round().byte() for x in pair(16, count=8)]
    forms = {
        "0..255": levels,
        "0..1": [x / 255 for x in levels],
        "-1..1": [x / 127.5 - 1 for x in levels],
    }
    first = scorer.pairs(*levels, pixels="0..255"), scorer.sets(*levels, pixels="0..255")
    assert "dinov2-small" in first[1]["methods"]["frechet"] and first[1]["counts"] == [8, 8]
    for true, images in forms.items():
        for name, values in scorer.pairs(*images, pixels=true).items():
            assert torch.allclose(values, first[0][name], atol=1e-5)
        assert scorer.sets(*images, pixels=true)["frechet"] == pytest.approx(first[1]["frechet"])
        for wrong in forms.keys() - {true}:
            with pytest.raises(LatentiaError, match="do not look like"):
                scorer.pairs(*images, pixels=wrong)


def test_grey_equals_its_colour_copy_and_tiny_pictures_are_refused(scorer):
    grey = pair(28, channels=1)
    one, three = (
        scorer.pairs(*(x.repeat(1, n, 1, 1) for x in grey), pixels="-1..1") for n in (1, 3)
    )
    assert torch.allclose(one["lpips"], three["lpips"])
    with pytest.raises(LatentiaError, match="11 px or more, and these have 8"):
        scorer.pairs(*pair(8), pixels="-1..1")
    with pytest.raises(LatentiaError, match="lpips needs pictures of 16 px"):
        scorer.pairs(*pair(12), pixels="-1..1")


def test_frechet_matches_closed_forms():
    z = normal(500, 6)
    z = torch.linalg.svd(z - z.mean(0), full_matrices=False)[0] * 499**0.5
    a, b = torch.arange(1.0, 7), torch.linspace(3, 0, 6)
    assert frechet(z * a, z * b + 2) == pytest.approx(
        6 * 4 + float((a - b).square().sum()), rel=1e-6
    )
    first, second = z @ normal(6, 6, 1), z @ normal(6, 6, 2)
    c, d = np.cov(first.T), np.cov(second.T)
    assert frechet(first, second) == pytest.approx(np.trace(c + d - 2 * linalg.sqrtm(c @ d).real))


def test_frechet_is_finite_with_fewer_samples_than_features():
    few = normal(20, 64)
    few[:, 5] = 1
    assert 0 <= frechet(few, few) < 1e-9
    assert frechet(few, few + 0.5) == pytest.approx(64 * 0.25)
    assert 0 < frechet(few, normal(20, 64, 1)) < 128


def test_a_stream_keeps_exact_moments_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(features, "KEPT", 50)
    vectors, stream = normal(1000, 4) @ normal(4, 4, 1) + 1e4, features.Features()
    for batch in vectors.split(7):
        stream.add(batch)
    stream = features.Features.restore(stream.state(), stream.classes)
    assert stream.rows.equal(vectors[:50]) and len(stream.moments.root) <= 8
    for part, rows in ((stream, vectors), (stream.half(1), vectors[1::2])):
        assert torch.allclose(part.moments.mean, rows.mean(0))
        assert torch.allclose(part.moments.factor.T @ part.moments.factor, rows.T.cov())


def test_kernel_distance_is_torchmetrics():
    a, b = normal(700, 8), 1.2 * normal(700, 8, 1)
    assert distances.kernel_distance(as_set(a), as_set(b)) == pytest.approx(poly_mmd(a, b).item())


def test_precision_and_recall_tell_a_dropped_mode_from_a_false_one():
    one = normal(600, 2)
    two = torch.cat((normal(300, 2, 1), normal(300, 2, 2) + 50))
    sets = as_set(one), as_set(two)
    assert distances.precision(*sets) > 0.95
    radii = NearestNeighbors(n_neighbors=3).fit(one).kneighbors()[0][:, -1]
    inside = (torch.cdist(two, one).numpy() <= radii).any(1).mean()
    assert distances.recall(*sets) == pytest.approx(inside) == pytest.approx(0.5, abs=0.03)


def test_the_inception_score_is_torch_fidelitys():
    logits, stream = 3 * normal(200, 12), features.Features()
    for batch in logits.split(7):
        stream.add(batch, batch)
    by_split = logits.view(20, 10, 12).transpose(0, 1).flatten(0, 1)
    peer = isc_features_to_metric(by_split, shuffle=False)
    ours = distances.inception_score(stream, stream)
    assert [ours.mean, ours.std] == pytest.approx(list(peer.values()))


def test_a_gain_must_clear_students_interval():
    base, near, far = [5.0, 7.0, 9.0], [4.0, 7.1, 8.0], [4.0, 6.1, 8.0]
    wanted = stats.ttest_rel(far, base).confidence_interval()
    assert paired_difference(far, base, "lower").interval == pytest.approx(list(wanted))
    verdicts = [paired_difference(far, base, way).verdict for way in ("lower", "higher", None)]
    assert verdicts == ["gain", "loss", "lower"]
    assert paired_difference([-10, -12, -14.1], base, "nearer zero").verdict == "loss"
    assert paired_difference(near, base, "lower").verdict == "unclear"
    assert paired_difference(base, base, "lower").verdict == "unclear"
    assert paired_difference([1.0], [9.0], "lower").verdict == "untested"


def test_a_score_that_no_seed_changes_is_untested():
    assert paired_difference([2.0] * 3, [1.0] * 3, "lower").verdict == "untested"
