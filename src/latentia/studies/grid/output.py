"""A study's table, plots and picture grids."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import fmean

from latentia.io.files import MARK, atomic_write, require_ours, write_json
from latentia.io.images.write import output_paths
from latentia.io.plots import panels
from latentia.metrics.collection import Scores
from latentia.metrics.evaluate import Result
from latentia.metrics.output import figures, plot_editing, save_rows, sections
from latentia.studies.grid.summary import Summary, better

_ARROWS = {"lower": " ↓", "higher": " ↑", "nearer zero": " → 0", None: ""}
_COLOURS = {"gain": "tab:green", "loss": "tab:red"}


class Outputs:
    """The files of the study `name`. Checked before any work."""

    def __init__(self, out: Path, name: str) -> None:
        name = re.sub(r"[/\\:]", "_", name)
        self.json, self.table = out / f"{name}.json", out / f"{name}.md"
        require_ours(self.json)
        require_ours(self.table)
        kinds = ("plots", "editing", "reconstructions", "samples", "edits")
        paths = output_paths([f"{name}-{kind}.png" for kind in kinds], out)
        self.pictures = dict(zip(kinds, paths, strict=True))

    def write(self, summary: Summary, first: Mapping[str, Result]) -> None:
        """`first` holds each variant's result at the first seed, for its pictures."""
        write_json(self.json, summary)
        with atomic_write(self.table) as file:
            file.write(f"<!-- {MARK} -->\n{markdown(summary)}\n".encode())
        for path in self.pictures.values():
            path.unlink(missing_ok=True)
        _plot(self.pictures["plots"], summary)
        curves = {
            name: _mean_curves([run["scores"]["editing"] for run in variant["runs"]])
            for name, variant in summary["variants"].items()
            if "editing" in variant["runs"][0]["scores"]
        }
        plot_editing(self.pictures["editing"], curves)
        self._grids(first)

    def _grids(self, first: Mapping[str, Result]) -> None:
        """The same pictures from each variant, one row above the other."""
        kinds = dict.fromkeys(kind for result in first.values() for kind in result.pictures)
        inputs = {k: x for r in first.values() for k, x in r.pictures.items() if "input" in k}
        edit = next((kind for kind in kinds if "=" in kind), "")
        grids = {
            "reconstructions": ["input", "reconstruction", "masked input", "masked"],
            "samples": ["samples"],
            "edits": ["input", edit, f"{edit} undone", "masked and edited"],
        }
        for grid, wanted in grids.items():
            shown = [kind for kind in wanted if kind in kinds]
            made = [kind for kind in shown if kind not in ("input", "masked input")]
            rows = {}
            for kind in shown:
                if kind not in made:
                    rows[kind] = inputs[kind]
                    continue
                for name, result in first.items():
                    if kind in result.pictures:
                        rows[f"{name}: {kind}" if made[1:] else f"{name} "] = result.pictures[kind]
            if made:
                save_rows(self.pictures[grid], rows)


def _mean_curves(seeds: list[dict[str, list[Scores]]]) -> dict[str, list[Scores]]:
    def mean(points: tuple[Scores, ...]) -> Scores:
        flat = [figures(point | point.get("distribution", {})) for point in points]
        means = {key: fmean(each[key] for each in flat) for key in flat[0]}
        return means | {"strength": points[0]["strength"]}

    return {
        name: [mean(points) for points in zip(*(seed[name] for seed in seeds), strict=True)]
        for name in seeds[0]
        if all(name in seed for seed in seeds)
    }


def _plain(text: str) -> str:
    """Users' words, with nothing left that Markdown or a terminal would act on."""
    printable = "".join(c if c.isprintable() else " " for c in text)
    return re.sub(r"([\\`*\[\]<>|&#~$]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", printable)


