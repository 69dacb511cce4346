"""An evaluation as lines of text, and as files."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from torch import Tensor

from latentia.io.files import require_ours, write_json
from latentia.io.images.sheet import sheet
from latentia.io.images.tensors import to_image
from latentia.io.images.write import output_paths, save_png
from latentia.io.plots import panels
from latentia.metrics.collection import Scores
from latentia.metrics.evaluate import Result
from latentia.networks.layers import resize

CURVES = ("lpips", "mse", "identity", "frechet", "kernel", "precision", "recall", "fid")
_ACCOUNT = ("count", "decoder", "seed", "size", "preprocessing", "methods", "missing", "notes")


def sections(scores: Scores, prefix: str = "") -> Iterator[tuple[str, Scores]]:
    """Every table within the scores, with the prefix of its entries' paths."""
    yield prefix, scores
    for key, value in scores.items():
        if isinstance(value, dict) and "std" not in value:
            yield from sections(value, f"{prefix}{key}.")
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            # A curve's points are named by their first entry, such as the strength.
            for (_, place), *rest in (point.items() for point in value):
                yield from sections(dict(rest), f"{prefix}{key}.{place:g}.")


def figures(scores: Scores) -> dict[str, float]:
    """Every figure by its path, such as `reconstruction.mse`. A mean stands for its score."""
    return {
        prefix + key: value["mean"] if isinstance(value, dict) else value
        for prefix, section in sections(scores)
        for key, value in section.items()
        if isinstance(value, float) or isinstance(value, dict) and "std" in value
    }


def lines(scores: Scores) -> Iterator[str]:
    yield f"{scores['count']} images: {scores['preprocessing']}"
    for part, content in scores.items():
        if part not in (*_ACCOUNT, "editing", "round_trips"):
            yield from ("", part.replace("_", " ").capitalize(), *_section(content, "  "))
    tables = {f"{x['dimensions']} axes": x for x in scores.get("latent", {}).get("mardia", [])}
    yield from _table("Mardia's tests", tables, ("skewness", "z", "p_skewness", "p_kurtosis"))
    tables = dict(scores.get("round_trips", {}))
    columns = ("mse", "added_mse", "lpips", "change_mse", "recovered")
    yield from _table("Each round trip", tables, columns)
    curves = scores.get("editing", {}).items()
    tables = {f"{name}={p['strength']:g}": p for name, points in curves for p in points}
    yield from _table("Editing, against the input", tables, CURVES)
    for title in ("methods", "missing"):
        texts: dict[str, list[str]] = {}
        for name, text in scores[title].items():
            texts.setdefault(text, []).append(name)
        if texts:
            yield from ("", title.capitalize())
            yield from (f"  {', '.join(names)}: {text}" for text, names in texts.items())
    if scores["notes"]:
        yield from ("", *scores["notes"])


def _section(scores: Scores, indent: str) -> Iterator[str]:
    floor = scores.get("floor", {})
    for name, value in scores.items():
        if name in ("floor", "mardia") or value is None:
            continue
        if isinstance(value, dict) and "std" not in value:
            yield from (indent + name.replace("_", " "), *_section(value, indent + "  "))
        else:
            beside = f"floor {_text(floor[name])}" if name in floor else ""
            yield f"{indent + name:<24}{_text(value):<22}{beside}".rstrip()


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        return f"{value['mean']:.4g} ± {value['std']:.2g}"
    return " v ".join(map(str, value)) if isinstance(value, list) else f"{value:.5g}"


def _point(scores: Scores) -> dict[str, float]:
    return figures(scores | scores.get("distribution", {}))


def _table(title: str, rows: Mapping[str, Scores], columns: tuple[str, ...]) -> Iterator[str]:
    points = {name: _point(scores) for name, scores in rows.items()}
    if used := [key for key in columns if points and all(key in p for p in points.values())]:
        yield from ("", f"{title:<28}" + "".join(f"{key:>12}" for key in used))
        for name, point in points.items():
            yield f"  {name:<26}" + "".join(f"{point[key]:>12.4g}" for key in used)


def plot_editing(path: Path, curves: Mapping[str, Mapping[str, list[Scores]]]) -> None:
    """One row of panels for each direction, with a line for each model.

    Args:
        curves: A model's name, to its `editing` scores.
    """
    points = {
        (model, name): [_point(point) | {"strength": point["strength"]} for point in curve]
        for model, editing in curves.items()
        for name, curve in editing.items()
    }
    measured = {key for curve in points.values() for key in curve[0]}
    usual = [key for key in ("lpips", "frechet", "fid", "inception_score") if key in measured]
    metrics = usual or sorted(key for key in measured if key != "strength" and "." not in key)[:4]
    if not metrics:
        return
    places = [(name, key) for name in dict.fromkeys(n for _, n in points) for key in metrics]
    with panels(path, len(places), len(metrics), 2.3) as grid:
        for axes, (name, key) in zip(grid, places, strict=True):
            axes.set(title=f"{name}: {key}", xlabel="strength")
            for model in curves:
                curve = [point for point in points.get((model, name), []) if key in point]
                axes.plot([p["strength"] for p in curve], [p[key] for p in curve], ".-")
        if len(curves) > 1:
            grid[0].legend(grid[0].lines, list(curves), fontsize=8)


def save_rows(path: Path, rows: Mapping[str, Tensor]) -> None:
    """A labelled row for each batch of pictures."""
    side = min(max(64, *(images.shape[-1] for images in rows.values())), 256)
    tiles = [[to_image(image) for image in resize(images, side)] for images in rows.values()]
    save_png(sheet(tiles, labels=list(rows)), path, "generated")


class Folder:
    """Where an evaluation's files go. Checked before any work."""

    def __init__(self, out: Path, inputs: set[Path]) -> None:
        self.scores = out / "scores.json"
        require_ours(self.scores)
        self.pictures, self.editing = output_paths(["pictures", "editing"], out, inputs)

    def write(self, result: Result) -> None:
        write_json(self.scores, result.scores)
        save_rows(self.pictures, result.pictures)
        self.editing.unlink(missing_ok=True)
        if "editing" in result.scores:
            plot_editing(self.editing, {"": result.scores["editing"]})
