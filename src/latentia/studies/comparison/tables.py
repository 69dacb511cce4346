"""A comparison as Markdown, CSV and LaTeX. Users' names stay text in each."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Mapping
from csv import writer
from typing import TYPE_CHECKING
from unicodedata import lookup
from urllib.parse import quote

from latentia.studies.comparison import wording

if TYPE_CHECKING:
    from latentia.studies.comparison.summary import Comparison

CSV_HEADER = "variant,score,seeds,mean,std,against,difference,low,high,verdict"
_TEX = {
    **{char: f"\\{char}" for char in "#$%&_{}"},
    # After a row's end, these would be taken for its options.
    **{char: f"{{{char}}}" for char in "[]*"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": "$<$", ">": "$>$", "|": "$|$", "“": "``", "”": "''", "−": "$-$", "±": r"$\pm$"},
    **{"↓": r"$\downarrow$", "↑": r"$\uparrow$", "→": r"$\to$"},
    # pdfLaTeX has no Greek letters in text, and variants are often named after them.
    **{lookup(f"GREEK SMALL LETTER {x}"): rf"$\{x}$" for x in ("alpha", "beta", "gamma", "sigma")},
    "λ": r"$\lambda$",
}


def _tables(comparison: Comparison) -> Iterator[tuple[str, list[list[str]]]]:
    """The means and then any differences, each with its caption."""
    columns, variants, seeds = comparison.columns, comparison.variants, comparison.seeds
    head = ["Variant", *(wording.heading(comparison, path) for path in columns)]
    kind = f"{comparison.seeds_vary} " if hasattr(comparison, "seeds_vary") else ""
    caption = f"Mean ± standard deviation over {kind}seeds {', '.join(map(str, seeds))}."
    cells = zip(variants, *(wording.means(comparison, path) for path in columns), strict=True)
    yield caption if seeds[1:] else f"Seed {seeds[0]} alone.", [head, *map(list, cells)]
    against = {name: x.against for name, x in variants.items() if name != x.against}
    if against and seeds[1:]:
        first, *others = dict.fromkeys(against.values())
        names = [f"{name}, against {x}" if others else name for name, x in against.items()]
        gaps = (wording.differences(comparison, [*against], path) for path in columns)
        rows = [*map(list, zip(names, *gaps, strict=True))]
        caption = (
            f"Differences from {'each baseline' if others else f'“{first}”'}, with "
            f"{comparison.level:.0%} intervals paired by seed, and not corrected for their number."
        )
        shares = any("%" in cell for row in rows for cell in row[1:])
        yield caption + " Per cents are of the baseline's mean." * shares, [head, *rows]


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text)


def _escaped(text: str) -> str:
    """Users' words, with nothing left that Markdown or a terminal would act on."""
    return re.sub(r"([\\`*\[\]<>|&#~$]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", _printable(text))


def markdown(comparison: Comparison, pictures: Mapping[str, str] | None = None) -> str:
    """`pictures` maps captions to files beside the page. The first is shown, and all are linked."""
    parts = [f"# {_escaped(comparison.title)}"] * bool(comparison.title)
    parts.append(_escaped(comparison.answer))
    for caption, (head, *rows) in _tables(comparison):
        lines = [head, ["---"] * len(head), *rows]
        parts += [
            _escaped(caption),
            "\n".join(f"| {' | '.join(map(_escaped, x))} |" for x in lines),
        ]
    if links := [f"[{caption}]({quote(file)})" for caption, file in (pictures or {}).items()]:
        parts += [f"!{links[0]}", f"Pictures: {', '.join(links)}."]
    notes = "\n".join(f"- {_escaped(note)}" for note in comparison.notes)
    return "\n\n".join(filter(None, [*parts, notes]))


def latex(comparison: Comparison) -> str:
    def tex(text: str) -> str:
        return _printable(text).translate(str.maketrans(_TEX))

    def stacked(name: str, *cells: str) -> list[list[str]]:
        """Intervals go below their verdicts, or few columns would fit a page."""
        verdicts, _, ends = zip(*(cell.partition(" (") for cell in cells), strict=True)
        return [[name, *verdicts], *[["", *(x and f"({x}" for x in ends)]] * any(ends)]

    lines = [f"% {_printable(comparison.answer)}"]
    for caption, (head, *rows) in _tables(comparison):
        body = [" & ".join(map(tex, line)) + r" \\" for row in rows for line in stacked(*row)]
        lines += [r"\begin{table}", r"\centering", rf"\caption{{{tex(caption)}}}", r"\small"]
        lines += [rf"\begin{{tabular}}{{l{'r' * len(head[1:])}}}", r"\hline"]
        lines += [" & ".join(map(tex, head)) + r" \\", r"\hline", *body, r"\hline"]
        lines += [r"\end{tabular}", r"\end{table}"]
    return "\n".join(lines)


def csv(comparison: Comparison) -> str:
    def text(name: str) -> str:
        """A spreadsheet would run a cell that starts as a formula does."""
        return re.sub(r"^(?=\s*[-+=@])", "'", _printable(name))

    file = io.StringIO()
    table = writer(file, lineterminator="\n")
    table.writerow(CSV_HEADER.split(","))
    for name, variant in comparison.variants.items():
        for path in comparison.columns:
            if figure := variant.figures.get(path):
                row = [text(name), text(path), len(figure.values), figure.mean, figure.std]
                if gap := figure.difference:
                    row += [
                        text(variant.against),
                        gap.mean,
                        *(gap.interval or ("", "")),
                        gap.verdict,
                    ]
                table.writerow(row if gap else row + [""] * 5)
    return file.getvalue().rstrip("\n")
