"""Published layouts, against the outputs that the original programs gave."""

import json
import runpy

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from support import fill, run

import latentia
from latentia import Code, LatentiaError
from latentia.networks.arcface import ArcFace
from latentia.networks.critics import LatentCritic
from latentia.store.container import section
from latentia.store.importers import import_contents, nvidia
from latentia.store.importers.rename import LayoutError
from latentia.store.importers.unpickle import read_foreign


class Case:
    def __init__(self, shared, name):
        self.name, self.folder = name, shared / "conformance" / name
        self.tools = runpy.run_path(str(shared / "conformance" / "weights.py"))
        self.expected = np.load(self.folder / "expected.npz")

    def content(self):
        """The checkpoint, with the manifest's slashes as levels of dictionaries."""
        root = {}
        for name, tensor in self.tools["tensors"](self.folder / "manifest.json").items():
            *levels, last = name.split("/")
            place = root
            for level in levels:
                place = place.setdefault(level, {})
            place[last] = tensor
        return root

    def draw(self, suffix, *shape):
        return self.tools["draw"](self.name + suffix, list(shape))

    def image(self, count, side):
        return self.tools["picture"](f"{self.name}.image", count, side, side)

    def check(self, name, actual):
        if name not in self.expected:
            step = actual.shape[-1] // 64 + 1
            self.check(f"{name}_sub", actual[..., ::step, ::step])
            self.check(f"{name}_corner", actual[..., -32:, -32:])
            return
        wanted = self.expected[name]
        assert actual.shape == wanted.shape
        assert np.abs(actual.detach().numpy() - wanted).max() <= 1e-4 * np.abs(wanted).max(), name


def check_generator(case, model, labels=None):
    rows, size = model.latent_shape
    z, latent = case.draw(".z", 2, size), case.draw(".wplus", 2, rows, size)
    case.check("w", model.map(z, labels)[:, 0])
    case.check("image", model.decode(Code(latent)))
    if any(name.startswith("truncated") for name in case.expected):
        case.check("truncated", model.decode(Code(model.map(z, labels, 0.7))))
    if any(name.startswith("clamped") for name in case.expected):
        case.check("clamped", model.decode(Code(4000 * latent)))


@pytest.mark.parametrize("size", [256, 1024])
def test_rosinality_generator(shared, tmp_path, size):
    case = Case(shared, f"stylegan2-rosinality-{size}")
    torch.save(case.content(), tmp_path / "g.pt")
    check_generator(case, latentia.load(tmp_path / "g.pt"))


def test_nvidia_generator(shared):
    case = Case(shared, "stylegan2-nvidia-256")
    check_generator(case, nvidia.generator(case.content()["G_ema"], clamp=256))


def test_conditional_nvidia_generator_and_discriminator(shared):
    case = Case(shared, "stylegan2-nvidia-32")
    content, labels = case.content(), torch.tensor([3, 7, 0, 9])
    check_generator(case, nvidia.generator(content["G_ema"], clamp=256), labels[:2])
    discriminator = nvidia.discriminator(content["D"], clamp=256, group_size=32)
    case.check("logits", discriminator(case.image(4, 32), labels))


@pytest.mark.parametrize("file", ["network.pkl", "network-protocol4.pkl"])
def test_nvidia_pickle_and_residual_discriminator(shared, file):
    case = Case(shared, "nvidia-pickle-16")
    check_generator(case, latentia.load(case.folder / file))
    state = nvidia.state_of(read_foreign(case.folder / file)["D"])
    case.check("logits", nvidia.discriminator(state, clamp=2.5, group_size=2)(case.image(4, 16)))


def test_e4e(shared):
    case = Case(shared, "e4e-ffhq-1024")
    content = case.content() | {"opts": {"encoder_type": "Encoder4Editing", "dataset_type": "ffhq"}}
    model, images = import_contents([content]), case.image(2, 256)
    assert model.input_size == 256 and model.config.card.faces
    for unit, x in zip((6, 20, 23), model.encoder.backbone(images)[1:], strict=True):
        case.check(f"body{unit}", x[:, ::32, ::4, ::4])
    code = model.encode(images)
    case.check("codes", code.latent)
    decoded = model.decode(code)
    case.check("image", decoded)
    case.check("pooled", F.adaptive_avg_pool2d(decoded, 256))

    # pSp has the same tensors but another meaning, so it must not pass for e4e.
    with pytest.raises(LayoutError, match="only e4e"):
        import_contents([content | {"opts": {"encoder_type": "GradualStyleEncoder"}}])
    state = {k: v for k, v in content["state_dict"].items() if "styles.17" not in k}
    state = {k: v for k, v in state.items() if "styles.16" not in k}
    with pytest.raises(LayoutError, match="for 512 px.*makes 1024 px"):
        import_contents([content | {"state_dict": state}])


def test_fse(shared, tmp_path):
    case = Case(shared, "fse-ffhq-1024")
    for name, content in case.content().items():
        torch.save(content, tmp_path / name)
    with pytest.raises(LatentiaError, match="psp_ffhq_encode.pt"):
        latentia.load(tmp_path / "143_enc.pth")
    model = latentia.load([tmp_path / "psp_ffhq_encode.pt", tmp_path / "143_enc.pth"])
    code = model.encode(case.tools["picture"]("fse.image", 1, 1024, 1024))
    moved = code.moved(case.tools["draw"]("fse.direction", [1, 18, 512], std=0.3))
    own, own_moved = (model.draft(c.latent).features for c in (code, moved))
    case.check("w", code.latent)
    case.check("generator_feature", own[:, ::4, ::3, ::3])
    case.check("feature", (own + code.detail["feature"])[:, ::4, ::3, ::3])
    case.check("edited_feature", (own_moved + moved.detail["feature"])[:, ::4, ::3, ::3])
    case.check("image_w_only", model.decode(Code(code.latent))[..., ::31, ::31])
    case.check("image", model.decode(code)[..., ::11, ::11])
    case.check("edited", model.decode(moved)[..., ::11, ::11])


def test_latent_critic(shared):
    case = Case(shared, "e4e-latent-discriminator")
    critic, w = LatentCritic(512), case.draw(".w", 8, 512).requires_grad_()
    critic.load_state_dict(section(case.content()["discriminator_state_dict"], "mlp."))
    case.check("logits", critic(w))
    case.check("gradient", torch.autograd.grad(critic(w).sum(), w)[0])


def test_arcface_as_a_network_a_score_and_a_loss(shared, tmp_path, model_file):
    case, file = Case(shared, "arcface-irse50"), tmp_path / "model_ir_se50.pth"
    torch.save({k: v for k, v in case.content().items() if "num_batches" not in k}, file)
    network, images = ArcFace.read(str(file)).train(), case.image(2, 256)
    target = case.tools["picture"]("arcface-irse50.target", 2, 256, 256)
    case.check("embedding", network(images))
    case.check("loss", (1 - network.similarity(images, target)).mean()[None])

    data = fill(tmp_path / "data", 2)
    (tmp_path / "run.toml").write_text(f"arcface_file = '{file}'\nlosses.identity = 0.1")
    options = ["--steps", 1, "--batch-size", 2, "--config", tmp_path / "run.toml"]
    run("train", "encoder", data, "--model", model_file, "--out", tmp_path / "run", *options)
    assert "encoder/identity" in (tmp_path / "run" / "curves.csv").read_text()
    options = ["--metrics", "identity", "--arcface-file", file, "--parts", "reconstruction"]
    scores = json.loads(run("evaluate", data, "--model", model_file, *options, "--json").stdout)
    assert -1 < scores["reconstruction"]["identity"]["mean"] < 1
