"""Every command, on the stand-in device."""

import shlex
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tiny_runs
import torch
from support import ENCODERS, fill, pixels, run, tiny_autoencoder, tiny_first_stage, tiny_model

import latentia
from latentia import save_model
from latentia.families.stylegan2.augment import AdaptiveAugment
from latentia.networks.arcface import ArcFace

SIZES = {"passes": 2, "pooled_size": 3, "detail_width": 4, "detail_depth": 1}
MODELS = {
    **{kind: lambda kind=kind: tiny_model(kind=kind, **SIZES) for kind in ENCODERS},
    "hyperinverter": lambda: tiny_model(kind="hyperinverter", **SIZES | {"pooled_size": 2}),
    **{kind: lambda kind=kind: tiny_autoencoder(kind) for kind in ("ae", "vae", "vqvae2")},
    "kl": tiny_first_stage,
}
# These runs have parts that join after a few steps.
LATE = "guided", "e4e", "ae with edits", "vqvae2", "kl"
WRAPPED = """
import latentia, torch
def build():
    torch.manual_seed(0)
    encoder, decoder = torch.nn.Conv2d(3, 2, 8, 8), torch.nn.ConvTranspose2d(2, 3, 8, 8)
    return latentia.wrap(encoder, decoder, size=16)
"""
STUDY = """
train = "ae"
data = "data"
held_out = 4
seeds = [0]
run = { steps = 1, size = 16, batch_size = 4 }
evaluate.metrics = ["mse"]
variants.plain = {}
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    tiny_runs.lay_out(folder := tmp_path_factory.mktemp("files"))
    fill(folder / "many", 24)
    save_model(tiny_model().generator, folder / "generator.safetensors")
    save_model(tiny_autoencoder("ae"), folder / "ae.safetensors")
    rows = (f"{n:03}.jpg,{n % 2},{n // 12}" for n in range(24))
    (folder / "labels.csv").write_text("\n".join(["file,beard,male", *rows]))
    (folder / "mine.py").write_text(WRAPPED)
    (folder / "study.toml").write_text(STUDY)
    torch.save(torch.ones(1, 12), folder / "smile.pt")
    return folder


@pytest.fixture(autouse=True)
def workplace(files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))


@pytest.fixture
def on_gpu(gpu):
    """Runs a command line, and requires that it computed on the device."""

    def run_there(line):
        before = gpu.calls
        with gpu:
            result = run(*(shlex.split(line) if isinstance(line, str) else line))
        assert gpu.calls > before + 5, line
        return result

    return run_there


@pytest.fixture
def as_on_cpu(on_gpu):
    """The same, and its pictures must be the CPU's."""

    def compare(line):
        for folder in ("cpu", "gpu"):
            shutil.rmtree(folder, ignore_errors=True)
        on_gpu(f"{line} --out gpu")
        run(*shlex.split(f"{line} --out cpu --device cpu"))
        gaps = [pixels(x) - pixels(Path("gpu", x.name)) for x in Path("cpu").iterdir()]
        assert max(np.abs(gap).max() for gap in gaps) <= 2

    return compare


@pytest.mark.parametrize(
    "kind", sorted(tiny_runs.KINDS.keys() - {"two stages", "two encoders", "ae"})
)
def test_training(on_gpu, kind):
    on_gpu(tiny_runs.arguments(kind, Path(), "run", 4 if kind in LATE else 1))


def test_a_run_resumes_on_either_device(on_gpu):
    run(*tiny_runs.arguments("ae", Path(), "run", 1), "--device", "cpu")
    assert "resuming from step 1" in on_gpu(tiny_runs.arguments("ae", Path(), "run", 2)).stderr
    run(*tiny_runs.arguments("ae", Path(), "run", 3), "--device", "cpu")


def test_training_a_painter(on_gpu, shared, detector_weights):
    with zipfile.ZipFile(shared / "data/omi512_train.zip") as archive:
        archive.extractall("sharp", archive.namelist()[:17])
    on_gpu("train painter sharp --aligned --model faces64 --out run")


def test_augmentation_and_identity_give_the_cpus_values_and_gradients(gpu):
    def measure(device):
        torch.manual_seed(0)
        images, augment = torch.rand(2, 3, 24, 24).to(device), AdaptiveAugment(0.6, 10).to(device)
        augment.probability.fill_(0.8)
        made = identity.to(device)(augment(images.requires_grad_())[:1])
        return made.cpu(), torch.autograd.grad(made.sum(), images)[0].cpu()

    identity = ArcFace()
    wanted = measure("cpu")
    with gpu:
        made = measure("mps")
    assert all((x - y).norm() < 0.01 * y.norm() for x, y in zip(made, wanted, strict=True))


