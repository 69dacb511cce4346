import copy

import pytest
import torch
from support import fill, pixels, run, tiny_autoencoder, tiny_model

from latentia import Code, LatentiaError, Pipeline


@pytest.mark.parametrize("kind", ["e4e", "fse", None])
def test_tuning_lowers_the_error_and_leaves_the_model_and_latent(kind):
    model = tiny_model(kind=kind) if kind else tiny_model().generator
    images, before = tiny_model(1).decode(model.sample(2)).clamp(-1, 1), model.fingerprint()
    refine = None if kind else 1
    plain, tuned = (Pipeline(model, refine=refine, tune=n).codec.encode(images) for n in (0, 30))

    def error(code):
        return torch.nn.functional.interpolate(model.decode(code), 16).sub(images).square().mean()

    assert error(tuned) < error(plain) / 2
    assert tuned.latent.equal(plain.latent) and model.fingerprint() == before


def test_a_tuned_code_decodes_as_a_generator_with_those_kernels():
    model = tiny_model().generator
    detail = {name: torch.randn_like(x) for name, x in model.untuned_detail().items()}
    changed, latent = copy.deepcopy(model), model.sample(1)
    for n, layer in enumerate(changed.synthesis.layers):
        offset = detail[f"tuned.{n}.left"][0] @ detail[f"tuned.{n}.right"][0]
        layer.weight += offset.view_as(layer.weight)
    assert torch.allclose(model.decode(Code(latent, detail)), changed.decode(latent), atol=1e-5)


def test_stored_codes_keep_their_tuning(model_file, tmp_path):
    photos, model, codes = fill(tmp_path / "in", 2), ("--model", model_file), tmp_path / "c.npz"
    run("encode", photos, "--tune", 3, "--out", codes, *model)
    run("decode", codes, "--by", "wobble=1", "--out", tmp_path / "decoded", *model)
    edit = "edit", photos, "--aligned", "--by", "wobble=1", *model, "--out"
    run(*edit, tmp_path / "tuned", "--tune", 3)
    run(*edit, tmp_path / "plain")
    decoded, tuned, plain = (
        pixels(tmp_path / x / "001.png") for x in ("decoded", "tuned", "plain")
    )
    assert abs(decoded - tuned).mean() < 0.1 * abs(decoded - plain).mean()


def test_other_families_refuse():
    with pytest.raises(LatentiaError, match="Only a StyleGAN2"):
        _ = Pipeline(tiny_autoencoder("ae"), tune=1).codec
