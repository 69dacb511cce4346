"""An evaluation's JSON as figures by their paths, and as lines of text."""

from collections.abc import Iterator, Mapping
from typing import Any

from latentia.metrics.registry import added

Json = Mapping[str, Any]
_ROUND_TRIPS = ("mse", "added_mse", "lpips", "change_mse", "recovered")
_CURVES = ("lpips", "mse", "identity", "frechet", "kernel", "precision", "recall", "fid")


def _is_table(value: object) -> bool:
    return isinstance(value, dict) and value.keys() != {"mean", "std"}


def by_path(scores: Json, prefix: str = "") -> dict[str, Any]:
    """Every value by its path, such as `reconstruction.mse`. A mean stands for its score."""
    found: dict[str, Any] = {}
    for key, value in scores.items():
        if _is_table(value):
            found |= by_path(value, f"{prefix}{key}.")
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            # A curve's points are named by their first entry, such as the strength.
            for (_, place), *rest in (point.items() for point in value):
                found |= by_path(dict(rest), f"{prefix}{key}.{place:g}.")
        else:
            found[prefix + key] = value["mean"] if isinstance(value, dict) else value
    return found


def figures(scores: Json) -> dict[str, float]:
    return {path: value for path, value in by_path(scores).items() if isinstance(value, float)}


def row(scores: Json) -> dict[str, float]:
    """The figures of pairs, with those of their distribution by their bare names."""
    return figures({**scores, **scores.get("distribution", {})})


def lines(scores: Json) -> Iterator[str]:
    yield f"{scores['count']} images: {scores['preprocessing']}"
    for part in ("reconstruction", "masked", "round_trip", "latent", "generation"):
        if part in scores:
            yield from ("", part.replace("_", " ").capitalize(), *_section(scores[part], "  "))
    rows = {f"{x['dimensions']} axes": x for x in scores.get("latent", {}).get("mardia", [])}
    yield from _table("Mardia's tests", rows, "skewness", "z", "p_skewness", "p_kurtosis")
    yield from _table("Each round trip", scores.get("round_trips", {}), *_ROUND_TRIPS, *added())
    curves = scores.get("editing", {}).items()
    rows = {f"{name}={p['strength']:g}": p for name, points in curves for p in points}
    yield from _table("Editing, against the input", rows, *_CURVES, *added())
    for title in ("methods", "missing"):
        texts: dict[str, list[str]] = {}
        for name, text in scores[title].items():
            texts.setdefault(text, []).append(name)
        if texts:
            yield from ("", title.capitalize())
            yield from (f"  {', '.join(names)}: {text}" for text, names in texts.items())
    if scores["notes"]:
        yield from ("", *scores["notes"])


def _section(scores: Json, indent: str) -> Iterator[str]:
    floor = scores.get("floor", {})
    for name, value in scores.items():
        if name in ("floor", "mardia") or value is None:
            continue
        if _is_table(value):
            yield from (indent + name.replace("_", " "), *_section(value, indent + "  "))
        else:
            beside = f"floor {_text(floor[name])}" if name in floor else ""
            yield f"{indent + name:<23} {_text(value):<22}{beside}".rstrip()


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        return f"{value['mean']:.4g} ± {value['std']:.2g}"
    return " v ".join(map(str, value)) if isinstance(value, list) else f"{value:.5g}"


def _table(title: str, rows: Mapping[str, Json], *columns: str) -> Iterator[str]:
    points = {name: row(scores) for name, scores in rows.items()}
    if used := [key for key in columns if points and all(key in p for p in points.values())]:
        yield from ("", f"{title:<28}" + "".join(f" {key:>11}" for key in used))
        for name, point in points.items():
            yield f"  {name:<26}" + "".join(f" {point[k]:>{max(11, len(k))}.4g}" for k in used)
