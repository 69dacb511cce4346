"""A diagnosis as one HTML file that needs no other."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse
from matplotlib.ticker import LogFormatter
from scipy import stats
from sklearn.manifold import TSNE
from torch import Tensor

from latentia.analysis.diagnosis.diagnosis import Diagnosis
from latentia.analysis.diagnosis.projections import sparse_projections
from latentia.analysis.diagnosis.report import DiagnosisReport
from latentia.io.page import chart, save_page

_DOTS = 1_000


def _spectrum(grid: list[Axes], subject: Diagnosis) -> None:
    shares = subject.pca.variances.numpy() / subject.pca.total
    numbers = np.arange(1, len(shares) + 1)
    grid[0].semilogy(numbers, shares, ".-", markersize=3)
    # The default labels are TeX, which `panels` does not parse.
    grid[0].yaxis.set_major_formatter("{x:g}")
    grid[0].yaxis.set_minor_formatter(LogFormatter())
    grid[0].set(title="Share of the variance", xlabel="principal axis")
    grid[1].plot(numbers, shares.cumsum(), ".-", markersize=3)
    grid[1].set(title="Added up", xlabel="principal axis", ylim=(0, 1.02))


def draw_projection(axes: Axes, values: Tensor) -> None:
    """A histogram of standardised values, under the normal curve."""
    edges = np.linspace(-5, 5, min(61, max(11, 2 * int(len(values) ** 0.5))))
    counts, _ = np.histogram(values.numpy(), edges)
    axes.stairs(counts / len(values) / (edges[1] - edges[0]), edges, fill=True, alpha=0.7)
    curve = np.linspace(-5, 5, 200)
    axes.plot(curve, stats.norm.pdf(curve), "k--", linewidth=1)


def _projections(grid: list[Axes], subject: Diagnosis) -> None:
    for axes, values in zip(grid, sparse_projections(subject.codes, len(grid)).T, strict=True):
        draw_projection(axes, values)
        gap = stats.kstest(values.numpy(), "norm", method="asymp").statistic
        axes.set_title(f"Largest gap from the normal CDF: {gap:.3f}")


def _maps(grid: list[Axes], subject: Diagnosis) -> None:
    pca = subject.pca
    scores = ((subject.shuffled(_DOTS) - pca.mean) @ pca.axes[:50].T / pca.total**0.5).numpy()
    scores = np.pad(scores, ((0, 0), (0, max(0, 2 - scores.shape[1]))))
    grid[0].scatter(scores[:, 0], scores[:, 1], s=6, alpha=0.5)
    width, height = 2 * stats.chi(2).ppf(0.95) * scores[:, :2].std(0)
    grid[0].add_patch(Ellipse((0, 0), width, height, fill=False, linestyle="--"))
    grid[0].set_title("PCA, with a Gaussian's 95% ellipse")
    tsne = TSNE(perplexity=min(30, len(scores) / 4), max_iter=500, init="random", random_state=0)
    x, y = tsne.fit_transform(scores).T
    grid[1].scatter(x, y, s=6, alpha=0.5)
    grid[1].set(title="t-SNE", xticks=[], yticks=[])


def write_page(path: Path, report: DiagnosisReport, subjects: Sequence[Diagnosis]) -> None:
    sets = [*report.sets, *(x.per_position for x in report.sets if x.per_position)]
    subjects = [*subjects, *(x.per_position for x in subjects if x.per_position)]
    drawings = {"spectrum": (_spectrum, 2), "projections": (_projections, 4), "maps": (_maps, 2)}
    charts = [{name: chart(*x, subject) for name, x in drawings.items()} for subject in subjects]
    facts = {"sets": sets, "charts": charts, "ranking": report.ranking}
    save_page(path, "analysis/diagnosis/page.html", report.answer, **facts)
