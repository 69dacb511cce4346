"""What holds for every codec."""

import subprocess
import sys

import pytest
import torch
from support import tiny_autoencoder, tiny_model

from latentia import Code, load, save_model

SMALL_FSE = {"detail_channels": 3, "detail_halved": True, "detail_follows": True}


MODELS = {
    "e4e": lambda: tiny_model(kind="e4e"),
    "fse": tiny_model,
    "small fse": lambda: tiny_model(**SMALL_FSE),
    "ae": lambda: tiny_autoencoder("ae"),
    "grey vae": lambda: tiny_autoencoder("vae", grey=True),
    "vqvae2": lambda: tiny_autoencoder("vqvae2"),
}


@pytest.fixture(params=MODELS)
def model(request):
    return MODELS[request.param]()


def test_shapes_are_as_declared(model):
    code = model.encode(torch.rand(3, 3, 16, 16))
    assert code.latent.shape == (3, *model.latent_shape)
    assert {name: x.shape[1:] for name, x in code.detail.items()} == model.detail_shapes
    assert model.decode(code).shape == model.decode(Code(code.latent)).shape == (3, 3, 16, 16)


def test_an_image_does_not_depend_on_its_batch(model):
    images = torch.rand(3, 3, 16, 16)
    offset = 0.1 * model.directions["wobble"]
    alone, together = (model.decode(model.encode(x).moved(offset)) for x in (images[:1], images))
    assert torch.allclose(alone, together[:1], atol=1e-3)


def test_a_move_shows_and_can_be_taken_back(model):
    code, offset = model.encode(torch.rand(1, 3, 16, 16)), model.directions["wobble"]
    assert code.moved(offset).detail is code.detail
    assert (model.decode(code.moved(offset)) - model.decode(code)).abs().mean() > 0.01
    back = model.decode(code.moved(offset).moved(-offset))
    assert torch.allclose(back, model.decode(code), atol=1e-4)


def test_a_saved_model_decodes_and_samples_as_before(model, tmp_path):
    save_model(model, tmp_path / "model.safetensors")
    again, images = load(tmp_path / "model.safetensors"), torch.rand(2, 3, 16, 16)
    assert again.decode(again.encode(images)).equal(model.decode(model.encode(images)))
    first, second = (m.sample(3, torch.Generator().manual_seed(1)) for m in (model, again))
    assert first.equal(second) and first.shape == (3, *model.latent_shape)
    assert not first[0].equal(first[1]) and again.fingerprint() == model.fingerprint()


def test_a_line_between_codes_ends_at_them(model):
    code = model.encode(torch.rand(2, 3, 16, 16) * 2 - 1)
    for share in (0, 1):
        between = model.decode(code[:1].towards(code[1:], share))
        assert torch.allclose(between, model.decode(code[share : share + 1]), atol=1e-5)


def test_bytes_are_not_taken_for_pixels(model):
    with pytest.raises(ValueError, match="floats in"):
        model.encode(torch.zeros(1, 3, 16, 16, dtype=torch.uint8))


def test_losses_import_torch_and_nothing_else():
    script = (
        "import sys, torch; before = set(sys.modules); import latentia.losses;"
        "print(*{name.split('.')[0] for name in set(sys.modules) - before})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == [
        "latentia"
    ]
