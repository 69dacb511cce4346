"""A comparison in words, and its figures in digits that can be read."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from latentia.analysis.results import listed
from latentia.metrics.labels import label
from latentia.studies.intervals import Difference

if TYPE_CHECKING:
    from latentia.studies.comparison.summary import Comparison

ARROWS = {"lower": " ↓", "higher": " ↑", "nearer zero": " → 0", None: ""}
CLEAR = {"gain": "better", "loss": "worse", "higher": "higher", "lower": "lower"}
_MOST_CLAUSES, _MOST_PLACES = 4, 9


def name_of(path: str) -> str:
    """A figure's label where it starts a line. A user's own name keeps its case."""
    words = label(path)
    return words if words == path else words[0].upper() + words[1:]


def heading(comparison: Comparison, path: str) -> str:
    return name_of(path) + ARROWS[comparison.better[path]]


def answer(comparison: Comparison) -> str:
    """Variants with the same verdicts share a clause, and those that gain most come first."""
    groups: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for name, variant in comparison.variants.items():
        if name != variant.against:
            own = (variant.figures.get(path) for path in comparison.columns)
            verdicts = (x.difference.verdict if x and x.difference else "untested" for x in own)
            groups.setdefault((variant.against, tuple(verdicts)), []).append(f"“{name}”")
    if not groups:
        return "No variant has another as its baseline, so every difference is untested."
    if not comparison.seeds[1:]:
        return f"With one seed every difference is untested{_leader(comparison)}."
    order = sorted(groups, key=lambda key: (-key[1].count("gain"), key[1].count("loss")))
    clauses = [_clause(groups[key], *key, comparison.columns) for key in order[:_MOST_CLAUSES]]
    if rest := sum(len(groups[key]) for key in order[_MOST_CLAUSES:]):
        clauses.append(f"the table has {rest} more, with no more gains than these")
    return f"Over {len(comparison.seeds)} seeds, {'; '.join(clauses)}."


def _clause(names: list[str], against: str, verdicts: Sequence[str], columns: list[str]) -> str:
    subject, verb = listed(names), "are" if names[1:] else "is"
    found = {
        word: [label(path) for path, x in zip(columns, verdicts, strict=True) if x == verdict]
        for verdict, word in CLEAR.items()
    }
    parts = [(word, listed(labels, 3)) for word, labels in found.items() if labels]
    if not parts:
        how = "not clearly different from" if "unclear" in verdicts else "untested against"
        return f"{subject} {verb} {how} “{against}”"
    (word, labels), *others = parts
    rest = "".join(f", {'but' if x == 'worse' else 'and'} {x} in {y}" for x, y in others)
    return f"{subject} {verb} {word} than “{against}” in {labels}{rest}"


def _leader(comparison: Comparison) -> str:
    """The one variant that is best in the first column that can have a best."""
    for path in comparison.columns:
        means = {
            k: x.figures[path].mean for k, x in comparison.variants.items() if path in x.figures
        }
        if (way := comparison.better[path]) and len(means) > 1:
            cost = {k: {"lower": x, "higher": -x}.get(way, abs(x)) for k, x in means.items()}
            best, second, *_ = sorted(cost, key=cost.__getitem__)
            if cost[best] < cost[second]:
                return f"; in that seed, “{best}” has the best {label(path)}"
    return ""


def means(comparison: Comparison, path: str) -> list[str]:
    """A column's cells. They share their decimals, and have enough to show the seeds' spread."""
    own = [variant.figures.get(path) for variant in comparison.variants.values()]
    sizes, spread = [abs(x.mean) for x in own if x], max(x and x.std or 0 for x in own)
    largest = max(sizes, default=0)
    shown = min(_places(spread, 2), _places(largest, 5)) if spread else _places(largest, 4)
    places = max(shown, _places(largest, 3), *(_places(x, 2) for x in sizes))
    return [
        " ± ".join(_digits(n, places) for n in (x.mean, x.std) if n is not None) if x else "missing"
        for x in own
    ]


def differences(comparison: Comparison, names: Sequence[str], path: str) -> list[str]:
    """A column's cells for these variants, all in one unit."""
    relative, cells = _suits_per_cents(comparison, path), []
    for variant in map(comparison.variants.__getitem__, names):
        if (figure := variant.figures.get(path)) and figure.difference:
            baseline = comparison.variants[variant.against].figures[path].mean
            scale = (100 / baseline, "%") if relative else (1.0, "")
            cells.append(_difference(figure.difference, *scale))
        else:
            cells.append("missing")
    return cells


def _difference(gap: Difference, scale: float, unit: str) -> str:
    """Such as "better by 12% (9% to 15%)"."""
    mean, ends = gap.mean * scale, [end * scale for end in gap.interval or ()]
    size = max(map(abs, [mean, *ends]))
    places = _places(size, 2)
    if ends and ends[0] != ends[1]:
        # Enough to tell the ends from each other, and from zero.
        finest = min(x for x in (ends[1] - ends[0], *map(abs, ends)) if x)
        places = min(max(places, _places(finest, 1)), places + 2)
    if gap.verdict in CLEAR:
        by, low, high = (_digits(x, places) + unit for x in (abs(mean), *sorted(map(abs, ends))))
        return f"{CLEAR[gap.verdict]} by {by} ({low} to {high})"
    signed = " to ".join("+" * (x > 0) + _digits(x, places) + unit for x in ends or [mean])
    return f"{'no clear difference' if ends else 'untested'} ({signed})"


def _suits_per_cents(comparison: Comparison, path: str) -> bool:
    """Errors and distances do, unless one is many times another or below zero."""
    own = [x.figures[path] for x in comparison.variants.values() if path in x.figures]
    sizes, positive = [x.mean for x in own], all(min(x.values) > 0 for x in own)
    return comparison.better[path] == "lower" and positive and max(sizes) < 10 * min(sizes)


def _places(size: float, digits: int) -> int:
    """The decimals that show so many digits."""
    return max(0, digits - 1 - math.floor(math.log10(size))) if size else 0


def _digits(value: float, places: int) -> str:
    plain = places <= _MOST_PLACES and abs(value) < 1e9
    return (f"{value:.{places}f}" if plain else f"{value:.3g}").replace("-", "−")
