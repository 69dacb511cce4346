"""The one training loop."""

from collections import defaultdict
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils import clip_grad_norm_

from latentia.config.training import RunConfig
from latentia.core.devices import has_fast_bfloat16, pick_device
from latentia.errors import LatentiaError
from latentia.images.dataset import ImageSet
from latentia.training.order import batch_indices, step_seed
from latentia.training.recipe import Phase, Recipe

_STEPS_PER_POINT = 20


class Trainer:
    """Steps a recipe through its phases, and holds all that a checkpoint needs."""

    def __init__(self, recipe: Recipe, data: ImageSet, config: RunConfig) -> None:
        self.data, self.config = data, config
        self.device = pick_device(config.device)
        self.recipe = recipe.to(self.device)
        self.bfloat16 = config.precision == "bfloat16" or (
            config.precision == "auto" and has_fast_bfloat16(self.device)
        )
        if config.compile:
            recipe.speed_up()
        self.phases = recipe.phases()
        self._optimizers = list(dict.fromkeys(phase.optimizer for phase in self.phases))
        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                group["initial_lr"] = group["lr"]
        self.step = 0
        # Term name → first step of a stretch → [sum, count].
        self._history: dict[str, dict[int, list[float]]] = defaultdict(dict)

    def advance(self) -> None:
        """Take one step."""
        config = self.config
        torch.manual_seed(step_seed(config.seed, self.step))
        indices = batch_indices(config.seed, self.step, config.batch_size, len(self.data))
        chances = torch.rand(len(indices)) if config.flip else torch.ones(len(indices))
        images = self.recipe.inputs(self.data, indices, chances < 0.5)
        images = images.to(self.device, memory_format=torch.channels_last)
        for phase in self.phases:
            if phase.is_due(self.step):
                self._run(phase, images)
        self.recipe.finish_step(self.step)
        for name, value in self.recipe.gauges().items():
            self._record(name, value)
        self.step += 1

    def _run(self, phase: Phase, images: Tensor) -> None:
        groups = phase.optimizer.param_groups
        for group in groups:
            group["lr"] = group["initial_lr"] * self.config.decay.factor(self.step - phase.origin)
        parameters = [p for group in groups for p in group["params"]]
        for piece in images.chunk(phase.pieces):
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16):
                terms = phase.loss(piece, self.step)
            for name, term in terms.items():
                self._record(f"{phase.name}/{name}", term.item())
            total = torch.stack([term.float() for term in terms.values()]).sum()
            # Naming the inputs keeps one phase's gradients out of another's networks.
            (total / phase.pieces).backward(inputs=parameters)
        if limit := self.config.gradient_limit:
            self._record(f"{phase.name}/gradient", clip_grad_norm_(parameters, limit).item())
        phase.optimizer.step()
        phase.optimizer.zero_grad()

    def _record(self, name: str, value: float) -> None:
        if not abs(value) < float("inf"):
            raise LatentiaError(
                f"The loss {name} became {value} at step {self.step + 1}. The last checkpoint is "
                "intact; train into a new folder with a lower learning rate."
            )
        point = self._history[name].setdefault(self.step - self.step % _STEPS_PER_POINT, [0, 0])
        point[0] += value
        point[1] += 1

    def curves(self) -> dict[str, dict[int, float]]:
        """Each loss term's mean over short stretches, by the stretch's first step."""
        return {
            name: {step: total / count for step, (total, count) in points.items()}
            for name, points in self._history.items()
        }

    @torch.no_grad()
    def preview(self) -> list[Tensor]:
        images = self.data.batch(range(min(8, len(self.data))))
        # Compiling again for a preview's shapes would cost more than it saves.
        with torch.compiler.set_stance("force_eager") if self.config.compile else nullcontext():
            return self.recipe.preview(images.to(self.device))

    def state_dict(self) -> dict[str, Any]:
        state = self.recipe.state_dict()
        if not all(tensor.isfinite().all() for tensor in state.values()):
            raise LatentiaError(
                f"The weights stopped being finite at step {self.step}. The last checkpoint is "
                "intact; train into a new folder with a lower learning rate."
            )
        return {
            "step": self.step,
            "recipe": state,
            "optimizers": [optimizer.state_dict() for optimizer in self._optimizers],
            "history": dict(self._history),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.step = state["step"]
        self.recipe.load_state_dict(state["recipe"])
        for optimizer, saved in zip(self._optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(saved)
        self._history = defaultdict(dict, state["history"])
