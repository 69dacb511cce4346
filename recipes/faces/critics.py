"""Patch critics for the tasks that have no exact answer to learn from."""

import torch
from torch import nn

from latentia.networks.pretrained import ResNetFeatures
from latentia.training.critics import FeatureCritics


class Critics(nn.Module):
    """A set for each kind of picture. They read ResNet-18, which no score uses."""

    def __init__(self, kinds):
        super().__init__()
        self.features = ResNetFeatures()
        self.sets = nn.ModuleList(FeatureCritics() for _ in range(kinds)).requires_grad_(False)
        self.phases = [x.phase(5e-4, 0) for x in self.sets]

    def forward(self, made, real):
        """The loss of `made`. Both run from 0 to 1, and have equally many of each kind in turn."""
        made, real = 2 * made - 1, 2 * real - 1
        parts = [
            zip(*(x.chunk(len(self.sets)) for x in (images, *self.features(images))), strict=True)
            for images in (made, real)
        ]
        losses = (
            critics.fooling(a, a_maps, b, b_maps)
            for critics, (a, *a_maps), (b, *b_maps) in zip(self.sets, *parts, strict=True)
        )
        return torch.stack(list(losses)).mean()

    def learn(self):
        """Their own step, on the last pictures that they saw."""
        self.sets.requires_grad_()
        for phase in self.phases:
            terms = phase.loss(None, 0)
            sum(terms.values()).backward()
            phase.optimizer.step()
            phase.optimizer.zero_grad()
        self.sets.requires_grad_(False)
        return terms
