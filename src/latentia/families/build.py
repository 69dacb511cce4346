"""A model from its config and weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from latentia.core.codec import Decoder
from latentia.core.config import ModelConfig
from latentia.families.registry import family


class _Undrawn(TorchFunctionMode):
    """Skips the arithmetic that starts weights off. On the meta device it has no effect, but its
    first use imports torch's compiler, which takes a second.
    """

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        name = func.__name__
        if name == "randn" and not kwargs:
            return torch.empty(*args, device="meta")
        if name == "eye" and not kwargs:
            return torch.empty(args[0], args[-1], device="meta")
        if name == "outer":
            return args[0].new_empty(len(args[0]), len(args[1]))
        if name in ("mul", "div") and args[0].is_meta and args[0].is_floating_point():
            return args[0].new_empty(np.broadcast_shapes(*(getattr(x, "shape", ()) for x in args)))
        return args[0] if name == "normal_" and args else func(*args, **kwargs or {})


def new_model(config: ModelConfig) -> Decoder:
    """A model with fresh weights."""
    return family(config.family).model(config)


def outline(config: ModelConfig) -> Decoder:
    """A model whose tensors have shapes alone. It takes no memory, whatever a file claims."""
    with torch.device("meta"), _Undrawn():
        return new_model(config)


def build_model(config: ModelConfig, state: Mapping[str, Tensor]) -> Decoder:
    """A frozen model in evaluation mode. `state` must hold exactly its tensors."""
    model = outline(config)
    state = {k: v.float() if v.is_floating_point() else v for k, v in state.items()}
    model.load_state_dict(state, assign=True)
    return model.requires_grad_(False).eval()
