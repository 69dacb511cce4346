"""What is to be made of each photo, and where. All of it is settled before any work."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from latentia.core.edits import Edits
from latentia.core.errors import LatentiaError
from latentia.core.reporter import Reporter
from latentia.families.load import Name
from latentia.io.images.batch import digests_of
from latentia.io.images.outputs import Outputs, earlier_outputs
from latentia.io.images.sources import Pictures, Source, find_images
from latentia.io.tables.strengths import read_strengths, some


@dataclass(frozen=True)
class Target:
    """One result to make of a photo.

    Attributes:
        variant: What sets it apart from the photo's other results, if there are any.
    """

    by: Edits
    variant: str
    digest: str
    path: Path
    mask: Path | None


def find_inputs(
    inputs: Pictures, out: Name, format: str | None, reporter: Reporter
) -> tuple[dict[Source, str], Outputs]:
    """The digest of each input, and the place for their results."""
    sources = find_images(inputs, reporter.fail)
    outputs = Outputs(Path(out), {source.path for source in sources}, format)
    return digests_of(sources, reporter), outputs


def find_photos(
    inputs: Pictures, out: Path, format: str | None, reporter: Reporter
) -> tuple[dict[Source, str], Outputs]:
    """`find_inputs`, less what an earlier run left among the photos."""
    digests, outputs = find_inputs(inputs, out, format, reporter)
    earlier = earlier_outputs(digests, out)
    if not 0 < len(earlier) < len(digests):
        return digests, outputs
    names = sorted(source.name for source in earlier)
    reporter.note(f"Passed over what an earlier run wrote: {some(names)}.")
    digests = {source: digest for source, digest in digests.items() if source not in earlier}
    return digests, Outputs(out, {source.path for source in digests}, format)


def own_strengths(
    table: Path,
    directions: Collection[str],
    sources: Sequence[Source],
    variants: Sequence[Edits],
    reporter: Reporter,
) -> dict[Source, dict[str, float]]:
    """Those of the photos to edit. One that has no strength at all keeps any earlier result."""
    if not directions:
        raise LatentiaError("The model has no directions. Add your own with `latentia directions`.")
    own = read_strengths(table, directions, sources, reporter)
    for name in variants[0]:
        if len({by[name] for by in variants}) > 1 and any(name in by for by in own.values()):
            raise LatentiaError(f"{table} sets {name}, which --by varies. Leave one of them out.")
    if not variants[0] and (left := [source.name for source in sources if not own[source]]):
        reporter.note(f"Left out, as {table} gives them no strength: {some(left)}.")
    return {source: by for source, by in own.items() if by or variants[0]}


def name_targets(
    digests: Mapping[Source, str],
    outputs: Outputs,
    variants: Mapping[str, Edits],
    own: Mapping[Source, Edits],
    mask: bool,
) -> dict[Source, list[Target]]:
    names, marks = [source.name for source in digests], [*digests.values()]
    results = {label: outputs.each(names, marks, label) for label in variants}
    masks = {label: outputs.masks(paths, marks) for label, paths in results.items() if mask}
    return {
        source: [
            Target({**by, **own[source]}, x, marks[n], results[x][n], masks[x][n] if mask else None)
            for x, by in variants.items()
        ]
        for n, source in enumerate(digests)
    }
