"""Turn images into codes that can be edited, sampled and trusted.

`__init__.pyi` lists the public names. Each loads on first use, so `--help` needs no torch.
"""

import re
from importlib import import_module
from pathlib import Path
from typing import Any

__version__ = "0.6.0"
_STUB = Path(__file__).with_suffix(".pyi").read_text("utf-8")
_HOMES = {name: home for home, name in re.findall(r"from (\S+) import (\w+)", _STUB)}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'latentia' has no attribute {name!r}")
    if _HOMES[name] == ".":
        return import_module(f".{name}", __name__)
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
