"""Calling a user's function as a frozen network, without changing or moving what it uses."""

import inspect
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_pre_hook
from torch.overrides import TorchFunctionMode

# A module has one mode for all threads.
_ONE_AT_A_TIME = threading.RLock()


class Borrowed:
    """A function whose modules are in evaluation mode only while it runs.

    Args:
        device: Where its input goes; by default to the first of its parameters.
    """

    def __init__(self, function: Callable[[Tensor], Any], device: str | None) -> None:
        self.function, self.device, self.modules = function, device, _held_by(function)

    def __call__(self, values: Tensor) -> Any:
        like = next((x for x in self.parameters() if x.is_floating_point()), torch.empty(0))
        # Its parameters may need gradients. A frozen model's result has one only if its input has.
        tracked = torch.is_grad_enabled() and values.requires_grad
        with _evaluating(self.modules), torch.set_grad_enabled(tracked):
            # A copy, since a first layer may work in place.
            return self.function(values.to(self.device or like.device, like.dtype, copy=True))

    def parameters(self) -> Iterator[nn.Parameter]:
        return (x for module in self.modules for x in module.parameters())

    def find_modules(self, values: Tensor) -> None:
        """Learn which modules it calls, wherever it keeps them."""
        called, thread = list[nn.Module](), threading.get_ident()

        def note(module: nn.Module, _: object) -> None:
            if threading.get_ident() == thread:
                called.append(module)
                for part in module.modules():
                    modes.setdefault(part, part.training)
                    part.training = False

        # A call with input on the wrong device fails, but shows where the next one's must go.
        for _ in range(2):
            with (
                _evaluating(self.modules) as modes,
                register_module_forward_pre_hook(note),
                suppress(Exception),
            ):
                self(values)
            self.modules = [*dict.fromkeys([*called, *self.modules])]


@contextmanager
def _evaluating(modules: list[nn.Module]) -> Iterator[dict[nn.Module, bool]]:
    """It gives the modes that will be put back."""
    with _ONE_AT_A_TIME:
        modes = {part: part.training for module in modules for part in module.modules()}
        try:
            for part in modes:
                part.training = False
            yield modes
        finally:
            for part, training in modes.items():
                part.training = training


def _held_by(function: object) -> list[nn.Module]:
    """A method such as `net.encode` may read `net.training`, though `net` is never called."""
    held = [function, getattr(function, "__self__", None)]
    if isinstance(function, partial):
        held += [*_held_by(function.func), *function.args, *function.keywords.values()]
    elif inspect.isfunction(function):
        # A closure's variable may have no value yet.
        with suppress(ValueError):
            named = inspect.getclosurevars(function)
            held += [*named.nonlocals.values(), *named.globals.values()]
        held += function.__defaults__ or ()
    return [x for x in held if isinstance(x, nn.Module)]


class ParametersRead(TorchFunctionMode):
    """Lists the parameters that are computed with, in order, whoever holds them."""

    def __init__(self) -> None:
        super().__init__()
        self.found: dict[int, Tensor] = {}

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        result = func(*args, **kwargs or {})
        # Asking for a parameter's device or shape is no use of its values.
        if isinstance(result, Tensor):
            given = (*args, *(kwargs or {}).values())
            self.found |= {id(x): x for x in given if isinstance(x, nn.Parameter)}
        return result
