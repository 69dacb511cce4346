"""A batch of codes as the losses need it."""

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import Tensor


def as_rows(latent: Tensor) -> Tensor:
    """(B, ...) as (B, D), in float32 or better."""
    return latent.reshape(len(latent), -1).to(torch.promote_types(latent.dtype, torch.float32))


def with_other_processes(rows: Tensor) -> Tensor:
    """The rows of every process, in rank order. Every process must call this together.

    Only this process's rows carry a gradient, multiplied by the number of processes. Averaging
    the weights' gradients, as DistributedDataParallel does, then gives the whole batch's.
    """
    if not dist.is_available() or not dist.is_initialized():
        return rows
    world = dist.get_world_size()
    counts = [rows.new_zeros(1, dtype=torch.long) for _ in range(world)]
    dist.all_gather(counts, rows.new_tensor([len(rows)], dtype=torch.long))
    padded = F.pad(rows.detach(), (0, 0, 0, max(map(int, counts)) - len(rows)))
    parts = [torch.empty_like(padded) for _ in range(world)]
    dist.all_gather(parts, padded.contiguous())
    parts[dist.get_rank()] = rows.detach() + world * (rows - rows.detach())
    return torch.cat([part[: int(count)] for part, count in zip(parts, counts, strict=True)])