def markdown(summary: Summary) -> str:
    columns, variants = summary["columns"], summary["variants"]
    head = ["Variant", *(_plain(path) + _ARROWS[better(path)] for path in columns)]

    def table(rows: Mapping[str, list[str]]) -> Iterator[str]:
        cells = [head, ["---"] * len(head), *([_plain(k), *row] for k, row in rows.items())]
        yield from (f"| {' | '.join(row)} |" for row in cells)

    means = {k: [_mean(v["figures"].get(path)) for path in columns] for k, v in variants.items()}
    gaps = {
        name: [_gap(variant["figures"].get(path, {}).get("difference")) for path in columns]
        for name, variant in variants.items()
        if name != variant["against"] and summary["seeds"][1:]
    }
    seeds, several = ", ".join(map(str, summary["seeds"])), len(summary["seeds"]) > 1
    over = f"Mean ± deviation over {summary['seeds_vary']} seeds {seeds}."
    alone = f"Seed {seeds} alone, so every difference is untested."
    text = [f"# {_plain(summary['title'] or 'Study')}", "", over if several else alone, ""]
    text += table(means)
    if gaps:
        rivals = {_plain(variants[name]["against"]) for name in gaps}
        if len(rivals) > 1:
            gaps = {f"{name} − {variants[name]['against']}": row for name, row in gaps.items()}
        text += [
            "",
            f"Differences from {', '.join(sorted(rivals))}, with {summary['level']:.0%} "
            "intervals paired by seed. No correction is made for their number.",
            "",
            *table(gaps),
        ]
    return "\n".join([*text, "", *_account(summary)])


def _mean(figure: Summary | None) -> str:
    if figure is None:
        return "missing"
    return f"{figure['mean']:.4g}" + ("" if figure["std"] is None else f" ± {figure['std']:.2g}")


def _gap(difference: Summary | None) -> str:
    if difference is None:
        return "missing"
    if difference["interval"] is None:
        return f"{difference['mean']:+.3g} untested"
    low, high = difference["interval"]
    return f"{difference['mean']:+.3g} ({low:+.3g} to {high:+.3g}) {difference['verdict']}"


def _account(summary: Summary) -> Iterator[str]:
    """The baseline's method, counts and floor for each column."""
    baseline = summary["variants"][summary["baseline"]]
    scores = baseline["runs"][0]["scores"]
    yield f"- {scores['count']} images: {scores['preprocessing']}."
    tables = dict(sections(scores))
    for path in summary["columns"]:
        prefix, metric = path[: path.rfind(".") + 1], path.rpartition(".")[2]
        facts = [summary["missing"].get(metric) or scores["methods"].get(metric)]
        if floor := baseline["figures"].get(f"{prefix}floor.{metric}"):
            pair = (tables[prefix]["counts"], tables[f"{prefix}floor."]["counts"])
            own, other = ("{} against {}".format(*counts) for counts in pair)
            facts.append(f"{own}; floor {floor['mean']:.4g} at {other}")
        if any(facts):
            yield f"- {_plain(path)}: {_plain('; '.join(filter(None, facts)))}"
    yield from (f"- {_plain(note)}" for note in scores["notes"])


def _plot(path: Path, summary: Summary) -> None:
    """Each seed as a dot, and the difference's interval as a bar around the mean."""
    variants = summary["variants"]
    columns = [c for c in summary["columns"] if any(c in v["figures"] for v in variants.values())]
    if not columns:
        return
    with panels(path, len(columns), 3, min(1.2 + 0.28 * len(variants), 30)) as grid:
        for index, (axes, column) in enumerate(zip(grid, columns, strict=True)):
            axes.set_title(column + _ARROWS[better(column)], fontsize=9)
            names = list(variants) if index % 3 == 0 else [""] * len(variants)
            axes.set_yticks(range(len(variants)), names)
            axes.set_ylim(len(variants) - 0.5, -0.5)
            axes.locator_params("x", nbins=4)
            for row, (name, variant) in enumerate(variants.items()):
                if figure := variant["figures"].get(column):
                    gap = figure.get("difference", {})
                    low, high = gap.get("interval") or (0, 0)
                    colour = _COLOURS.get(gap.get("verdict"), "tab:gray")
                    axes.errorbar(figure["mean"], row, None, (high - low) / 2, "D", color=colour)
                    axes.plot(figure["values"], [row] * len(figure["values"]), "k.", zorder=3)
                    if name == variant["against"]:
                        axes.axvline(figure["mean"], color="tab:gray", linestyle=":")
