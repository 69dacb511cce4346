"""Checkpoints in the published layouts, rebuilt from the conformance manifests."""

import json
import math
import pickle
import re
import runpy
import sys
import types
import zlib
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import torch


def _place(root, path, value):
    *levels, last = path.split("/")
    for level in levels:
        root = root.setdefault(level, {})
    root[last] = value


class Case:
    def __init__(self, shared, name):
        self.name, self.folder = name, shared / "conformance" / name
        self.tools = runpy.run_path(str(shared / "conformance" / "weights.py"))
        self.expected = np.load(self.folder / "expected.npz")
        self.manifest = json.loads((self.folder / "manifest.json").read_text())

    def narrowed(self):
        """A file of pSp's family with a 32nd of the widths, and no stored noise."""
        entries = {k: v for k, v in self.manifest["tensors"].items() if "noises" not in k}
        for entry in entries.values():
            if "shape" in entry:
                entry["shape"] = [n // 32 if n % 32 == 0 else n for n in entry["shape"]]
        for name, entry in entries.items():
            if match := re.search(r"\.fc([12])\.weight", name):
                entry["shape"][int(match[1]) - 1] = 1
        self.manifest["tensors"] = entries
        return self.content()

    def content(self):
        """The checkpoint, with the manifest's slashes as levels of dictionaries."""

        def tensor(name, entry):
            if "values" in entry:
                return torch.tensor(entry["values"], dtype=getattr(torch, entry["dtype"]))
            return self.tools["draw"](name, entry["shape"], entry["mean"], entry["std"])

        root, entries = {}, self.manifest["tensors"]
        with ThreadPoolExecutor(2) as pool:
            for name, made in zip(
                entries, pool.map(tensor, entries, entries.values()), strict=True
            ):
                _place(root, name, made)
        for name, value in self.manifest.get("extras", {}).items():
            if name.endswith("opts"):
                _place(root, name, value)
        return root

    def draw(self, suffix, *shape):
        return self.tools["draw"](self.name + suffix, list(shape))

    def image(self, count, width, height=None):
        return self.tools["picture"](f"{self.name}.image", count, height or width, width)

    def photo_and_edit(self, side, rows=18):
        """The inputs of the cases that have an edit."""
        method = self.name.partition("-")[0]
        edit = self.tools["draw"](f"{method}.direction", [1, rows, 512], std=0.3)
        return self.tools["picture"](f"{method}.image", 1, side, side), edit

    def check(self, name, actual):
        if name not in self.expected:
            step = actual.shape[-1] // 64 + 1
            self.check(f"{name}_sub", actual[..., ::step, ::step])
            self.check(f"{name}_corner", actual[..., -32:, -32:])
            return
        steps = self.manifest.get("strides", {}).get(name, [])
        actual, wanted = actual[tuple(slice(None, None, n) for n in steps)], self.expected[name]
        assert actual.shape == wanted.shape
        assert np.abs(actual.detach().numpy() - wanted).max() <= 1e-4 * np.abs(wanted).max(), name


def normal(name, shape, mean=0.0, std=1.0):
    """Values that depend on `name` alone. NumPy's legacy stream never changes."""
    stream = np.random.RandomState(zlib.crc32(name.encode()))
    return torch.from_numpy(np.asarray(mean + std * stream.standard_normal(shape), np.float32))


def _seeded(name, shape):
    """A tensor of a size that keeps a deep network's values near 1."""
    if name.endswith("num_batches_tracked"):
        return torch.tensor(0)
    if name.endswith(("running_var", "modulation.bias")):
        return normal(name, shape, 1.0, 0.1)
    if len(shape) == 1:
        return normal(name, shape, 0.5 if name.endswith("weight") else 0.0, 0.1)
    equalised = re.search("g_ema|linear|latent_avg", name)
    return normal(name, shape, std=1.0 if equalised else math.prod(shape[1:]) ** -0.5)


def seeded_files(listing):
    """The checkpoints in a listing: `[file/level/]`, then a line with each name and its shape."""
    root = {}
    for name, *shape in map(str.split, listing.splitlines()):
        if name.startswith("["):
            place = name.strip("[]")
        else:
            _place(root, place + name, _seeded(place + name, [*map(int, shape)]))
    return root


def save_as_from_cuda(content, path):
    """`torch.save`, with every tensor tagged as a GPU's."""
    with mock.patch("torch.serialization.location_tag", return_value="cuda:0"):
        torch.save(content, path)
    return path


def _dump(content, path, module, stand_in):
    """Pickle with `stand_in` passing for a global of a `module` that is not installed."""
    stand_in.__module__, stand_in.__qualname__ = module, stand_in.__name__
    parts = module.split(".")
    fakes = {".".join(parts[: n + 1]): types.ModuleType("fake") for n in range(len(parts))}
    setattr(fakes[module], stand_in.__name__, stand_in)
    with mock.patch.dict(sys.modules, fakes), path.open("wb") as file:
        pickle.dump(content, file)
    return path


def save_nvidia_pickle(path, states, settings=None, **shared):
    """Networks from their state dicts. A module has the `shared` settings, and its own by name."""

    def _reconstruct_persistent_obj(record):
        raise AssertionError

    class Module:
        def __init__(self, name):
            self.state = {"_parameters": {}, "_buffers": {}, "_modules": {}}
            self.state |= shared | (settings or {}).get(name, {})

        def __reduce__(self):
            record = {"type": "class", "version": 6, "module_src": "exit(1)", "state": self.state}
            return _reconstruct_persistent_obj, (record,)

    networks = {name: Module(name) for name in states}
    for network, state in states.items():
        for name, tensor in state.items():
            *levels, last = name.split(".")
            module = networks[network]
            for level in levels:
                module = module.state["_modules"].setdefault(level, Module(level))
            module.state["_parameters"][last] = tensor
    return _dump(networks, path, "torch_utils.persistence", _reconstruct_persistent_obj)


def save_tensorflow_pickle(path, variables, **settings):
    class Network:
        def __getstate__(self):
            return {"variables": [*variables.items()], "static_kwargs": settings, "components": {}}

    return _dump((Network(), Network(), Network()), path, "dnnlib.tflib.network", Network)
