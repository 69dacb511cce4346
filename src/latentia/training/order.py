"""Data order and randomness as functions of the seed and the step, which makes resuming exact."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray


def step_seed(seed: int, step: int, rank: int = 0) -> int:
    return int(np.random.SeedSequence([seed, 0, step]).generate_state(rank + 1)[rank])


@lru_cache(maxsize=2)
def _shuffle(seed: int, epoch: int, count: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, 1, epoch]).permutation(count)


def batch_indices(seed: int, step: int, batch_size: int, count: int) -> list[int]:
    """The step's slice of an endless sequence of shuffled epochs."""
    positions = range(step * batch_size, (step + 1) * batch_size)
    return [int(_shuffle(seed, at // count, count)[at % count]) for at in positions]
