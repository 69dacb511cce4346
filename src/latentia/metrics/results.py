"""An evaluation's results. Their fields are the keys of its JSON."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from pydantic import InstanceOf, TypeAdapter, model_validator
from torch import Tensor

from latentia.analysis.diagnosis.report import Gaussianity
from latentia.analysis.results import Result
from latentia.metrics import tables

# What was not scored is None. Type checkers read Any, which spares callers a check for None on what
# they asked for.
if TYPE_CHECKING:
    Unscored: TypeAlias = Any
else:
    Unscored = None


@dataclass(frozen=True)
class Spread(Result):
    """The mean and standard deviation of a score."""

    mean: float
    std: float


class _ByMetric(Result):
    """Scores that JSON holds beside the other fields, and that are attributes too."""

    def as_dict(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in super().as_dict().items():
            found |= value if key == "metrics" else {key: value}
        return found

    def _metric(self, name: str) -> Any:
        # pickle and copy look for attributes before there are any.
        metrics = vars(self).get("metrics", {})
        if name not in metrics:
            raise AttributeError(f"{name} was not scored. These were: {', '.join(metrics)}.")
        return metrics[name]

    @model_validator(mode="before")
    @classmethod
    def _gather(cls: Any, stored: dict[str, Any]) -> dict[str, Any]:
        own = {each.name for each in fields(cls)}
        return stored | {"metrics": {k: x for k, x in stored.items() if k not in own}}


@dataclass(frozen=True)
class SetScores(_ByMetric):
    """One set of pictures against another. Each metric is an attribute, such as `frechet`.

    Attributes:
        counts: The numbers of made and of real pictures.
        metrics: Every score by its name.
        floor: What real pictures score in place of the made ones.
    """

    counts: list[int]
    metrics: dict[str, float | Spread]
    floor: "SetScores | Unscored" = None

    @property
    def inception_score(self) -> Spread:
        """Over ten splits."""
        return self._metric("inception_score")

    def __getattr__(self, name: str) -> float:
        return self._metric(name)


@dataclass(frozen=True, kw_only=True)
class PairScores(_ByMetric):
    """Each picture against its original. Each metric is an attribute, such as `mse`.

    Attributes:
        strength: That of the edit, for a point of an editing curve.
        metrics: Every score by its name, over the pictures.
        distribution: The same pictures as a set, against the originals.
    """

    strength: int | float | None = None
    metrics: dict[str, Spread]
    distribution: SetScores | Unscored = None

    def __getattr__(self, name: str) -> Spread:
        return self._metric(name)


@dataclass(frozen=True)
class GenerationScores(Result):
    """`count` samples against each reference.

    Attributes:
        nearest: By `pixels` and by `dino`, the `median` distance to the nearest training image,
            and the share of samples that are `closer` than 99% of unseen images.
    """

    count: int
    real: SetScores | Unscored = None
    reconstructions: SetScores | Unscored = None
    training: SetScores | Unscored = None
    training_reconstructions: SetScores | Unscored = None
    nearest: dict[str, SetScores] | Unscored = None


@dataclass(frozen=True, kw_only=True)
class Evaluation(Result):
    """The scores of `count` images. A part that was not scored is None.

    Attributes:
        round_trip: Over all edits; `round_trips` has each alone, by its NAME=STRENGTH.
        editing: Each direction's curve.
        latent: `diagnose`'s figures for the images' codes.
        decoder: The model's fingerprint.
        size: The side at which pictures were scored.
        methods: How each metric was computed.
        missing: Why each absent metric could not be had.
        pictures: The first few of each kind that was scored, (B, 3, H, W) in [-1, 1].
    """

    count: int
    reconstruction: PairScores | Unscored = None
    masked: PairScores | Unscored = None
    round_trip: PairScores | Unscored = None
    round_trips: dict[str, PairScores] | Unscored = None
    editing: dict[str, list[PairScores]] | Unscored = None
    latent: Gaussianity | Unscored = None
    generation: GenerationScores | Unscored = None
    decoder: str | None = None
    seed: int | None = None
    size: int
    preprocessing: str
    methods: dict[str, str]
    missing: dict[str, str]
    notes: list[str]
    pictures: dict[str, InstanceOf[Tensor]] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """The reverse of `as_dict`."""
        return TypeAdapter(cls).validate_python(stored)

    def figures(self) -> dict[str, float]:
        """Every figure by its path, such as `reconstruction.mse`. A mean stands for its score."""
        return tables.figures(self.as_dict())

    def lines(self) -> Iterator[str]:
        """What the command prints."""
        return tables.lines(self.as_dict())
