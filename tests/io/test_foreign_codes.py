"""Codes as other tools save them."""

import os

import numpy as np
import pytest
import torch
from published import save_as_from_cuda
from support import pixels, run, tiny_model

from latentia import Code, LatentiaError
from latentia.io.foreign.codes import read_any_codes
from latentia.io.images.tensors import to_image
from latentia.io.store.codes_file import read_codes

W_PLUS = torch.randn(2, 6, 12, generator=torch.Generator().manual_seed(0))
W = W_PLUS[:, 0]
NAMES = ["photos/b.jpg", "a.png"]


def projected(latents):
    records = (
        {"img": torch.zeros(3, 16, 16), "latent": x, "noise": [torch.zeros(1, 1, 4, 4)]}
        for x in latents.clone().requires_grad_()
    )
    content = dict(zip(NAMES, records, strict=True))
    return lambda path: save_as_from_cuda(content, path)


def restyle(path):
    np.save(path, {n: [0 * x, x / 2, x] for n, x in zip(NAMES, W_PLUS.numpy(), strict=True)})


REPEATED = torch.stack([W] * 6, 1)
FILES = {
    "projector-w.pt": (projected(W), REPEATED, ["b", "a"]),
    "projector-w-plus.pt": (projected(W_PLUS), W_PLUS, ["b", "a"]),
    "latents.npy": (restyle, W_PLUS, ["b", "a"]),
    "w.npy": (lambda path: np.save(path, W), REPEATED, ["00000", "00001"]),
    "w.npz": (lambda path: np.savez(path, w=W[:, None]), REPEATED, ["00000", "00001"]),
    "one.pt": (lambda path: torch.save(W[0], path), REPEATED[:1], ["00000"]),
}


@pytest.mark.parametrize("name", FILES)
def test_other_tools_codes_decode(tmp_path, model_file, name):
    write, latent, stems = FILES[name]
    write(tmp_path / name)
    run("decode", tmp_path / name, "--model", model_file, "--out", tmp_path / "out")
    for stem, image in zip(stems, tiny_model().decode(Code(latent)), strict=True):
        assert np.abs(pixels(tmp_path / "out" / f"{stem}.png") - pixels(to_image(image))).max() <= 1


@pytest.mark.parametrize("write", [projected(W_PLUS), restyle])
def test_they_can_be_diagnosed(tmp_path, write):
    write(path := tmp_path / ("a.npy" if write is restyle else "a.pt"))
    assert read_any_codes(path, None, print).equal(W_PLUS)


def test_as_many_w_codes_as_layers_could_be_one_code(tmp_path):
    np.save(tmp_path / "a.npy", W_PLUS[0])
    with pytest.raises(LatentiaError, match="one W\\+ code or 6 W codes"):
        read_codes(tmp_path / "a.npy", tiny_model())


def test_a_saved_dictionary_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    np.save(tmp_path / "a.npy", {"a.jpg": [Trap()]})
    with pytest.raises(LatentiaError, match="objects other than numbers"):
        read_codes(tmp_path / "a.npy", tiny_model())
    assert not (tmp_path / "sprung").exists()


def test_one_array_cannot_stand_for_very_many(tmp_path):
    code = np.zeros((18, 512), "f")
    np.save(tmp_path / "a.npy", {f"{n}.jpg": [code] for n in range(8000)})
    with pytest.raises(LatentiaError, match="would unpack"):
        read_codes(tmp_path / "a.npy", tiny_model())
