"""Choosing where, and in what precision, to compute."""

import ctypes
import platform

import torch
from torch import cuda
from torch.backends import mps

from latentia.core import processes
from latentia.core.errors import LatentiaError


def pick_device(name: str = "auto") -> torch.device:
    """The device of this name. "auto" is the first that there is of CUDA, MPS and the CPU."""
    # Processes cannot exchange tensors that lie on MPS.
    alone = processes.count() == 1
    if name == "auto":
        other = "mps" if alone and mps.is_available() else "cpu"
        return torch.device("cuda" if cuda.is_available() else other)
    try:
        device = torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise LatentiaError(f"The device {name!r} is not available here. Try 'cpu'.") from error
    if device.type == "mps" and not alone:
        raise LatentiaError("Several processes cannot share MPS. Start one, or use --device cpu.")
    return device


def has_fast_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is slower than float32, so only native support counts."""
    if device.type == "cuda":
        return cuda.is_bf16_supported(including_emulation=False)
    # torch has no public way to ask, so another version may have none.
    return device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


def keep_freed_memory() -> None:
    """Stop glibc from handing back a step's memory, only to fault it in again at the next."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, most = -1, -3, 2**31 - 1
        for setting in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(setting, most)
