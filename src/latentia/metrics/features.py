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
    """The moments of all vectors added, and the first `KEPT` themselves.

    Attributes:
        sides: The moments of the even and of the odd vectors.
    """

    sides: dict[int, Moments] = field(default_factory=dict)
    kept: list[Tensor] = field(default_factory=list)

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

    def add(self, vectors: Tensor) -> None:
        start = self.count
        if start < KEPT:
            self.kept.append(vectors[: KEPT - start].clone())
        for offset in range(min(2, len(vectors))):
            side, new = (start + offset) % 2, Moments.of(vectors[offset::2])
            self.sides[side] = self.sides[side] + new if side in self.sides else new

    def half(self, side: int) -> "Features":
        return Features({0: self.sides[side]}, [self.rows[side::2]])

    def state(self) -> dict[str, Tensor]:
        state = {"rows": self.rows}
        for side, moments in self.sides.items():
            count = torch.tensor(moments.count)
            state |= {
                f"count{side}": count,
                f"mean{side}": moments.mean,
                f"root{side}": moments.root,
            }
        return state

    @classmethod
    def restore(cls, state: Mapping[str, Tensor]) -> Self:
        sides = {
            side: Moments(int(state[f"count{side}"]), state[f"mean{side}"], state[f"root{side}"])
            for side in (0, 1)
        }
        return cls(sides, [state["rows"]])


def tally_classes(logits: Tensor, start: int) -> Tensor:
    """Sums for the Inception Score, to which image `start + i` adds in split `(start + i) % 10`.

    Each split's row holds its count, its sum of p·log p, and its sum of p. Tallies add up.
    """
    logs = logits.double().log_softmax(1)
    own = (logs.exp() * logs).sum(1, keepdim=True)
    rows = torch.cat((torch.ones_like(own), own, logs.exp()), 1)
    splits = (start + torch.arange(len(rows))) % _SPLITS
    return rows.new_zeros(_SPLITS, rows.shape[1]).index_add(0, splits, rows)


def inception_score(tally: Tensor) -> dict[str, float]:
    """exp(mean KL(p(y|x) ‖ p(y))), as its mean and deviation over ten splits."""
    used = tally[tally[:, 0] > 0]
    means = used[:, 1:] / used[:, :1]
    scores = (means[:, 0] - torch.xlogy(means[:, 1:], means[:, 1:]).sum(1)).exp()
    return {"mean": float(scores.mean()), "std": float(scores.std(correction=0))}
