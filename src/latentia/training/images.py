"""A run's images, framed as its model will see photos, and as the run has framed them so far."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import torch

from latentia.core.limits import require_modest_zip
from latentia.core.processes import by_leader
from latentia.core.reporter import Reporter
from latentia.faces.framing import Framing, read_framed
from latentia.io.files import value_digest
from latentia.io.images.batch import digests_of
from latentia.io.images.dataset import ImageSet
from latentia.io.images.sources import Source

_ALIGNED = "aligned "


def training_images(
    sources: Sequence[Source], out: Path, framing: Framing, reporter: Reporter
) -> tuple[ImageSet, str]:
    """The images for the run in `out`, and the fingerprint by which it knows them again."""
    if stored := by_leader(lambda: _stored_fingerprint(out / "checkpoint.pt")):
        framing = replace(framing, for_faces=stored.startswith(_ALIGNED))
    images, has_aligned = read_framed(sources, framing, reporter)
    if not has_aligned:
        return images, images.fingerprint
    # The files', as the crops differ in their last bits from one machine's detector to another's.
    return images, _ALIGNED + value_digest([*digests_of(sources, Reporter()).values()])


def _stored_fingerprint(checkpoint: Path) -> str | None:
    # If there is no checkpoint, or a damaged one, the run's folder says what follows from that.
    with suppress(Exception):
        require_modest_zip(checkpoint)
        return str(torch.load(checkpoint, "cpu", weights_only=True, mmap=True)["inputs"]["images"])
    return None
