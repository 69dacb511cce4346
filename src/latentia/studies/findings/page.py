"""The findings as a page."""

import io
from pathlib import Path

from matplotlib.axes import Axes

from latentia.io.images.sheet import sheet
from latentia.io.images.tensors import to_image
from latentia.io.page import chart, embedded, save_page
from latentia.networks.layers import resize
from latentia.studies.findings.report import (
    Anisotropy,
    EditCurves,
    Finding,
    FindingsReport,
    Inversion,
)


def _draw(grid: list[Axes], finding: Finding) -> None:
    (axes,) = grid
    match finding:
        case Inversion(code_distance=distance, path=path):
            shares = [point.share for point in path]
            axes.plot(shares, [distance * x**2 for x in shares], ".-", label="codes")
            axes.plot(shares, [point.image_distance for point in path], ".-", label="images")
            axes.set(title="Distance, where unrelated samples have 1", xlabel="sampled to inverted")
            axes.legend()
        case Anisotropy(changes=changes):
            axes.barh(range(len(changes)), [*changes.values()], tick_label=[*changes])
            axes.tick_params(axis="y", labelsize=7)
            axes.set(title="The image's change", xlabel="MSE")
        case EditCurves():
            axes.plot(finding.strengths, [*zip(*finding.curves, strict=True)], linewidth=0.8)
            axes.set(title=finding.name, xlabel="standard deviations", ylabel="MSE")


def _sheet(finding: Finding) -> str:
    columns = ([to_image(x) for x in resize(batch, 96)] for batch in finding.pictures.values())
    file = io.BytesIO()
    sheet(list(zip(*columns, strict=True)), list(finding.pictures)).save(file, "PNG")
    return embedded(file)


def write_page(path: Path, name: str, report: FindingsReport) -> None:
    findings = (report.inversion, report.anisotropy, report.direction)
    parts = [(str(x), chart(_draw, 1, x), _sheet(x)) for x in findings]
    save_page(path, "studies/findings/page.html", report.answer, name=name, parts=parts)
