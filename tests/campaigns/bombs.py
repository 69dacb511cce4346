"""Give the command line small files that ask for very much, under a cap of 2 GiB.

Prints, for each, the cause that should be named, the message and the processor's seconds.
"""

import io
import json
import pickle
import resource
import struct
import tempfile
import time
import zipfile
import zlib
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from support import fill, run, tiny_model

from latentia import save_model


def zipped(path, entries):
    """An entry that is a number has so many MiB of zeros."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in entries.items():
            with archive.open(name, "w") as file:
                file.writelines(
                    [bytes(1 << 20)] * content if isinstance(content, int) else [content]
                )
    return path.read_bytes()


def png(side):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = chunk(b"IHDR", struct.pack(">2I5B", side, side, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(99)))


def saved(content):
    torch.save(content, file := io.BytesIO())
    return file.getvalue()


def claiming(model, old, new):
    with safe_open(model, "pt") as file:
        header = file.metadata()["latentia"]
    assert old in header
    save_file(
        load_file(model), other := model.with_name("other"), {"latentia": header.replace(old, new)}
    )
    return other.read_bytes()


def cases(folder):
    """Each file's name, content, command and cause."""
    save_model(tiny_model(), model := folder / "tiny.safetensors")
    out = "--out", folder / "out"
    edit, images = ("edit", "--aligned", "--model", model, *out), fill(folder / "images", 4)
    zeros = zipped(folder / "zeros", {"a/data.png": 600})
    crowd = struct.pack("<4sQ2H2I4Q", b"PK\6\6", 44, 45, 45, 0, 0, 10**7, 10**7, 0, 0)
    crowd += struct.pack("<4sIQI", b"PK\6\7", 0, 0, 1) + b"PK\5\6" + bytes(18)
    np.lib.format.write_array_header_1_0(
        array := io.BytesIO(), {"descr": "<f4", "fortran_order": False, "shape": (10**6, 10**6)}
    )
    tree = []
    for _ in range(60):
        tree = [tree, tree]
    labels = "directions", "labels", images, "--fit", "a", "--model", model
    labels += "--out", folder / "new.safetensors", "--labels"
    return [
        ("wide.png", png(60_000), edit, "megapixels"),
        ("zeros.zip", zeros, edit, "over 512 MiB"),
        ("crowd.zip", crowd, edit, "2,000,000 entries"),
        ("zeros.pt", zeros, ["info"], "would unpack"),
        ("zeros.npz", zeros, ["diagnose", "--json"], "would unpack"),
        ("zeros.xlsx", zeros, labels, "would unpack"),
        ("vast.npy", array.getvalue(), ["diagnose", "--json"], "damaged"),
        (
            "spread.pt",
            saved({"g_ema": torch.ones(1).expand(10**6, 10**5)}),
            ["info"],
            "would unpack",
        ),
        ("tree.pkl", pickle.dumps(tree), ["info"], "damaged"),
        ("memo.pkl", b"\x80\x04Nr\xff\xff\xff\x7f.", ["info"], "damaged"),
        ("long.pkl", b"\x80\x05\x96" + struct.pack("<Q", 1 << 36), ["info"], "damaged"),
        (
            "deep.safetensors",
            claiming(model, 'layers": 2', 'layers": 2000000000'),
            ["info"],
            "damaged",
        ),
        ("large.safetensors", claiming(model, 'size": 32', 'size": 3200000'), ["info"], "damaged"),
        ("long.toml", b"#" * (2 << 20), ("train", "ae", images, *out, "--config"), "over 1 MiB"),
    ]


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
    found = {}
    with tempfile.TemporaryDirectory() as name:
        for file, content, command, cause in cases(folder := Path(name)):
            (folder / file).write_bytes(content)
            start = time.process_time()
            message = run(*command, folder / file, fails=True).stderr
            found[file] = cause, message, time.process_time() - start
    print(json.dumps(found))