@pytest.mark.parametrize("kind", ENCODERS)
def test_training_each_encoder(on_gpu, kind):
    save_model(MODELS[kind](), Path("own.safetensors"))
    Path("run.toml").write_text("stage_steps = 1\nlosses = {perceptual = 0, latent_perceptual = 0}")
    on_gpu(
        f"train encoder data --model own.safetensors --preset quick-{kind} --fine-tune --steps 2 "
        "--batch-size 2 --config run.toml --out run"
    )


@pytest.mark.parametrize("kind", MODELS)
def test_each_family_gives_the_cpus_pictures(on_gpu, as_on_cpu, kind):
    save_model(MODELS[kind](), Path("own.safetensors"))
    model = "--model own.safetensors"
    on_gpu(f"encode many/000.jpg many/001.jpg {model} --out codes.safetensors")
    as_on_cpu(f"decode codes.safetensors {model} --by wobble=1")
    as_on_cpu(f"sample {model} --count 2 --truncation 0.7" + " --steps 2" * (kind == "kl"))


@pytest.mark.parametrize(
    "line",
    [
        "edit data/000.jpg --model tiny.safetensors --by wobble=1",
        "edit data/000.jpg --model tiny.safetensors --by wobble=1 --aligned --refine 1",
        "edit data/000.jpg --model generator.safetensors --by pc0=1 --refine 1",
        "edit data/000.jpg --model ae.safetensors --by wobble=1 --refine 1",
        "edit data/000.jpg --model tiny.safetensors --by wobble=1 --tune 1",
        "edit data/000.jpg --model first.safetensors",
        "interpolate data/000.jpg data/001.jpg --model tiny.safetensors --steps 2",
    ],
)
def test_pictures_are_the_cpus(as_on_cpu, line):
    as_on_cpu(line)


@pytest.mark.parametrize(
    "line",
    [
        "encode data --out codes.npz",
        "encode data --fast --out codes.pt",
        "sweep --by wobble=1 --frames 2 --out sweep.png",
        "sweep data/000.jpg --by wobble=1 --frames 2 --out sweep.gif",
        "sweep data/000.jpg data/001.jpg --frames 2 --out sweep.png",
        "directions labels many --labels labels.csv --fit beard --hold male --out a.directions",
        "directions folders data/000.jpg data/001.jpg --name a --out a.safetensors",
        "directions folders data many --name a --out a.directions",
        "directions rescale data --out a.safetensors",
        "diagnose many --versus ae.safetensors --json",
        "evaluate data --train many --dino-size 28 --strengths 0,1 --mask top=0.3 --out scores",
        "evaluate data --metrics mse --parts reconstruction --refine 1",
        "findings --count 2 --refine 1 --json",
    ],
)
def test_a_command_of_a_model(on_gpu, line):
    on_gpu(f"{line} --model tiny.safetensors")


@pytest.mark.parametrize(
    "line",
    [
        "evaluate data --against many --metrics frechet --dino-size 28",
        "evaluate data --model ae.safetensors --train many --prior gaussian --parts generation "
        "--metrics frechet --dino-size 28",
        "study study.toml --out results",
    ],
)
def test_another_command(on_gpu, line):
    on_gpu(line)


@pytest.mark.parametrize("model", ["ae.safetensors", "mine.py:build"])
def test_a_fitted_prior(on_gpu, as_on_cpu, model):
    on_gpu(f"fit-prior many --model {model} --kind kmeans --out own.prior")
    as_on_cpu(f"sample --model {model} --model own.prior --count 2")


def test_what_commands_do_on_the_cpu_python_can_do_on_the_device(gpu):
    with gpu:
        run("convert", "first.safetensors", "--out", "pipeline")
        run(
            "directions",
            "pca",
            "--model",
            "tiny.safetensors",
            "--count",
            1,
            "--out",
            "a.directions",
        )
        pipe = latentia.Pipeline.load("tiny.safetensors", directions="a.directions")
        pipe.preview_directions(pipe.fit_components(1) + pipe.import_directions("smile.pt"))
        pipe.save("copy.safetensors")
        assert pipe.model.device.type == "mps" and pipe.info().as_dict()
    assert latentia.load("copy.safetensors").fingerprint() == tiny_model().fingerprint()


@pytest.fixture
def photo(portraits, detector_weights):
    portraits[0].crop((100, 0, 356, 256)).save("photo.png")
    return "photo.png"


def test_a_real_photo_is_edited_as_on_the_cpu(as_on_cpu, photo):
    as_on_cpu(f"edit {photo} --by smile=2 --by glasses=2 --by age=1 --by pose=1")


@pytest.mark.parametrize("painted", [True, False])
def test_the_editors_calls(gpu, photo, painted):
    with gpu:
        pipe = latentia.Pipeline.load()
        pipe.model.painter = pipe.model.painter if painted else {}
        edit = pipe.open(photo)
        edit.encode(0, pipe.codec)
        edit.move(0, pipe.offset({"smile": 2}))
        assert edit.code(0).latent.device.type == "mps"
        assert (pixels(edit.preview(0)) != pixels(edit.before(0))).any()
        edit.save(Path("edited.png"))
