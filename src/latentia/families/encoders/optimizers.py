"""The optimisers of encoders. Their library is slow to import, so it is imported when used."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from torch import nn
from torch.optim import Adam, Optimizer

from latentia.families.stylegan2.synthesis import RgbLayer, StyledLayer
from latentia.networks.layers import EqualisedConv, EqualisedLinear

_EQUALISED = EqualisedLinear, EqualisedConv, StyledLayer, RgbLayer


def _paced(parts: Iterable[nn.Module], learning_rate: float, pace: float) -> list[dict[str, Any]]:
    """Groups of parameters, in which equalised layers have `pace` times the rate."""
    groups: dict[float, list[nn.Parameter]] = defaultdict(list)
    for module in nn.ModuleList(parts).modules():
        factor = pace if isinstance(module, _EQUALISED) else 1
        groups[factor] += [p for p in module.parameters(recurse=False) if p.requires_grad]
    return [{"params": own, "lr": learning_rate * factor} for factor, own in groups.items()]


def ranger(parts: Iterable[nn.Module], learning_rate: float, pace: float = 1.0) -> Optimizer:
    """Ranger as the published encoders use it: its first steps follow the momentum alone."""
    from pytorch_optimizer import Ranger

    return Ranger(_paced(parts, learning_rate, pace), learning_rate, degenerated_to_sgd=True)


def soap(parts: Iterable[nn.Module], learning_rate: float, pace: float = 1.0) -> Optimizer:
    """Adam in the eigenbasis of each layer's gradients (Vyas et al., 2024)."""
    from pytorch_optimizer import SOAP

    groups = _paced(parts, learning_rate, pace)
    # The basis of a longer axis would cost more than the step.
    return SOAP(groups, learning_rate, (0.9, 0.97), weight_decay=0, max_precondition_dim=512)


def adam(parts: Iterable[nn.Module], learning_rate: float, pace: float = 1.0) -> Optimizer:
    """In one kernel, where the others would keep a GPU waiting."""
    return Adam(_paced(parts, learning_rate, pace), learning_rate, (0.9, 0.99), fused=True)


OPTIMIZERS = {"ranger": ranger, "soap": soap, "adam": adam}
