"""Training a flow on codes, for as long as it gains on codes that it has not seen."""

import copy
from typing import cast

import torch
from torch import Tensor
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from latentia.core.flow import Flow

_BATCH, _LEARNING_RATE, _MOST_STEPS = 256, 2e-3, 10_000
_CHECK_EVERY, _PATIENCE, _CHECKED = 50, 5, 4096


@torch.inference_mode(False)
@torch.enable_grad()
def fit_flow(codes: Tensor) -> Flow:
    """For centred codes on their principal axes, (N, D). Every tenth pair of codes is held out.

    Stopping when the held-out loss rises keeps the flow from learning the codes by heart.
    """
    spreads, rng = codes.std(0), torch.Generator().manual_seed(0)
    # In pairs, since an image's code may be followed by that of its mirror image.
    unseen = torch.arange(len(codes)) // 2 % 10 == 9
    fitting, held_out = codes[~unseen] / spreads, codes[unseen] / spreads
    held_out = held_out[torch.arange(_CHECKED) % len(held_out)]
    with torch.random.fork_rng([]):
        torch.random.default_generator.manual_seed(0)
        flow = Flow(codes.shape[1])
    flow.scales.copy_((spreads / spreads.mean()).sqrt())
    optimizer = torch.optim.AdamW(flow.parameters(), _LEARNING_RATE, weight_decay=0.1, fused=True)
    average = AveragedModel(flow, multi_avg_fn=get_ema_multi_avg_fn(0.99))
    averaged = cast(Flow, average.module)
    best, least, found = flow, torch.inf, 0
    for step in range(_MOST_STEPS + 1):
        if step % _CHECK_EVERY == 0:
            with torch.no_grad():
                loss = float(averaged.loss(held_out, torch.Generator().manual_seed(0)))
            if loss < least:
                best, least, found = copy.deepcopy(averaged), loss, step
            elif step - found >= _PATIENCE * _CHECK_EVERY:
                break
        flow.loss(fitting[torch.randint(len(fitting), (_BATCH,), generator=rng)], rng).backward()
        optimizer.step()
        optimizer.zero_grad()
        average.update_parameters(flow)
    return best
