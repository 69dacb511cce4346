"""What holds for every codec."""

import subprocess
import sys
from functools import partial
from itertools import pairwise

import pytest
import torch
from support import ENCODERS, TINY_ENCODER, tiny_autoencoder, tiny_first_stage, tiny_model

from latentia import Code, load, save_model
from latentia.families.encoders.planning import encoder_run
from latentia.families.registry import new_recipe
from latentia.io.images.dataset import ImageSet
from latentia.io.images.sources import find_images
from latentia.io.images.tensors import to_image
from latentia.training.loop import Trainer

SMALL_FSE = {"detail_channels": 3, "detail_halved": True, "detail_follows": True}


SIZES = {"passes": 2, "pooled_size": 2, "detail_width": 4, "detail_depth": 1}
MODELS = {
    **{kind: partial(tiny_model, kind=kind, **SIZES) for kind in ENCODERS},
    "resnet": partial(tiny_model, kind="restyle-e4e", resnet=True),
    "small fse": lambda: tiny_model(**SMALL_FSE),
    "ae": lambda: tiny_autoencoder("ae"),
    "grey vae": lambda: tiny_autoencoder("vae", grey=True),
    "vqvae2": lambda: tiny_autoencoder("vqvae2"),
    "kl": tiny_first_stage,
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


def test_a_zero_edit_is_the_reconstruction(model):
    code = model.encode(torch.rand(2, 3, 16, 16))
    unmoved = model.decode(code.moved(0 * model.directions["wobble"]))
    assert torch.allclose(unmoved, model.decode(code), atol=1e-6)


@pytest.mark.parametrize("kind", ENCODERS)
def test_every_family_overfits_a_few_images_and_each_stage_helps(kind, tmp_path):
    generator = tiny_model().generator
    for rgb in generator.synthesis.rgbs:
        rgb.weight /= 3
    for index, latent in enumerate(torch.randn(4, 1, 6, 12)):
        to_image(generator.decode(Code(0.5 * latent))[0]).save(tmp_path / f"{index}.png")
    data = ImageSet(find_images([tmp_path]), 16, pytest.fail)
    encoder = TINY_ENCODER | SIZES | {"widths": (8, 8, 8, 8), "vector_side": 2, "detail_width": 8}
    settings = {"preset": f"quick-{kind}", "encoder": encoder, "stage_steps": 80, "rows_start": 0}
    settings |= {"batch_size": 4, "flip": False, "generated": 0, "cycle": 0, "precision": "float32"}
    settings |= {"losses": {"perceptual": 0, "latent_perceptual": 0, "feature": 0, "alignment": 0}}
    run = encoder_run(settings | {"learning_rate": 0.02, "rows_every": 0}, generator.config)
    trainer, images = Trainer(new_recipe(run, generator), data, run), data.batch(range(4))
    errors = []
    for step in range(run.steps + 1):
        if step % run.stage_steps == 0:
            errors.append((trainer.preview()[1] - images).square().mean())
        trainer.advance()
    assert errors[-1] < 0.4 * errors[0]
    assert all(later < 0.95 * earlier for earlier, later in pairwise(errors))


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
