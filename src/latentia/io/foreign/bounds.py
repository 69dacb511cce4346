"""Checking what a pickle asks for, before and after it is read."""

import pickle
import pickletools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

from torch import Tensor

from latentia.core.limits import require_modest


def check_opcodes(file: BinaryIO) -> None:
    """The unpickler allocates whatever a length or a memo's index claims. This only reads."""
    start = file.tell()
    for opcode, argument, place in pickletools.genops(file):
        if opcode.name.endswith("PUT") and not 0 <= (argument or 0) <= (place or 0):
            raise pickle.UnpicklingError("a memo's index is out of range")
    file.seek(start)


def check_content(content: Any, path: Path) -> None:
    """One stored value can stand for a vast tensor, and one list for an endless tree."""
    waiting, size, visits = [content], 0, max(1 << 20, path.stat().st_size // 2)
    while waiting:
        value = waiting.pop()
        if isinstance(value, Tensor):
            size += value.numel() * value.element_size()
        elif isinstance(value, bytes):
            size += len(value)
        elif isinstance(value, Mapping | list | tuple):
            if (visits := visits - len(value)) < 0:
                raise pickle.UnpicklingError("it holds itself")
            waiting += value.values() if isinstance(value, Mapping) else value
        elif hasattr(value, "state"):  # The stand-in for a NumPy array.
            waiting.append((value.state,))
    require_modest(path, size)
