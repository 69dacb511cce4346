"""Choosing where, and in what precision, to compute."""

import ctypes
import platform

import torch

from latentia.core.errors import LatentiaError


def pick_device(name: str = "auto") -> torch.device:
    """A CUDA device if there is one, else the CPU, unless `name` says otherwise."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise LatentiaError(f"The device {name!r} is not available here. Try 'cpu'.") from error


def has_fast_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is slower than float32, so only native support counts."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def keep_freed_memory() -> None:
    """Stop glibc from handing back a step's memory, only to fault it in again at the next."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, most = -1, -3, 2**31 - 1
        for setting in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(setting, most)
