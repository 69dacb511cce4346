"""Variants' scores over seeds, and each one's difference from its baseline."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any

from latentia.analysis.results import Result
from latentia.metrics.registry import Better, added
from latentia.metrics.results import Evaluation, Unscored
from latentia.metrics.tables import by_path
from latentia.studies.comparison import tables, wording
from latentia.studies.intervals import Difference, paired_difference

# For each variant, each figure's value at each seed.
Values = Mapping[str, Mapping[str, list[float]]]

_USUAL = (
    *("reconstruction.mse", "reconstruction.ssim", "reconstruction.lpips"),
    *("round_trip.mse", "round_trip.change_mse"),
    *("generation.real.frechet", "generation.real.fid", "generation.reconstructions.frechet"),
)


@dataclass(frozen=True, kw_only=True)
class Figure(Result):
    """One score over the seeds. One seed gives no `std`, and a baseline has no `difference`."""

    mean: float
    std: float | None
    difference: Difference | Unscored = None
    values: list[float]


@dataclass(frozen=True)
class Compared(Result):
    """A variant's `figures` by their paths, compared with those of the variant `against`."""

    against: str
    figures: dict[str, Figure]


@dataclass(frozen=True)
class Comparison(Result):
    """Variants over seeds, with intervals at the confidence `level`.

    Attributes:
        columns: The figures that its tables show.
        better: Which way each of those should go.
        notes: How they were measured.
    """

    title: str
    baseline: str
    seeds: list[int]
    level: float
    columns: list[str]
    better: dict[str, Better]
    notes: list[str]
    variants: Mapping[str, Compared]

    @property
    def answer(self) -> str:
        """The result in one sentence."""
        return wording.answer(self)

    def markdown(self) -> str:
        """What the command prints: the answer, the means and the differences."""
        return tables.markdown(self)

    def csv(self) -> str:
        """A row for each variant and column, with every digit."""
        return tables.csv(self)

    def latex(self) -> str:
        """The means and the differences as two tables, which need no package."""
        return tables.latex(self)

    def as_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {"answer": self.answer} | super().as_dict()


def by_figure(seeds: Sequence[Mapping[str, float]]) -> dict[str, list[float]]:
    """The figures that every seed has."""
    return {path: [s[path] for s in seeds] for path in seeds[0] if all(path in s for s in seeds)}


def usual_columns(values: Values) -> list[str]:
    measured = {path for own in values.values() for path in own}
    usual = [*_USUAL, *(f"{x}.{k}" for x in ("reconstruction", "generation.real") for k in added())]
    return [path for path in usual if path in measured] or sorted(measured)[:6]


def figures(
    values: Values, name: str, against: str, better: Mapping[str, Better]
) -> dict[str, Figure]:
    baseline, found = {} if name == against else values[against], {}
    for path, seeds in values[name].items():
        gap = paired_difference(seeds, baseline[path], better[path]) if path in baseline else None
        std = stdev(seeds) if seeds[1:] else None
        found[path] = Figure(mean=fmean(seeds), std=std, difference=gap, values=seeds)
    return found


def footnotes(
    scores: Sequence[Evaluation], baseline: Mapping[str, list[float]], columns: Sequence[str]
) -> Iterator[str]:
    """Each column's path, method, counts and floor. The baseline's `scores` come first."""
    first, values = scores[0], by_path(scores[0].as_dict())
    missing = {name: cause for each in scores for name, cause in each.missing.items()}
    images = [*dict.fromkeys(f"{x.count} images: {x.preprocessing}." for x in scores)]
    if images[1:]:
        yield "The runs were not all scored alike, which can itself make a difference."
    yield from images
    for path in columns:
        part, _, metric = path.rpartition(".")
        methods = [*dict.fromkeys(filter(None, (x.methods.get(metric) for x in scores)))]
        facts = [missing.get(metric) or "; or, for other runs, ".join(methods)]
        if floor := baseline.get(f"{part}.floor.{metric}"):
            own, other = values[f"{part}.counts"], values[f"{part}.floor.counts"]
            facts.append(
                "{} against {}; floor {:.4g} at {} against {}".format(*own, fmean(floor), *other)
            )
        said = "; ".join(filter(None, facts))
        yield f"{wording.name_of(path)} is {path}{f': {said}' if said else '.'}"
    yield from first.notes
