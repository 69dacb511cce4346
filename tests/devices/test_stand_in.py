"""The stand-in device catches planted faults, and allows what a GPU allows."""

import copy

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

from latentia.core.devices import pick_device
from latentia.networks.layers import average_pool


class Forgetful(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer, self.not_a_buffer = nn.Linear(5, 5), torch.ones(5)

    def forward(self, x):
        return self.layer(x) * self.not_a_buffer


FAULTS = {
    "left behind": [
        lambda x: x + torch.ones(5),
        lambda x: Forgetful().to(x.device)(x),
        lambda x: nn.Linear(5, 5)(x),
        lambda x: torch.cat((x, x.cpu())),
        lambda x: torch.stack((x.sum(), torch.ones(()))),
        lambda x: torch.zeros(()).add_(x.sum()),
        lambda x: x.cpu()[x > 0],
        lambda x: x.__setitem__(x > 0, torch.ones(50)),
        lambda x: torch.autograd.grad(x.requires_grad_().sum(), x)[0] * torch.ones(5),
    ],
    "float64": [
        lambda x: x.double(),
        lambda x: x.sum(dtype=torch.float64),
        lambda x: torch.from_numpy(np.ones(2)).to(x.device),
        lambda x: torch.ones(2, dtype=torch.float64, device=x.device),
    ],
    "generator": [
        lambda x: torch.randn(2, generator=torch.Generator(), device=x.device),
        lambda x: torch.multinomial(x.flatten(), 1, generator=torch.Generator()),
    ],
    "NumPy": [lambda x: x[0].mT.numpy(), lambda x: np.asarray(copy.deepcopy(x))],
    "grid_sample": [lambda x: F.grid_sample(x, x.permute(0, 2, 3, 1), "bicubic", "zeros", False)],
    "BatchNorm": [
        lambda x: nn.BatchNorm2d(2).to(x.device)(x.to(memory_format=torch.channels_last))
    ],
    "pooling": [nn.AdaptiveAvgPool2d(3), lambda x: F.interpolate(x, 7, mode="area")],
}


@pytest.mark.parametrize(("kind", "fault"), [(k, x) for k in FAULTS for x in FAULTS[k]])
def test_a_planted_fault_is_caught(gpu, device_fault, kind, fault):
    with gpu, pytest.raises(device_fault, match=kind):
        fault(torch.ones(1, 2, 5, 5, device="mps"))
    fault(torch.ones(1, 2, 5, 5))


def test_it_learns_what_the_cpu_learns_and_leaves_nothing_changed(gpu):
    def learn(device):
        torch.manual_seed(0)
        layer, x = nn.Linear(3, 2).to(device), torch.randn(4, 3).to(device)
        optimizer = torch.optim.Adam(layer.parameters(), fused=True)
        (layer(x[torch.tensor([0, 2])]) * torch.tensor(2.0)).square().sum().backward()
        assert layer.weight.grad.device.type == x.device.type == device
        optimizer.step()
        return layer.weight.detach().cpu().double().numpy()

    with gpu:
        learnt = learn(pick_device().type)
    assert gpu.calls and (learnt == learn("cpu")).all()
    assert not torch.overrides.has_torch_function((torch.ones(1),))


@pytest.mark.parametrize(
    ("shape", "size"),
    [((188, 188), 112), ((16, 16), 3), ((5, 9), (7, 3)), ((2, 2), 7), ((8, 8), 4), ((4, 8), 8)],
)
def test_pooling_and_its_gradient_are_torchs_own_at_any_size(gpu, shape, size):
    x = torch.randn(2, 3, *shape, generator=torch.Generator().manual_seed(0), requires_grad=True)
    wanted = F.adaptive_avg_pool2d(x, size)
    with gpu:
        made = average_pool(x.to("mps"), size).cpu()
    slopes = [torch.autograd.grad(y.square().sum(), x)[0] for y in (made, wanted)]
    assert torch.allclose(made, wanted, atol=1e-6) and torch.allclose(*slopes, atol=1e-4)
    assert average_pool(x, size).equal(wanted)
