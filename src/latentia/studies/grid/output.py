"""A study's files: its table, plots and picture grids."""

import re
from collections.abc import Mapping
from pathlib import Path

from torch import Tensor

from latentia.io.files import MARK, atomic_write, require_ours, write_json
from latentia.io.images.write import output_paths
from latentia.io.plots import panels
from latentia.metrics.output import plot_editing, save_rows
from latentia.metrics.registry import better
from latentia.studies.grid.summary import StudySummary
from latentia.studies.grid.tables import ARROWS

_COLOURS = {"gain": "tab:green", "loss": "tab:red"}


class StudyFiles:
    """The files of the study `name`. Checked before any work."""

    def __init__(self, out: Path, name: str) -> None:
        name = re.sub(r"[/\\:]", "_", name)
        self.json, self.table = out / f"{name}.json", out / f"{name}.md"
        require_ours(self.json)
        require_ours(self.table)
        kinds = ("plots", "editing", "reconstructions", "samples", "edits")
        paths = output_paths([f"{name}-{kind}.png" for kind in kinds], out)
        self.pictures = dict(zip(kinds, paths, strict=True))

    def write(self, summary: StudySummary) -> None:
        write_json(self.json, summary.as_dict())
        with atomic_write(self.table) as file:
            file.write(f"<!-- {MARK} -->\n{summary.markdown()}\n".encode())
        for path in self.pictures.values():
            path.unlink(missing_ok=True)
        _plot(self.pictures["plots"], summary)
        runs = {name: [run.scores for run in x.runs] for name, x in summary.variants.items()}
        plot_editing(self.pictures["editing"], {k: x for k, x in runs.items() if x[0].editing})
        self._grids({name: own[0].pictures for name, own in runs.items()})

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
    with panels(path, len(columns), 3, min(1.2 + 0.28 * len(variants), 30)) as grid:
        for index, (axes, column) in enumerate(zip(grid, columns, strict=True)):
            axes.set_title(column + ARROWS[better(column)], fontsize=9)
            names = list(variants) if index % 3 == 0 else [""] * len(variants)
            axes.set_yticks(range(len(variants)), names)
            axes.set_ylim(len(variants) - 0.5, -0.5)
            axes.locator_params("x", nbins=4)
            for row, (name, variant) in enumerate(variants.items()):
                if figure := variant.figures.get(column):
                    gap = figure.difference
                    low, high = gap.interval if gap and gap.interval else (0, 0)
                    colour = _COLOURS.get(gap.verdict if gap else "", "tab:gray")
                    axes.errorbar(figure.mean, row, None, (high - low) / 2, "D", color=colour)
                    axes.plot(figure.values, [row] * len(figure.values), "k.", zorder=3)
                    if name == variant.against:
                        axes.axvline(figure.mean, color="tab:gray", linestyle=":")
