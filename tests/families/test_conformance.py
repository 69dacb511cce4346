"""Published layouts, against the outputs that the original programs gave."""

import json
import shutil

import pytest
import torch
import torch.nn.functional as F
from published import Case, save_as_from_cuda, save_nvidia_pickle
from support import fill, run

import latentia
from latentia import Code, LatentiaError
from latentia.families.encoders.adversarial import LatentCritic
from latentia.families.stylegan2.importer import import_discriminator
from latentia.io.store.container import section
from latentia.networks.arcface import ArcFace


@pytest.fixture
def folder(tmp_path):
    """These files weigh a gigabyte each."""
    yield tmp_path
    shutil.rmtree(tmp_path)


def opened(case, folder):
    return latentia.load(save_as_from_cuda(case.content(), folder / "model.pt"))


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
def test_rosinality_generator(shared, folder, size):
    case = Case(shared, f"stylegan2-rosinality-{size}")
    check_generator(case, opened(case, folder))


def test_nvidia_generator_as_a_state_dict(shared, folder):
    case = Case(shared, "stylegan2-nvidia-256")
    check_generator(case, opened(case, folder))


def test_conditional_nvidia_generator_and_discriminator(shared, folder):
    case, labels = Case(shared, "stylegan2-nvidia-32"), torch.tensor([3, 7, 0, 9])
    file = save_nvidia_pickle(folder / "g.pkl", case.content(), conv_clamp=256, group_size=32)
    check_generator(case, latentia.load(file), labels[:2])
    case.check("logits", import_discriminator(file)(case.image(4, 32), labels))


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("nvidia-pickle-16", "network.pkl"),
        ("nvidia-pickle-16", "network-protocol4.pkl"),
        ("tensorflow-pickle-16", "network.pkl"),
        ("tensorflow-pickle-16", "converted.pkl"),
    ],
)
def test_pickles_of_both_eras(shared, name, file):
    case = Case(shared, name)
    check_generator(case, latentia.load(case.folder / file))
    case.check("logits", import_discriminator(case.folder / file)(case.image(4, 16)))


@pytest.mark.parametrize("name", ["psp-ffhq-1024", "e4e-ffhq-1024", "e4e-cars-512"])
def test_psp_and_e4e(shared, folder, name):
    case, height = Case(shared, name), 192 if "cars" in name else 256
    model, images = opened(case, folder), case.image(2, 256, height)
    assert (model.input_size, model.aspect) == (256, height / 256)
    assert model.config.card.faces == ("ffhq" in name)
    for unit, x in zip((6, 20, 23), model.encoder.backbone(images)[1:], strict=True):
        case.check(f"body{unit}", x[:, ::32, ::4, ::4])
    code = model.encode(images)
    case.check("codes", code.latent)
    case.check("image", decoded := model.decode(code))
    case.check("pooled", F.adaptive_avg_pool2d(decoded, (height, 256)))


@pytest.mark.parametrize(("name", "unit"), [("restyle-psp-ffhq", 23), ("restyle-e4e-church", 15)])
def test_restyle(shared, folder, name, unit):
    case = Case(shared, name)
    case.manifest["extras"]["opts"]["n_iters_per_batch"] = 3
    model, image = opened(case, folder), case.image(1, 256)
    codes, maps = [], []
    model.generator.synthesis.register_forward_hook(lambda _, x, y: codes.append((x[0], y)))
    model.encoder.backbone.register_forward_hook(lambda _, x, y: maps.append(y[-1]))
    model.decode(model.encode(image))
    (_, average), *passes = codes
    case.check("average", F.adaptive_avg_pool2d(average, 256))
    case.check(f"body{unit}", maps[0][:, ::32, ::4, ::4])
    for label, each in zip(("codes", "image"), zip(*passes, strict=True), strict=True):
        case.check(label, torch.stack(each))


def check_codec(case, model, image, edit):
    code = model.encode(image)
    case.check("w", code.latent)
    case.check("edited", model.decode(code.moved(edit)))
    if "image_w_only" in case.expected:
        case.check("image_w_only", model.decode(Code(code.latent)))
    case.check("image", made := model.decode(code))
    return code, made


