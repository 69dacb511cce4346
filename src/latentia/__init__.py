"""Turn images into codes that can be edited and sampled.

The names here load on first use, so that importing one part does not import the rest.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from latentia.analysis.scores.tensors import Scorer
    from latentia.core import Code, Codec, Decoder
    from latentia.errors import LatentiaError
    from latentia.models.acceleration import accelerate
    from latentia.store.load import load
    from latentia.store.model_file import save_model

__all__ = [
    "Code",
    "Codec",
    "Decoder",
    "LatentiaError",
    "Scorer",
    "accelerate",
    "load",
    "save_model",
]

_HOMES = {
    "Code": "core",
    "Codec": "core",
    "Decoder": "core",
    "LatentiaError": "errors",
    "Scorer": "analysis.scores.tensors",
    "accelerate": "models.acceleration",
    "load": "store.load",
    "save_model": "store.model_file",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'latentia' has no attribute {name!r}")
    return getattr(import_module(f"latentia.{_HOMES[name]}"), name)
