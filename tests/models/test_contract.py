"""What holds for every codec."""

import subprocess
import sys

import pytest
import torch
from support import tiny_model

from latentia import Code

SMALL_FSE = {"detail_channels": 3, "detail_halved": True, "detail_follows": True}


@pytest.fixture(params=[{"kind": "e4e"}, {}, SMALL_FSE], ids=["e4e", "fse", "small fse"])
def model(request):
    return tiny_model(**request.param)


def test_shapes_are_as_declared(model):
    code = model.encode(torch.rand(3, 3, 16, 16))
    assert code.latent.shape == (3, *model.latent_shape) == (3, 6, 12)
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
