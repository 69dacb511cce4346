"""The findings as a page."""

import io
from collections.abc import Mapping
from pathlib import Path

from matplotlib.axes import Axes

from latentia.io.images.sheet import sheet
from latentia.io.images.tensors import to_image
from latentia.io.page import chart, embedded, save_page
from latentia.networks.layers import resize
from latentia.studies.findings.findings import Finding
from latentia.studies.findings.measure import verdicts


def _inversion(grid: list[Axes], finding: Finding) -> None:
    facts = finding.facts
    shares, images = zip(*(point.values() for point in facts["path"]), strict=True)
    grid[0].plot(shares, [facts["code_distance"] * x**2 for x in shares], ".-", label="codes")
    grid[0].plot(shares, images, ".-", label="images")
    grid[0].set(title="Distance, where unrelated samples have 1", xlabel="sampled to inverted")
    grid[0].legend()


def _anisotropy(grid: list[Axes], finding: Finding) -> None:
    changes = finding.facts["changes"]
    grid[0].barh(range(len(changes)), list(changes.values()), tick_label=list(changes))
    grid[0].tick_params(axis="y", labelsize=7)
    grid[0].set(title="The image's change", xlabel="MSE")


def _direction(grid: list[Axes], finding: Finding) -> None:
    facts = finding.facts
    for curve in facts["curves"]:
        grid[0].plot(facts["strengths"], curve, linewidth=0.8)
    grid[0].set(title=facts["name"], xlabel="standard deviations", ylabel="MSE")


def _sheet(finding: Finding) -> str:
    columns = ([to_image(x) for x in resize(batch, 96)] for batch in finding.pictures.values())
    file = io.BytesIO()
    sheet(list(zip(*columns, strict=True)), list(finding.pictures)).save(file, "PNG")
    return embedded(file)


def write_page(path: Path, name: str, findings: Mapping[str, Finding]) -> None:
    drawings = (_inversion, _anisotropy, _direction)
    parts = [
        {"verdict": verdict, "chart": chart(draw, 1, finding), "sheet": _sheet(finding)}
        for draw, finding, verdict in zip(
            drawings, findings.values(), verdicts(findings), strict=True
        )
    ]
    save_page(path, "studies/findings/page.html", name=name, parts=parts)
