"""The one training loop.

Data order and randomness are functions of the seed and the step, which makes resuming exact.
"""

from collections import defaultdict
from contextlib import nullcontext
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils import clip_grad_norm_

from latentia.core import processes
from latentia.core.devices import has_fast_bfloat16, keep_freed_memory, pick_device
from latentia.core.errors import LatentiaError
from latentia.io.images.dataset import ImageSet
from latentia.training.config import RunConfig
from latentia.training.graphs import WARM_UP_STEPS, Graph, Losses, on_stream
from latentia.training.recipe import Phase, Recipe
from latentia.training.replicas import average_gradients, share_buffers

STEPS_PER_POINT = 20
_MEND = "The last checkpoint is intact; train into a new folder with a lower learning rate."


def _step_seed(seed: int, step: int, rank: int = 0) -> int:
    return int(np.random.SeedSequence([seed, 0, step]).generate_state(rank + 1)[rank])


@lru_cache(maxsize=2)
def _shuffle(seed: int, epoch: int, count: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, 1, epoch]).permutation(count)


def batch_indices(seed: int, step: int, batch_size: int, count: int) -> list[int]:
    """The step's slice of an endless sequence of shuffled epochs."""
    positions = range(step * batch_size, (step + 1) * batch_size)
    return [int(_shuffle(seed, at // count, count)[at % count]) for at in positions]


class Trainer:
    """Steps a recipe through its phases, and holds all that a checkpoint needs."""

    def __init__(self, recipe: Recipe, data: ImageSet, config: RunConfig) -> None:
        self.data, self.config = data, config
        self.device = pick_device(config.device)
        self.recipe = recipe.to(self.device)
        if self.device.type == "cpu":
            keep_freed_memory()
        self.bfloat16 = config.precision == "bfloat16" or (
            config.precision == "auto" and has_fast_bfloat16(self.device)
        )
        if config.compile:
            recipe.compile_parts()
        self.phases = recipe.phases()
        pieces = processes.count() * max(phase.pieces for phase in self.phases)
        if config.batch_size % pieces or config.batch_size < 2 * processes.count():
            raise LatentiaError(
                f"A batch of {config.batch_size} cannot be shared among {processes.count()} "
                f"processes. Use a multiple of {pieces}, with two or more images for each."
            )
        processes.follow_leader([*recipe.parameters(), *recipe.buffers()])
        self._optimizers = list(dict.fromkeys(phase.optimizer for phase in self.phases))
        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                group["initial_lr"] = group["lr"]
        self.step = 0
        replays = config.graphs and self.device.type == "cuda" and processes.count() == 1
        self._stream = torch.cuda.Stream(self.device) if replays else None
        self._graphs: dict[Phase, Graph] = {}
        self._steady_steps = 0
        # Term name → first step of a stretch → [sum, count].
        self._history: dict[str, dict[int, list[float]]] = defaultdict(dict)

    def advance(self) -> None:
        """Take one step."""
        with on_stream(self._stream) if self._stream else nullcontext():
            self._advance()

    def _advance(self) -> None:
        config = self.config
        self._steady_steps += bool(self._stream and self.recipe.is_steady(self.step))
        torch.manual_seed(_step_seed(config.seed, self.step))
        count = config.batch_size
        mirrored = self._own(torch.rand(count) if config.flip else torch.ones(count)) < 0.5
        images = self.recipe.inputs(self.data, self._indices(self.step), mirrored)
        self.recipe.prefetch(self.data, self._indices(self.step + 1))
        if not processes.leads():
            torch.manual_seed(_step_seed(config.seed, self.step, processes.rank()))
        images = images.to(self.device, memory_format=torch.channels_last)
        self.recipe.start_step(self.step)
        for phase in self.phases:
            if phase.is_due(self.step):
                self._run(phase, images)
        self.recipe.finish_step(self.step)
        share_buffers(self.recipe)
        for name, value in self.recipe.metrics().items():
            self._record(name, value)
        self.step += 1

    def _own(self, rows: Tensor) -> Tensor:
        """This process's part of a batch."""
        return rows.chunk(processes.count())[processes.rank()]

    def _indices(self, step: int) -> list[int]:
        config = self.config
        indices = batch_indices(config.seed, step, config.batch_size, len(self.data))
        return self._own(torch.tensor(indices)).tolist()

    def _run(self, phase: Phase, images: Tensor) -> None:
        groups = phase.optimizer.param_groups
        factor = self.config.decay.factor((self.step - phase.origin) * phase.pace)
        for group in groups:
            group["lr"] = group["initial_lr"] * factor
        parameters = [p for group in groups for p in group["params"]]
        passes = partial(self._passes, phase, parameters)
        if self._steady_steps > WARM_UP_STEPS and phase not in self._graphs:
            self._graphs[phase] = Graph(passes, images, parameters)
        names, values = self._graphs.get(phase, passes)(images)
        average_gradients(parameters)
        if limit := self.config.gradient_limit:
            names = [*names, "gradient"]
            values = torch.cat((values, clip_grad_norm_(parameters, limit)[None]))
        # Read at once, they make a GPU wait once. Every process then sees any NaN.
        processes.average([values])
        for name, value in zip(names, values.tolist(), strict=True):
            self._record(f"{phase.name}/{name}", value)
        phase.optimizer.step()
        phase.optimizer.zero_grad()

    def _passes(self, phase: Phase, parameters: list[Tensor], images: Tensor) -> Losses:
        """Forwards and backwards, which leaves the gradients on `parameters`."""
        names, values = list[str](), []
        for piece in images.chunk(phase.pieces):
            # With its cache, torch 2.10 gives no gradient to weights first used without one.
            with torch.autocast(
                self.device.type, torch.bfloat16, self.bfloat16, cache_enabled=False
            ):
                terms = phase.loss(piece, self.step)
            stacked = torch.stack([term.float() for term in terms.values()])
            names += terms
            values.append(stacked.detach())
            # Naming the inputs keeps one phase's gradients out of another's networks.
            (stacked.sum() / phase.pieces).backward(inputs=parameters)
        return names, torch.cat(values)

    def _record(self, name: str, value: float) -> None:
        if not abs(value) < float("inf"):
            raise LatentiaError(f"The loss {name} became {value} at step {self.step + 1}. {_MEND}")
        point = self._history[name].setdefault(self.step - self.step % STEPS_PER_POINT, [0, 0])
        point[0] += value
        point[1] += 1

    def curves(self) -> dict[str, dict[int, float]]:
        """Each loss term's mean over short stretches, by the stretch's first step."""
        return {
            name: {step: total / count for step, (total, count) in points.items()}
            for name, points in self._history.items()
        }

    def recent_losses(self) -> dict[str, float]:
        """The last point of each curve that still goes on."""
        last = {name: next(reversed(points.items())) for name, points in self._history.items()}
        since = self.step - 2 * STEPS_PER_POINT
        return {name: total / n for name, (step, (total, n)) in last.items() if step >= since}

    @torch.no_grad()
    def preview(self) -> list[Tensor]:
        images = self.data.batch(range(min(8, len(self.data))))
        # Compiling again for a preview's shapes would cost more than it saves.
        with torch.compiler.set_stance("force_eager") if self.config.compile else nullcontext():
            return self.recipe.preview(images.to(self.device))

    def state_dict(self) -> dict[str, Any]:
        state = self.recipe.state_dict()
        if not all(tensor.isfinite().all() for tensor in state.values()):
            raise LatentiaError(f"The weights stopped being finite at step {self.step}. {_MEND}")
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
