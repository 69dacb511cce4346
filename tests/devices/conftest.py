"""A stand-in for Apple's GPU, which computes on the CPU and keeps to a GPU's rules.

Memory that would lie on the GPU carries a mark, which views share. Every call of torch's Python
interface is checked against the marks. Nothing is registered with torch.
It cannot see other threads, the inside of a backward pass, or any other operator that MPS lacks.
"""

from types import SimpleNamespace

import pytest
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

GPU = torch.device("mps", 0)
# Their tensors may lie anywhere, and the result lies with the first.
_ACROSS = {"copy_", "expand_as", "view_as", "reshape_as", "_has_compatible_shallow_copy_type"}


class DeviceFault(BaseException):
    """No handler of the product's own can take it for a bad file."""


def _tensors(value):
    if isinstance(value, Tensor):
        return [value]
    return [x for part in value for x in _tensors(part)] if isinstance(value, list | tuple) else []


def _on_gpu(x):
    return x.layout == torch.strided and hasattr(x.untyped_storage(), "on_gpu")


def _is_gpu(device):
    return torch.device(device).type == GPU.type


def _require(condition, fault):
    if not condition:
        raise DeviceFault(fault)


def _marked(value):
    for x in _tensors(value):
        _require(x.dtype not in (torch.float64, torch.complex128), "float64 on the GPU")
        x.untyped_storage().on_gpu = True
    return value


def _moved(x, *args, copy=False, **options):
    if args and isinstance(args[0], Tensor):
        device, dtype, layout = GPU if _on_gpu(args[0]) else "cpu", args[0].dtype, None
    else:
        device, dtype, _, layout = torch._C._nn._parse_to(*args, **options)
    there = _on_gpu(x) if device is None else _is_gpu(device)
    copy, layout = copy or there != _on_gpu(x), layout or torch.preserve_format
    made = x.to("cpu" if there else device, dtype, copy=copy, memory_format=layout)
    return _marked(made) if there else made


def _check(name, args, options, tensors):
    """A call that involves the GPU."""
    _require(name not in ("numpy", "__array__"), "NumPy cannot read the GPU")
    _require(options.get("generator") is None, f"{name} has a generator on the CPU")
    if name == "grid_sample":
        _require(not {"bicubic", "border"} & {*options.values()}, "grid_sample lacks this mode")
    if name == "batch_norm" and torch.is_grad_enabled() and any(x.requires_grad for x in tensors):
        _require(args[0].is_contiguous(), "BatchNorm's gradient is wrong in this layout")
    if name in ("__getitem__", "__setitem__"):
        indices = [x for x in _tensors(args[1]) if x.ndim]
        _require(_on_gpu(args[0]) or not any(map(_on_gpu, indices)), "a tensor is left behind")
        # Indices may come from the CPU, and a slice is filled by copying.
        tensors = _tensors([args[0], *args[2:]]) if indices and args[2:] else []
    # Arithmetic takes a lone number from the CPU, but cannot write to it or join it.
    lone = name not in ("stack", "equal") and not (name.endswith("_") and name[0] != "_")
    behind = [x for x in tensors if not _on_gpu(x) and (x.ndim or (x is tensors[0] and not lone))]
    behind += [x for x in tensors if name == "stack" and not _on_gpu(x)]
    _require(name in _ACROSS or not behind, f"a tensor is left behind in {name}")


class StandIn(TorchFunctionMode):
    """`calls` counts those that computed on the GPU."""

    calls = 0

    def __torch_function__(self, func, types, args=(), kwargs=None):
        options, name = dict(kwargs or {}), func.__name__
        if name == "__get__":
            name, value = func.__self__.__name__, func(*args)
            if not _on_gpu(args[0]):
                return value
            told = {"device": GPU, "is_cpu": False, "is_mps": True}
            return told[name] if name in told else _marked(value)
        if name in ("to", "type_as", "cpu"):
            return _moved(*args, *["cpu"] * (name == "cpu"), **options)
        if name in ("__set__", "_parse_to", "backward"):
            return func(*args, **options)
        tensors, device = _tensors([*args, *options.values()]), options.get("device")
        if name in ("tensor", "as_tensor") and not isinstance(args[0], Tensor):
            tensors = []
        elif name == "as_tensor" and device is not None:
            return _moved(args[0], device, options.get("dtype"))
        there = any(map(_on_gpu, tensors)) if device is None else _is_gpu(device)
        if not there:
            return func(*args, **options)
        self.calls += 1
        if device is not None:
            options["device"], tensors = "cpu", []
        _check(name, args, options, tensors[:1] if name.startswith("new_") else tensors)
        made = func(*args, **options)
        if func is F.adaptive_avg_pool2d or options.get("mode") == "area":
            sides = [*zip(args[0].shape[-2:], made.shape[-2:], strict=True)]
            whole = all(a % b == 0 for a, b in sides) or all(b % a == 0 for a, b in sides)
            _require(whole, "adaptive pooling to a size that does not divide")
        stays = name in (*_ACROSS, "__getitem__") and not _on_gpu(args[0])
        return made if stays else _marked(made)


@pytest.fixture
def gpu(monkeypatch):
    """Within `with gpu:`, the device "mps" works. It is the one that "auto" takes."""
    # Only Latentia is told, as other libraries would remember the answer.
    monkeypatch.setattr("latentia.core.devices.cuda", SimpleNamespace(is_available=lambda: False))
    monkeypatch.setattr("latentia.core.devices.mps", SimpleNamespace(is_available=lambda: True))
    return StandIn()


@pytest.fixture
def device_fault():
    return DeviceFault
