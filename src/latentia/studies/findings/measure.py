"""The three findings for one model, and what they come to in words."""

from collections.abc import Iterator, Mapping

import torch

from latentia.analysis.edits import edit_offset, usable_directions
from latentia.core.codec import Codec
from latentia.core.errors import LatentiaError
from latentia.core.reporter import Reporter
from latentia.studies.findings.findings import (
    Finding,
    along_direction,
    anisotropy,
    sampled_and_inverted,
)


@torch.no_grad()
def measure_findings(
    model: Codec, count: int, seed: int, direction: str | None, reporter: Reporter
) -> dict[str, Finding]:
    """On `count` samples. The third follows `direction`, or else the model's first."""
    rng = torch.Generator().manual_seed(seed)
    latents, directions = model.sample(count, rng), usable_directions(model)
    if not directions or not latents.var(0).any():
        raise LatentiaError("The model's codes do not vary, so there is nothing to measure.")
    name = direction or next(iter(directions))
    offset = edit_offset(model, {name: 1}, directions)
    jobs = {
        "inversion": lambda: sampled_and_inverted(model, latents),
        "anisotropy": lambda: anisotropy(model, latents, directions, rng),
        "direction": lambda: along_direction(model, latents, offset),
    }
    findings = {key: jobs[key]() for key in reporter.track(list(jobs), "Measuring", len(jobs))}
    findings["direction"].facts["name"] = name
    return findings


def _times(ratio: float | None) -> str:
    return "endlessly more than" if ratio is None else f"{ratio:,.1f} times as much as"


def verdicts(findings: Mapping[str, Finding]) -> Iterator[str]:
    """A statement for each finding."""
    first, second, third = (finding.facts for finding in findings.values())
    yield (
        f"The squared distance from a sampled code to its inversion is {first['code_distance']:.1%}"
        f" of that between unrelated ones; for their images it is {first['image_distance']:.1%}."
    )
    least, *_, most = second["changes"]
    yield (
        f"A step along {most} changes the image {_times(second['ratio'])} "
        f"an equal step along {least}."
    )
    yield (
        f"{third['name']}=2 changes one image {_times(third['ratio'])} another. In "
        f"{third['turning_back']:.0%} of images, the change shrinks somewhere as the edit grows."
    )
