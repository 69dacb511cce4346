"""The figures of the three findings, and what they come to in words."""

from dataclasses import dataclass, field
from math import inf

from torch import Tensor

from latentia.analysis.results import Result

# Equal steps whose effects differ by less than this factor count as alike.
_ALIKE = 2


def _times(ratio: float | None) -> str:
    return "endlessly more than" if ratio in (None, inf) else f"{ratio:,.1f} times as much as"


@dataclass(frozen=True)
class Finding(Result):
    """Figures, and `pictures` of the first few samples under their captions."""

    pictures: dict[str, Tensor] = field(repr=False, compare=False)


@dataclass(frozen=True)
class PathPoint(Result):
    """The image's distance at a `share` of the way from the sampled code to the inverted one."""

    share: float
    image_distance: float


@dataclass(frozen=True)
class Inversion(Finding):
    """Squared distances of inversions from their samples, over those between unrelated samples."""

    code_distance: float
    image_distance: float
    path: list[PathPoint]

    def __str__(self) -> str:
        return (
            f"The squared distance from a sampled code to its inversion is {self.code_distance:.1%}"
            f" of that between unrelated ones; for their images it is {self.image_distance:.1%}."
        )


@dataclass(frozen=True)
class Anisotropy(Finding):
    """The images' mean squared `changes` under a step of one `length`, least first.

    Attributes:
        ratio: The greatest over the least, unless that is zero.
    """

    length: float
    changes: dict[str, float]
    ratio: float | None

    def __str__(self) -> str:
        least, *_, most = self.changes
        times = _times(self.ratio)
        return f"A step along {most} changes the image {times} an equal step along {least}."


@dataclass(frozen=True)
class EditCurves(Finding):
    """For each sample, the image's mean squared change at each strength of the edit `name`.

    Attributes:
        turning_back: The share of curves that shrink somewhere as the edit grows.
        ratio: At strength 2, the greatest change over the least, unless that is zero.
    """

    strengths: list[int]
    curves: list[list[float]]
    turning_back: float
    ratio: float | None
    name: str

    def __str__(self) -> str:
        return (
            f"{self.name}=2 changes one image {_times(self.ratio)} another. In "
            f"{self.turning_back:.0%} of images, the change shrinks somewhere as the edit grows."
        )


@dataclass(frozen=True)
class FindingsReport(Result):
    """What `findings` measures."""

    inversion: Inversion
    anisotropy: Anisotropy
    direction: EditCurves

    @property
    def answer(self) -> str:
        """The result in one sentence."""
        ratio = max(self.anisotropy.ratio or inf, self.direction.ratio or inf)
        return (
            f"Distance between codes is a {'fair' if ratio < _ALIKE else 'poor'} guide to distance "
            f"between images: of two equal steps, one can change the image {_times(ratio)} "
            "the other."
        )

    def summary(self) -> list[str]:
        """The lines that the command prints."""
        return [self.answer, "", str(self.inversion), str(self.anisotropy), str(self.direction)]
