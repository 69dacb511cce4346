import hashlib
import json
import os
import subprocess
import sys

import pytest
import torch
import torch_fidelity
from support import fill, picture, run, tiny_model
from torch_fidelity import feature_extractor_inceptionv3 as fidelity
from torch_fidelity import metric_fid

import latentia
from latentia.io.images.dataset import ImageSet
from latentia.io.images.sources import find_images
from latentia.metrics.config import Mask
from latentia.metrics.paired import apply_mask
from latentia.networks import extractors

QUICK = ("--dino-size", 28)


@pytest.fixture
def data(tmp_path):
    return fill(tmp_path / "data", 10)


def images_in(folder):
    sources = find_images([folder])
    return ImageSet(sources, 16, pytest.fail).batch(range(len(sources)))


def scores(*arguments):
    return json.loads(run("evaluate", *arguments, "--json").stdout)


def test_picked_scores_are_those_computed_by_hand(data, model_file):
    found = scores(data, "--model", model_file, "--metrics", "mse,lec", "--mask", "top=0.25")
    model, images = latentia.load(model_file), images_in(data)
    code, offset = model.encode(images), 2 * model.directions["wobble"]
    plain, edited = (model.decode(c).clamp(-1, 1) for c in (code, code.moved(offset)))
    back = model.encode(edited).moved(-offset)
    covered = torch.cat((-torch.ones(10, 3, 4, 16), images[:, :, 4:]), 2)

    def mse(a, b):
        return (a.clamp(-1, 1) - b).square().mean((1, 2, 3))

    wanted = {
        ("reconstruction", "mse"): mse(plain, images),
        ("masked", "mse"): mse(model.decode(model.encode(covered)), images),
        ("round_trip", "mse"): mse(model.decode(back), images),
        ("round_trip", "change_mse"): mse(edited, plain),
        ("round_trip", "lec"): (back.latent - code.latent).flatten(1).norm(dim=1),
    }
    for (part, name), values in wanted.items():
        by_hand = {"mean": values.mean().item(), "std": values.std().item()}
        assert found[part][name] == pytest.approx(by_hand, rel=1e-3)
    assert found["count"] == 10 and list(found["reconstruction"]) == ["mse"]
    curve = {point["strength"]: point["mse"]["mean"] for point in found["editing"]["wobble"]}
    assert curve[2] == pytest.approx(mse(edited, images).mean().item(), rel=1e-3)
    assert curve[0] == found["reconstruction"]["mse"]["mean"]


def test_a_model_that_ignores_edits_is_seen_to(data, tmp_path):
    model = tiny_model()
    for name, parameter in model.generator.named_parameters():
        if name.endswith("affine.weight"):
            parameter.zero_()
    latentia.save_model(model, tmp_path / "deaf.safetensors")
    trip = scores(data, "--model", tmp_path / "deaf.safetensors", "--metrics", "mse")["round_trip"]
    assert trip["change_mse"]["mean"] == 0


def test_every_score_is_given_or_said_to_be_missing(data, model_file, tmp_path, monkeypatch):
    def offline(*arguments, **options):
        raise OSError("offline")

    monkeypatch.setattr(torch.hub, "download_url_to_file", offline)
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    out, training = tmp_path / "out", fill(tmp_path / "training", 20)
    options = ["--model", model_file, "--train", training, *QUICK]
    text = run("evaluate", data, *options, "--strengths", "0,1", "--out", out).stdout
    found = json.loads((out / "scores.json").read_text())
    assert {path.name for path in out.iterdir()} == {"scores.json", "pictures.png", "editing.png"}
    for part in ("reconstruction", "round_trip"):
        assert {"mse", "psnr", "ssim", "ms_ssim", "lpips"} <= found[part].keys()
        assert found[part]["distribution"]["floor"]["counts"] == [5, 5]
    assert found["missing"].keys() == {"identity", "fid", "inception_score", "gaussianity"}
    assert "--inception-file" in text and "--arcface-file" in text and "biased" in text
    assert "1 of 5 scales" in text and "VGG-16" in text and "floor" in text
    generation = found["generation"]
    assert generation["real"]["counts"] == generation["real"]["floor"]["counts"] == [10, 10]
    assert generation["training"]["counts"] == [10, 20] and "fid" not in generation["real"]
    assert generation["reconstructions"]["frechet"] > 0
    # The images are among the training images here.
    assert generation["nearest"]["pixels"]["floor"]["median"] < 1e-5
    assert generation["nearest"]["pixels"]["median"] > 0.01
    assert "--inception-file" in run("evaluate", data, "--metrics", "fid", fails=True).stderr


