"""Giving up some accuracy, and time at the start, for speed."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, TypeVar

import torch
from torch import Tensor

from latentia.core.codec import Code, Codec, Decoder
from latentia.core.devices import has_fast_bfloat16
from latentia.networks.fast.packing import lower_precision

Model = TypeVar("Model", bound=Decoder)


def accelerate(model: Model, *, bfloat16: bool = True, compile: bool = True) -> Model:
    """Make `encode` and `decode` of a frozen model faster, in place. Move it to its device first.

    Args:
        bfloat16: Compute in it, if the processor does so natively. Results stay float32.
        compile: Compile the `compiled_methods` of StyleGAN2 and its encoders for each batch size,
            as CUDA graphs on a GPU. Nothing is compiled for MPS, for CUDA without Triton, or for
            a large StyleGAN2 on a CPU.
    """
    device = model.device
    lowered = bfloat16 and has_fast_bfloat16(device)
    mode = "reduce-overhead" if device.type == "cuda" else None
    # Windows' torch comes without Triton, and the compiler for MPS is a prototype.
    compile &= bool(find_spec("triton")) if device.type == "cuda" else device.type != "mps"
    # On a CPU, compiling and autocast would both leave the fast path, which beats them.
    streams = device.type == "cpu" and any(getattr(x, "large", False) for x in model.modules())
    compile &= not streams

    def compiled(work: Callable[..., Any]) -> Callable[..., Any]:
        return torch.compile(work, dynamic=False, mode=mode)

    for module in model.modules():
        if isinstance(module, torch.nn.Conv2d) and device.type == "cuda":
            module.to(memory_format=torch.channels_last)
        for name in getattr(module, "compiled_methods", ()) if compile else ():
            # A graph's next run overwrites its results, which an encoder of several passes keeps.
            setattr(module, name, _kept(compiled(getattr(module, name))))
    for name in ("encode", "encode_latent", "decode") if isinstance(model, Codec) else ("decode",):
        cast: Any = torch.autocast(device.type, torch.bfloat16, enabled=lowered)
        cast = lower_precision() if streams and lowered else cast
        setattr(model, name, _kept(torch.no_grad()(cast(getattr(model, name)))))
    return model


def is_accelerated(model: Decoder) -> bool:
    return "decode" in vars(model)


def _kept(work: Callable[..., Any]) -> Callable[..., Any]:
    """`work` with float32 copies for results."""

    def copied(x: Any) -> Any:
        if isinstance(x, Code):
            return Code(copied(x.latent), {name: copied(y) for name, y in x.detail.items()})
        return x.to(torch.float32, copy=True) if isinstance(x, Tensor) else tuple(map(copied, x))

    return lambda *args, **options: copied(work(*args, **options))
