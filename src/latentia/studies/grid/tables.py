"""A study's summary as Markdown."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING

from latentia.metrics.registry import better
from latentia.metrics.tables import by_path

if TYPE_CHECKING:
    from latentia.studies.grid.summary import Figure, StudySummary, VariantSummary

ARROWS = {"lower": " ↓", "higher": " ↑", "nearer zero": " → 0", None: ""}


def _escaped(text: str) -> str:
    """Users' words, with nothing left that Markdown or a terminal would act on."""
    printable = "".join(c if c.isprintable() else " " for c in text)
    return re.sub(r"([\\`*\[\]<>|&#~$]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", printable)


def markdown(summary: StudySummary) -> str:
    columns, several = summary.columns, len(summary.seeds) > 1
    head = ["Variant", *(_escaped(path) + ARROWS[better(path)] for path in columns)]

    def table(rows: Mapping[str, VariantSummary], cell: Callable[[Figure], str]) -> list[str]:
        cells = [head, ["---"] * len(head)]
        for name, variant in rows.items():
            figures = map(variant.figures.get, columns)
            cells.append([_escaped(name), *(cell(x) if x else "missing" for x in figures)])
        return [f"| {' | '.join(row)} |" for row in cells]

    seeds = ", ".join(map(str, summary.seeds))
    over = f"Mean ± deviation over {summary.seeds_vary} seeds {seeds}."
    alone = f"Seed {seeds} alone, so every difference is untested."
    text = [f"# {_escaped(summary.title or 'Study')}", "", over if several else alone, ""]
    text += table(summary.variants, _mean)
    if compared := {k: x for k, x in summary.variants.items() if several and k != x.against}:
        baselines = {_escaped(variant.against) for variant in compared.values()}
        if len(baselines) > 1:
            compared = {f"{name} − {x.against}": x for name, x in compared.items()}
        caption = (
            f"Differences from {', '.join(sorted(baselines))}, with {summary.level:.0%} "
            "intervals paired by seed. No correction is made for their number."
        )
        text += ["", caption, "", *table(compared, _difference)]
    return "\n".join([*text, "", *_footnotes(summary)])


def _mean(figure: Figure) -> str:
    return f"{figure.mean:.4g}" + ("" if figure.std is None else f" ± {figure.std:.2g}")


def _difference(figure: Figure) -> str:
    if (gap := figure.difference) is None:
        return "missing"
    interval = " ({:+.3g} to {:+.3g})".format(*gap.interval) if gap.interval else ""
    return f"{gap.mean:+.3g}{interval} {gap.verdict}"


def _footnotes(summary: StudySummary) -> Iterator[str]:
    """The baseline's method, counts and floor for each column."""
    baseline = summary.variants[summary.baseline]
    scores = baseline.runs[0].scores
    yield f"- {scores.count} images: {scores.preprocessing}."
    values = by_path(scores.as_dict())
    for path in summary.columns:
        part, _, metric = path.rpartition(".")
        facts = [summary.missing.get(metric) or scores.methods.get(metric)]
        if floor := baseline.figures.get(f"{part}.floor.{metric}"):
            own, other = values[f"{part}.counts"], values[f"{part}.floor.counts"]
            facts.append(
                "{} against {}; floor {:.4g} at {} against {}".format(*own, floor.mean, *other)
            )
        if any(facts):
            yield f"- {_escaped(path)}: {_escaped('; '.join(filter(None, facts)))}"
    yield from (f"- {_escaped(note)}" for note in scores.notes)
