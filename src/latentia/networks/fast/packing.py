"""Weights that are prepared once, and when they may be used."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from latentia.core.devices import has_fast_bfloat16

T = TypeVar("T")
Pair = tuple[int, int]
EITHER = torch.float32, torch.bfloat16
_SUPPORTED = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() in (
    "AVX2",
    "AVX512",
)
_plain, _lower = ContextVar("plain", default=False), ContextVar("lower", default=False)
# Beside the modules rather than in them, so that copies and checkpoints hold none of it.
_prepared: WeakKeyDictionary[nn.Module, tuple[Any, Tensor, Any]] = WeakKeyDictionary()


@contextmanager
def _switched_on(switch: ContextVar[bool]) -> Iterator[None]:
    token = switch.set(True)
    try:
        yield
    finally:
        switch.reset(token)


@contextmanager
def plain_path() -> Iterator[None]:
    """Compute layer by layer in float32, and prepare no weights."""
    with _switched_on(_plain):
        yield


@contextmanager
def lower_precision() -> Iterator[None]:
    """Within it, the large layers of StyleGAN2s and their encoders compute in bfloat16.

    That is only on a CPU that does so natively. Results stay float32.
    """
    with _switched_on(_lower):
        yield


def is_lowered() -> bool:
    asked = not torch.compiler.is_compiling() and _lower.get() and not _plain.get()
    return asked and has_fast_bfloat16(torch.device("cpu"))


def is_eager(tensors: Iterable[Tensor], dtypes: Collection[torch.dtype] = (torch.float32,)) -> bool:
    """These inputs and weights are on the CPU, and nothing traces, transforms or casts them."""
    if torch.compiler.is_compiling() or torch.jit.is_tracing() or not _SUPPORTED or _plain.get():
        return False
    if torch.is_autocast_enabled("cpu"):
        dtypes = {*dtypes} & {torch.get_autocast_dtype("cpu")}
    usual = (Tensor, nn.Parameter)
    plain = all(type(x) in usual and x.is_cpu and x.dtype in dtypes for x in tensors)
    return plain and not _may_be_transformed()


def applies(tensors: Iterable[Tensor]) -> bool:
    """They are also without gradients, so weights may be prepared for them."""
    tensors = list(tensors)
    return is_eager(tensors) and not any(x.requires_grad for x in tensors) and _operators_work()


def _may_be_transformed() -> bool:
    """By `vmap` or forward differentiation, of which only private names tell."""
    try:
        forward = torch.autograd.forward_ad._current_level >= 0
        return forward or torch._C._are_functorch_transforms_active()
    except (AttributeError, TypeError):
        return True


@cache
def _operators_work() -> bool:
    """`Packed` calls private operators, so each form of it is tried once against the public one."""
    values = _probe(2 * 6 * 6 * 8)
    x, bias = values[: 6 * 6 * 8].view(6, 6, 8), values[-8:]
    try:
        for stride, groups, transposed in (1, 1, False), (2, 1, False), (1, 8, False), (2, 1, True):
            weight = values.view(8, 8, 3, 3)[:, : 8 // groups]
            made = Packed(weight, (6, 6), (1, 0), stride, groups, transposed)(x, bias)
            public = F.conv_transpose2d if transposed else F.conv2d
            kernel = weight.transpose(0, 1) if transposed else weight
            wanted = public(x.permute(2, 0, 1), kernel, bias, stride, (1, 0), groups=groups)
            if not made.permute(2, 0, 1).allclose(wanted, atol=1e-3):
                return False
    except Exception:  # An operator that has changed can raise anything.
        return False
    return True


def prepared(layer: nn.Module, weight: Tensor, make: Callable[[], T], shape: object = None) -> T:
    """What `make` gives, made again only when `weight` or the input's `shape` has changed."""
    key = weight.data_ptr(), None if weight.is_inference() else weight._version, shape
    # A change through `.data` or NumPy, or in inference mode, leaves the version as it was. A
    # product with a random vector (Freivalds' check) reads every value at the speed of memory,
    # and misses only what the convolution would round away.
    digest = weight.flatten(1) @ _probe(weight[0].numel())
    if (known := _prepared.get(layer)) is None or known[0] != key or not known[1].equal(digest):
        known = _prepared[layer] = key, digest, make()
    return known[2]


@cache
def _probe(length: int) -> Tensor:
    """Random values, none of them near zero."""
    rng = torch.Generator().manual_seed(0)
    values = torch.randn(length, generator=rng, dtype=torch.float32, device="cpu")
    return values + values.sign()


class Packed:
    """A convolution of (H, W, C) maps, whose kernel is kept in oneDNN's own order.

    `F.conv2d` reorders it at every call, and `torch.matmul` has under half the speed on AMD.

    Args:
        size: The usual height and width of the input, on which the best order depends.
    """

    def __init__(
        self,
        weight: Tensor,
        size: Pair,
        padding: Pair = (0, 0),
        stride: int = 1,
        groups: int = 1,
        transposed: bool = False,
    ) -> None:
        ops, extra = torch.ops.mkldnn, [(0, 0)] * transposed
        self._settings = padding, *extra, (stride, stride), (1, 1), groups
        self._run = (
            ops._convolution_transpose_pointwise if transposed else ops._convolution_pointwise
        )
        self._pack = (
            ops._reorder_convolution_transpose_weight
            if transposed
            else ops._reorder_convolution_weight
        )
        self._shape = 1, weight.shape[1] * groups, *size
        self._weight, self._used = (weight.transpose(0, 1) if transposed else weight), False

    def __call__(self, x: Tensor, bias: Tensor | None = None) -> Tensor:
        weight = self._weight
        if not weight.is_mkldnn:
            weight = self._pack(weight.contiguous(), *self._settings, self._shape)
        # For a single use, keeping a second copy of the kernel would cost more than it saves.
        self._weight, self._used = weight if self._used else self._weight, True
        x = x[None].permute(0, 3, 1, 2)
        made = self._run.default(x, weight, bias, *self._settings, "none", [], "")
        return made[0].permute(1, 2, 0)