def outputs(module):
    """What `module` returns from now on, call by call."""
    found = []
    module.register_forward_hook(lambda _, inputs, output: found.append(output))
    return found


def test_fse(shared, folder):
    case = Case(shared, "fse-ffhq-1024")
    own, psp = (save_as_from_cuda(x, folder / name) for name, x in sorted(case.content().items()))
    with pytest.raises(LatentiaError, match="needs its generator's file too, psp_ffhq_encode.pt"):
        latentia.load(own)
    model, (image, edit) = latentia.load([psp, own]), case.photo_and_edit(1024)
    code, _ = check_codec(case, model, image, edit)
    plain, moved = (model.features(latent).features for latent in (code.latent, code.latent + edit))
    case.check("generator_feature", plain)
    case.check("feature", plain + code.detail["feature"])
    case.check("edited_feature", moved + code.detail["feature"])


def test_hfgi(shared, folder):
    case = Case(shared, "hfgi-ffhq-1024")
    model = opened(case, folder)
    aligned, conditions = outputs(model.aligner), outputs(model.consultation)
    code, _ = check_codec(case, model, *case.photo_and_edit(256))
    case.check("residual", code.detail["residual"])
    case.check("edited_aligned", aligned[0])
    case.check("aligned", aligned[1])
    case.check("scale", conditions[1][0])
    case.check("shift", conditions[1][1])


def test_e2style(shared, folder):
    case = Case(shared, "e2style-ffhq-1024")
    model, (image, edit) = opened(case, folder), case.photo_and_edit(256)
    edit[:, 8:] = 0
    offsets, pictures = [outputs(x) for x in model.encoder], outputs(model.generator.synthesis)
    _, made = check_codec(case, model, image, edit)
    case.check("w_stage1", model.start + offsets[0][0])
    case.check("w_stage2", model.start + offsets[0][0] + offsets[1][0])
    case.check("image_stage1", pictures[0])
    case.check("image_256", F.adaptive_avg_pool2d(made, 256))


def test_hyperinverter(shared, folder):
    case = Case(shared, "hyperinverter-church-256")
    content = case.content()
    generator = save_nvidia_pickle(folder / "g.pkl", content.pop("stylegan2-church-config-f.pkl"))
    own, first = (save_as_from_cuda(x, folder / name) for name, x in sorted(content.items()))
    del content
    with pytest.raises(LatentiaError, match="needs its hypernetwork and its generator"):
        latentia.load(first)
    model = latentia.load([first, generator, own])
    maps = outputs(model.appearance)
    code, _ = check_codec(case, model, *case.photo_and_edit(256, rows=14))
    case.check("appearance", torch.stack(maps[0], 1)[1:])
    offsets, synthesis = model.offsets(code.detail["kernels"]), model.generator.synthesis
    case.check("offset.b4.conv1", offsets[synthesis.layers[0]])
    case.check("offset.b128.conv0", offsets[synthesis.layers[9]])
    case.check("offset.b256.torgb", offsets[synthesis.rgbs[6]])


def test_styleres(shared, folder):
    case = Case(shared, "styleres-ffhq-1024")
    model = opened(case, folder)
    maps, aligned, gates = map(outputs, (model.encoder.backbone, model.reader.leave, model.gates))
    code, _ = check_codec(case, model, *case.photo_and_edit(256))
    case.check("encoder_feature", maps[0][1])
    case.check("aligned", aligned[0])
    case.check("detail", code.detail["map"])
    case.check("delta", gates[1][0])
    case.check("gate", gates[1][1])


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
    (tmp_path / "run.toml").write_text(
        f"arcface_file = '{file}'\nlosses.identity = 0.1\ncard.faces = true"
    )
    options = ["--steps", 1, "--batch-size", 2, "--config", tmp_path / "run.toml"]
    run("train", "encoder", data, "--model", model_file, "--out", tmp_path / "run", *options)
    assert "encoder/identity" in (tmp_path / "run" / "curves.csv").read_text()
    options = ["--metrics", "identity", "--arcface-file", file, "--parts", "reconstruction"]
    scores = json.loads(run("evaluate", data, "--model", model_file, *options, "--json").stdout)
    assert -1 < scores["reconstruction"]["identity"]["mean"] < 1
