"""What set-against-set scores need to know about a stream of images, in bounded memory."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import torch
from torch import Tensor

from latentia.analysis.moments import Moments

# Kernel distance, precision and recall compare vectors one by one, and use this many at most.
KEPT = 10_000
_SPLITS = 10


@dataclass
class Features:
    """One network's vectors for a set: the `moments` of all, and the first `KEPT` as `rows`.

    Add them in random order: the rows and the halves are taken by position.

    Attributes:
        sides: The moments of the even and of the odd vectors.
        classes: For each split of the Inception Score, its count, sum of p·log p, and sum of p.
    """

    sides: dict[int, Moments] = field(default_factory=dict)
    kept: list[Tensor] = field(default_factory=list)
    classes: Tensor = torch.zeros(())

    @property
    def count(self) -> int:
        return sum(side.count for side in self.sides.values())

    @property
    def moments(self) -> Moments:
        first, *rest = self.sides.values()
        return sum(rest, first)

    @property
    def rows(self) -> Tensor:
        return torch.cat(self.kept)

    def add(self, vectors: Tensor, logits: Tensor | None = None) -> None:
        start = self.count
        if start < KEPT:
            self.kept.append(vectors[: KEPT - start].clone())
        for offset in range(min(2, len(vectors))):
            side, new = (start + offset) % 2, Moments.of(vectors[offset::2])
            self.sides[side] = self.sides[side] + new if side in self.sides else new
        if logits is not None:
            logs = logits.double().log_softmax(1)
            own = (logs.exp() * logs).sum(1, keepdim=True)
            rows = torch.cat((torch.ones_like(own), own, logs.exp()), 1)
            splits = (start + torch.arange(len(rows))) % _SPLITS
            sums = rows.new_zeros(_SPLITS, rows.shape[1]).index_add(0, splits, rows)
            self.classes = self.classes + sums

    def half(self, side: int) -> "Features":
        """The even or the odd vectors. The Inception Score stays that of the whole set."""
        return Features({0: self.sides[side]}, [self.rows[side::2]], self.classes)

    def state(self) -> dict[str, Tensor]:
        state = {"rows": self.rows}
        for side, moments in self.sides.items():
            parts = dict(count=torch.tensor(moments.count), mean=moments.mean, root=moments.root)
            state |= {f"{key}{side}": x for key, x in parts.items()}
        return state

    @classmethod
    def restore(cls, state: Mapping[str, Tensor], classes: Tensor) -> Self:
        sides = {
            side: Moments(int(state[f"count{side}"]), state[f"mean{side}"], state[f"root{side}"])
            for side in (0, 1)
        }
        return cls(sides, [state["rows"]], classes)
