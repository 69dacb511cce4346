"""Sharing work among the processes that `torchrun` starts. Alone, all of this costs nothing.

Every process must make these calls in the same order. The first one leads, and writes results.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from importlib import import_module
from itertools import chain, islice
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from latentia.core.errors import LatentiaError

T = TypeVar("T")
R = TypeVar("R")
# The others wait while the leader fits a prior. If one dies, torchrun ends the rest at once.
_PATIENCE = timedelta(hours=12)


@contextmanager
def together() -> Iterator[None]:
    """Join the other processes, if `torchrun` started any."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or count() > 1:
        yield
        return
    cuda = torch.cuda.is_available()
    if cuda:
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
    # Windows has no NCCL. Gloo carries CUDA tensors too, more slowly.
    nccl = cuda and dist.is_nccl_available()
    # Its default arguments hold whichever group exists when an optimiser first imports it. That
    # group's threads would outlive Python, and can abort the process as it exits.
    import_module("torch.distributed.nn")
    dist.init_process_group("cpu:gloo,cuda:nccl" if nccl else "gloo", timeout=_PATIENCE)
    yield
    # One that left early with a bad file to report would make torchrun end the leader's writing.
    gathered(None)
    dist.destroy_process_group()


def count() -> int:
    return dist.get_world_size() if dist.is_available() and dist.is_initialized() else 1


def rank() -> int:
    return dist.get_rank() if count() > 1 else 0


def leads() -> bool:
    return rank() == 0


def gathered(value: T) -> list[T]:
    """Each process's value, in order. Tensors in it must be on the CPU."""
    values: list[Any] = [value] * count()
    if count() > 1:
        dist.all_gather_object(values, value)
    return values


def by_leader(work: Callable[[], T]) -> T:
    """What `work` gives in the leading process, or the expected failure that it raises there."""
    (result,) = in_turns([None], lambda _: work())
    return result


def in_turns(
    items: Iterable[T],
    work: Callable[[T], R],
    skip: Callable[[T], object] | None = None,
    led: int = 1,
) -> Iterator[R]:
    """`map(work, items)` in every process, though each item is worked on in only one.

    Args:
        skip: Is called in place of `work` on another process's item.
        led: So many items at the start are the leader's.
    """
    rest = iter(items)
    turns = chain(([x] for x in islice(rest, led - 1)), iter(lambda: [*islice(rest, count())], []))
    for turn in turns:
        own: R | LatentiaError | None = None
        for place, item in enumerate(turn):
            try:
                if place == rank():
                    own = work(item)
                elif skip:
                    skip(item)
            except LatentiaError as error:
                own = error
        for result in gathered(own)[: len(turn)]:
            if isinstance(result, LatentiaError):
                raise result
            yield result  # type: ignore[misc]


def joined(rows: Tensor) -> Tensor:
    """The equally many rows of every process, without a gradient."""
    if count() == 1:
        return rows.detach()
    parts = [torch.empty_like(rows, memory_format=torch.contiguous_format) for _ in range(count())]
    dist.all_gather(parts, rows.detach().contiguous())
    return torch.cat(parts)


def average(tensors: Sequence[Tensor]) -> None:
    """Set each tensor to its mean over the processes."""
    _exchange(tensors, lambda flat: dist.all_reduce(flat.div_(count())))


def follow_leader(tensors: Sequence[Tensor]) -> None:
    """Set each tensor to the leader's."""
    _exchange(tensors, lambda flat: dist.broadcast(flat, 0))


@torch.no_grad()
def _exchange(tensors: Sequence[Tensor], send: Callable[[Tensor], object]) -> None:
    """One message for all tensors of a type."""
    for dtype in dict.fromkeys(x.dtype for x in tensors if count() > 1):
        alike = [x for x in tensors if x.dtype == dtype]
        flat = torch.cat([x.flatten() for x in alike])
        send(flat)
        for x, part in zip(alike, flat.split([x.numel() for x in alike]), strict=True):
            x.copy_(part.view(x.shape))