def test_mirrored_copies_of_training_images_are_caught(tmp_path):
    for name, seeds in (("training", range(12)), ("real", range(20, 32)), ("made", range(8))):
        (tmp_path / name).mkdir()
        for seed in seeds:
            image = picture(seed, (16, 16))
            (image.transpose(0) if name == "made" else image).save(tmp_path / name / f"{seed}.png")
    sets = [tmp_path / "made", "--against", tmp_path / "real", "--train", tmp_path / "training"]
    near = scores(*sets, "--metrics", "nearest")["generation"]["nearest"]["pixels"]
    assert near["closer"] == 1 and near["median"] < 1e-5 < near["floor"]["median"]


def test_the_bias_of_a_small_sample_shows_in_its_floor(tmp_path):
    for index in range(400):
        folder = tmp_path / ("made", "real")[index % 2]
        folder.mkdir(exist_ok=True)
        picture(index, (16, 16)).save(folder / f"{index}.png")
    sets = [tmp_path / "made", "--against", tmp_path / "real", "--metrics", "frechet", *QUICK]
    few, many = (scores(*sets, "--limit", n)["generation"]["real"] for n in (20, 200))
    assert (few["counts"], many["counts"]) == ([20, 20], [200, 200])
    assert many["frechet"] < many["floor"]["frechet"] < few["frechet"] < few["floor"]["frechet"]


def test_statistics_are_reused_and_refused_if_made_differently(data, tmp_path, monkeypatch):
    seen, forward = [], extractors.Dino.forward
    monkeypatch.setattr(
        extractors.Dino, "forward", lambda *a: seen.append(len(a[1])) or forward(*a)
    )
    sets = [fill(tmp_path / "made", 8), "--against", data, "--metrics", "frechet,recall", *QUICK]
    file = ["--statistics", tmp_path / "real.safetensors"]
    for place in ([], file):
        seen.clear()
        assert scores(*sets, *place) == scores(*sets, *place)
        assert sum(seen) == 10 + 2 * 8
    changes = {"--size": (24, "bilinear to 16 px"), "--dino-size": (42, "bicubic to 28 px")}
    for option, (value, was) in changes.items():
        assert was in run("evaluate", *sets, *file, option, value, fails=True).stderr
    picture(99, (16, 16)).save(data / "000.jpg")
    assert "checksum" in run("evaluate", *sets, *file, fails=True).stderr
    seen.clear()
    scores(*sets)
    assert sum(seen) == 10 + 8


def test_fid_is_wired_as_torch_fidelity_is(tmp_path, monkeypatch):
    """With seeded weights, which the command refuses unless it is told their checksum."""
    with monkeypatch.context() as patch:
        patch.setattr(fidelity, "load_state_dict_from_url", lambda *a, **k: {})
        patch.setattr(fidelity.FeatureExtractorInceptionV3, "load_state_dict", lambda *a: None)
        state = fidelity.FeatureExtractorInceptionV3("seeded", ["2048"]).state_dict()
    torch.manual_seed(0)
    for tensor in state.values():
        if tensor.ndim > 1:
            torch.nn.init.kaiming_normal_(tensor)
    file = tmp_path / "inception.pth"
    torch.save(state, file)
    made, real = fill(tmp_path / "made", 8, (20, 20)), tmp_path / "real"
    real.mkdir()
    for seed in range(8):
        picture(50 + seed, (20, 20)).save(real / f"{seed}.png")
    sets = [made, "--against", real, "--metrics", "fid,inception_score", "--inception-file", file]
    assert "does not hold the weights" in run("evaluate", *sets, fails=True).stderr
    monkeypatch.setattr(
        extractors, "INCEPTION_SHA256", hashlib.sha256(file.read_bytes()).hexdigest()
    )
    found = scores(*sets)["generation"]["real"]
    peer = fidelity.FeatureExtractorInceptionV3("seeded", ["2048", "logits_unbiased"], str(file))
    (a, logits), (b, _) = (
        peer(torch.stack(list(torch_fidelity.datasets.ImagesPathDataset(sorted(x.iterdir())))))
        for x in (made, real)
    )
    ours = extractors.Inception(str(file))
    assert torch.allclose(ours.logits(a), logits, rtol=1e-4, atol=1e-4)
    a, b = a.double(), b.double()
    shared = torch.linalg.matrix_norm((a - a.mean(0)) @ (b - b.mean(0)).T / 7, "nuc")
    fid = (a.mean(0) - b.mean(0)).square().sum() + a.var(0).sum() + b.var(0).sum() - 2 * shared
    assert found["fid"] == pytest.approx(fid.item(), rel=1e-3)
    assert found["inception_score"]["mean"] == pytest.approx(1)


