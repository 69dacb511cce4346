import numpy as np
import pytest
import torch
import torch.nn.functional as F
from support import fill, pixels, run, tiny_autoencoder, tiny_model

import latentia
from latentia import Code
from latentia.analysis.refined import Refined
from latentia.io.images.tensors import to_image


def samples(model, count=3):
    return model.decode(Code(model.sample(count, torch.Generator().manual_seed(1))))


def errors(model, images):
    return (model.decode(model.encode(images)) - images).square().mean((1, 2, 3))


def test_a_linear_decoder_gets_the_closed_form_answer():
    model = tiny_autoencoder("ae")
    model.directions.clear()
    mixing = 0.01 * torch.randn(768, 6)
    model.decode = lambda code: (code.latent @ mixing.T).view(-1, 3, 16, 16)
    images = 0.2 * torch.randn(2, 3, 16, 16)
    refined, start = Refined(model, 12), model.encode(images).latent
    # Ridge regression from the encoder's answer, in the prior's metric.
    ridge = 1e-4 * 768 * torch.linalg.inv(refined.root @ refined.root)
    left = (images.flatten(1) - start @ mixing.T) @ mixing
    expected = start + left @ torch.linalg.inv(mixing.T @ mixing + ridge)
    assert torch.allclose(refined.encode(images).latent, expected, atol=2e-3)


@pytest.mark.parametrize(
    "build",
    [tiny_model, lambda: tiny_model(kind="e4e"), lambda: tiny_autoencoder("vae")],
    ids=["fse", "e4e", "vae"],
)
def test_more_steps_never_hurt_and_the_batch_does_not_matter(build):
    model = build()
    images = samples(model)
    plain, few, many = (errors(x, images) for x in (model, Refined(model, 2), Refined(model, 6)))
    assert (few <= plain).all() and many.mean() < min(0.8 * plain.mean(), 1.01 * few.mean())
    alone, together = (Refined(model, 1).encode(x).latent[0] for x in (images[:1], images))
    assert torch.allclose(alone, together, atol=1e-2)


def test_a_bare_generator_finds_its_own_samples():
    generator = tiny_model().generator
    images = samples(generator)
    assert errors(Refined(generator, 15), images).mean() < 0.05 * images.var(0).mean()


def test_a_correction_is_kept_only_where_it_helps():
    model = tiny_model(detail_channels=2)
    images = samples(model, 16).clamp(-1, 1)

    def clipped_errors(corrections):
        model.corrections = corrections
        return (model.decode(model.encode(images)).clamp(-1, 1) - images).square().mean((1, 2, 3))

    plain, corrected = clipped_errors(0), clipped_errors(3)
    assert (corrected <= plain).all() and (corrected < plain).any()


def test_a_bare_generator_edits_and_encodes_at_once(tmp_path):
    generator = tiny_model().generator
    latentia.save_model(generator, tmp_path / "g.safetensors")
    image = tmp_path / "a.png"
    to_image(samples(generator, 1)[0]).save(image)
    common = [image, "--model", tmp_path / "g.safetensors", "--aligned", "--out"]
    for name, edit in (("same", "pc0=0"), ("moved", "pc0=2")):
        run("edit", *common, tmp_path / name, "--by", edit)
    same, moved = (pixels(tmp_path / name / "a.png") for name in ("same", "moved"))
    assert np.abs(same - pixels(image)).mean() < 0.5 * np.abs(moved - same).mean()
    run("encode", *common, tmp_path / "c.npz")
    run("decode", tmp_path / "c.npz", *common[1:3], "--out", tmp_path / "decoded")
    assert (pixels(tmp_path / "decoded" / "a.png") == same).all()
    assert "--refine 1" in run("edit", *common, tmp_path, "--refine", 0, fails=True).stderr


def test_a_quantised_model_cannot_be_refined(tmp_path):
    latentia.save_model(tiny_autoencoder("vqvae2"), tmp_path / "q.safetensors")
    flags = ["--model", tmp_path / "q.safetensors", "--out", tmp_path / "c.npz", "--refine", 2]
    assert "codebook" in run("encode", fill(tmp_path / "in", 1), *flags, fails=True).stderr


def test_refining_a_face_leaves_its_edits_as_strong(faces):
    model, images = latentia.load("faces64"), faces[:3]
    plain, refined = model.encode(images), Refined(model, 3).encode(images)
    error, better = (F.mse_loss(model.decode(code), images) for code in (plain, refined))
    assert better < 0.9 * error
    for direction in model.directions.values():
        assert model.decode(refined.moved(0 * direction)).equal(model.decode(refined))
        before, after = (
            F.mse_loss(model.decode(code.moved(2 * direction)), model.decode(code))
            for code in (plain, refined)
        )
        assert after > 0.9 * before
