"""Codes as other tools save them."""

import os

import numpy as np
import pytest
import torch
from published import save_as_from_cuda
from support import tiny_model

from latentia import LatentiaError
from latentia.store.importers.codes import read_any_codes, read_decodable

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
    "projector-w.pt": (projected(W), REPEATED, NAMES),
    "projector-w-plus.pt": (projected(W_PLUS), W_PLUS, NAMES),
    "latents.npy": (restyle, W_PLUS, NAMES),
    "w.npy": (lambda path: np.save(path, W), REPEATED, None),
    "w.npz": (lambda path: np.savez(path, w=W[:, None]), REPEATED, None),
    "one.pt": (lambda path: torch.save(W[0], path), REPEATED[:1], None),
}


@pytest.mark.parametrize("name", FILES)
def test_other_tools_codes_decode(tmp_path, name):
    write, latent, names = FILES[name]
    write(tmp_path / name)
    found = read_decodable(tmp_path / name, tiny_model())
    assert found["latent"].equal(latent) and found.get("names") == names


@pytest.mark.parametrize("write", [projected(W_PLUS), restyle])
def test_they_can_be_diagnosed(tmp_path, write):
    write(path := tmp_path / ("a.npy" if write is restyle else "a.pt"))
    assert read_any_codes(path, None, print).equal(W_PLUS)


def test_as_many_w_codes_as_layers_could_be_one_code(tmp_path):
    np.save(tmp_path / "a.npy", W_PLUS[0])
    with pytest.raises(LatentiaError, match="one W\\+ code or 6 W codes"):
        read_decodable(tmp_path / "a.npy", tiny_model())


def test_a_saved_dictionary_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    np.save(tmp_path / "a.npy", {"a.jpg": [Trap()]})
    with pytest.raises(LatentiaError, match="objects other than numbers"):
        read_decodable(tmp_path / "a.npy", tiny_model())
    assert not (tmp_path / "sprung").exists()


def test_one_array_cannot_stand_for_very_many(tmp_path):
    code = np.zeros((18, 512), "f")
    np.save(tmp_path / "a.npy", {f"{n}.jpg": [code] for n in range(8000)})
    with pytest.raises(LatentiaError, match="would unpack"):
        read_decodable(tmp_path / "a.npy", tiny_model())