def test_fid_on_torchvisions_weights_is_torch_fidelitys_on_timms_features(tmp_path):
    import timm

    made, real = fill(tmp_path / "made", 8, (20, 20)), tmp_path / "real"
    real.mkdir()
    for seed in range(8):
        picture(50 + seed, (20, 20)).save(real / f"{seed}.png")
    words = made, "--against", real, "--metrics", "fid", "--inception", "torchvision"
    result = scores(*words, "--exact")
    assert "timm/inception_v3.tv_in1k, not the TensorFlow" in result["methods"]["fid"]
    network, statistics = timm.create_model("inception_v3.tv_in1k", pretrained=True).eval(), []
    for folder in made, real:
        images = torch.stack([*torch_fidelity.datasets.ImagesPathDataset(sorted(folder.iterdir()))])
        images = torch.nn.functional.interpolate(images / 127.5 - 1, 299, mode="bilinear")
        with torch.no_grad():
            statistics.append(network.forward_head(network.forward_features(images), True).double())
    # The distance does not depend on the basis, and in that of the 16 vectors it is quick.
    basis = torch.linalg.qr(torch.cat(statistics).T)[0]
    both = (metric_fid.fid_features_to_statistics(x @ basis) for x in statistics)
    (fid,) = metric_fid.fid_statistics_to_metric(*both, False).values()
    assert result["generation"]["real"]["fid"] == pytest.approx(fid, rel=1e-3)
    # Smooth pictures show bfloat16's rounding more than photos do.
    assert scores(*words)["generation"]["real"]["fid"] == pytest.approx(fid, rel=0.1)


def test_offline_with_an_empty_cache_names_the_file_and_option(data, model_file, tmp_path):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    command = [sys.executable, "-m", "latentia", "evaluate", data, "--model", model_file]
    done = subprocess.run([*command, "--metrics", "lpips"], env=offline, capture_output=True)
    assert done.returncode == 1 and b"vgg16" in done.stderr and b"--lpips-file" in done.stderr


def test_a_bare_generator_and_a_model_without_directions(data, tmp_path):
    model = tiny_model()
    model.directions.clear()
    for name, part in (("g", model.generator), ("e", model)):
        latentia.save_model(part, tmp_path / f"{name}.safetensors")
    bare = [data, "--model", tmp_path / "g.safetensors", *QUICK, "--metrics"]
    found = scores(*bare, "frechet", "--samples", 12)
    assert found["generation"]["real"]["counts"] == [12, 10] and "reconstruction" not in found
    assert "no encoder" in run("evaluate", *bare, "mse", fails=True).stderr
    found = scores(data, "--model", tmp_path / "e.safetensors", "--metrics", "mse")
    assert list(found["round_trips"]) == ["pc0=2", "pc1=2", "pc2=2", "pc3=2"]


def test_a_bad_file_is_named_and_the_rest_are_scored(data, model_file):
    (data / "broken.jpg").write_bytes(b"no")
    result = run("evaluate", data, "--model", model_file, "--metrics", "mse", "--json", fails=True)
    assert json.loads(result.stdout)["count"] == 10 and result.stderr.count("broken.jpg") == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--metrics", "msee"], "'ms_ssim'"),
        (["--metrics", "mse", "--mask", "top"], "mask.share"),
        (["--metrics", "mse", "--by", "smile=2"], "no direction 'smile'"),
        (["--metrics", "nearest"], "--train"),
        (["--metrics", "frechet", "--limit", 3], "8 or more"),
        (["--metrics", "identity", "--arcface-file", __file__], "does not hold ArcFace"),
    ],
)
def test_refusals_name_the_cause(data, model_file, options, cause):
    assert cause in run("evaluate", data, "--model", model_file, *options, fails=True).stderr


def test_someone_elses_scores_are_not_replaced(data, model_file, tmp_path):
    (tmp_path / "scores.json").write_text("{}")
    run("evaluate", data, "--model", model_file, "--out", tmp_path, fails=True)
    assert (tmp_path / "scores.json").read_text() == "{}"


@pytest.mark.parametrize(
    ("place", "rows", "columns"),
    [("bottom", [6, 7], range(8)), ("right", range(8), [6, 7]), ("centre", [3, 4], [3, 4])],
)
def test_masks_cover_their_place(place, rows, columns):
    black = apply_mask(torch.ones(1, 1, 8, 8), Mask(place=place, share=0.25))[0, 0] == -1
    assert black.nonzero().tolist() == [[row, column] for row in rows for column in columns]
