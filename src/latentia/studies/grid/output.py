"""A study's files: its table, plots and picture grids."""

import re
from collections.abc import Mapping
from pathlib import Path
from textwrap import fill
from typing import Any

from matplotlib.figure import Figure
from torch import Tensor

from latentia.io.files import MARK, atomic_write, require_ours, write_json
from latentia.io.images.write import output_paths
from latentia.io.plots import panels
from latentia.metrics.output import plot_editing, save_rows
from latentia.studies.comparison.tables import markdown
from latentia.studies.comparison.wording import heading
from latentia.studies.grid.summary import StudySummary

_VERDICTS = {
    "gain": ("tab:green", "mean, better"),
    "loss": ("tab:red", "mean, worse"),
    **dict.fromkeys(("higher", "lower"), ("tab:blue", "mean, higher or lower")),
    "unclear": ("tab:gray", "mean, no clear difference"),
    "": ("silver", "mean"),
}
_CAPTIONS = {
    "plots": "each seed's scores",
    "editing": "editing curves",
    **{kind: kind for kind in ("reconstructions", "samples", "edits")},
}


class StudyFiles:
    """The files of the study `name`. Checked before any work."""

    def __init__(self, out: Path, name: str) -> None:
        name = re.sub(r"[/\\:]", "_", name)
        self.json, self.table = out / f"{name}.json", out / f"{name}.md"
        require_ours(self.json)
        require_ours(self.table)
        paths = output_paths([f"{name}-{kind}.png" for kind in _CAPTIONS], out)
        self.pictures = dict(zip(_CAPTIONS, paths, strict=True))

    def write(self, summary: StudySummary) -> None:
        write_json(self.json, summary.as_dict())
        for path in self.pictures.values():
            path.unlink(missing_ok=True)
        _plot(self.pictures["plots"], summary)
        runs = {name: [run.scores for run in x.runs] for name, x in summary.variants.items()}
        plot_editing(self.pictures["editing"], {k: x for k, x in runs.items() if x[0].editing})
        self._grids({name: own[0].pictures for name, own in runs.items()})
        made = {_CAPTIONS[kind]: x.name for kind, x in self.pictures.items() if x.exists()}
        with atomic_write(self.table) as file:
            file.write(f"<!-- {MARK} -->\n{markdown(summary, made)}\n".encode())

    def _grids(self, variants: Mapping[str, Mapping[str, Tensor]]) -> None:
        """The same pictures from each variant, one row above the other."""
        kinds = {kind: images for own in variants.values() for kind, images in own.items()}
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
                    rows[kind] = kinds[kind]
                    continue
                for name, own in variants.items():
                    if kind in own:
                        rows[f"{name}: {kind}" if made[1:] else f"{name} "] = own[kind]
            if made:
                save_rows(self.pictures[grid], rows)


def _plot(path: Path, summary: StudySummary) -> None:
    """Each seed as a dot, and the difference's interval as a bar around the mean."""
    variants = summary.variants
    columns = [c for c in summary.columns if any(c in v.figures for v in variants.values())]
    if not columns:
        return
    height = min(1.2 + 0.28 * len(variants), 30)
    with panels(path, len(columns), 3, height) as grid:
        keys: dict[str, Any] = {}
        for index, (axes, column) in enumerate(zip(grid, columns, strict=True)):
            axes.set_title(fill(heading(summary, column), 40), fontsize=9)
            names = list(variants) if index % 3 == 0 else [""] * len(variants)
            axes.set_yticks(range(len(variants)), names)
            axes.set_ylim(len(variants) - 0.5, -0.5)
            axes.locator_params("x", nbins=3)
            axes.ticklabel_format(axis="x", useOffset=False)
            for row, (name, variant) in enumerate(variants.items()):
                if figure := variant.figures.get(column):
                    gap = figure.difference
                    reach = gap.interval[1] - gap.mean if gap and gap.interval else None
                    colour, meaning = _VERDICTS[gap.verdict if reach is not None else ""]
                    keys[meaning] = axes.errorbar(figure.mean, row, None, reach, "D", color=colour)
                    rows = [row] * len(figure.values)
                    (keys["one seed"],) = axes.plot(figure.values, rows, "k.", zorder=3)
                    if name == variant.against:
                        keys["baseline"] = axes.axvline(figure.mean, color="gray", linestyle=":")
        keys = dict(sorted(keys.items()))
        page, across = grid[0].figure, 2 * len(grid[:3])
        assert isinstance(page, Figure)
        bars = f"Bars: {summary.level:.0%} interval of the difference from the baseline"
        page.legend(
            keys.values(),
            keys,
            loc="outside lower center",
            ncols=across,
            fontsize=8,
            title=bars if summary.seeds[1:] else None,
            title_fontsize=8,
        )
        page.set_figheight(page.get_figheight() + 0.3 + 0.2 * -(-len(keys) // across))
