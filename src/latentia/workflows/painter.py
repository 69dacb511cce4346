"""Training a painter for a model that encodes faces."""

from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from latentia.core import Codec
from latentia.errors import LatentiaError
from latentia.faces.landmarks import mirrored
from latentia.faces.painter.exemplars import Example
from latentia.faces.painter.fit import fit
from latentia.faces.parsing import ParsedFace
from latentia.images.alignment import Frame
from latentia.images.read import Photo, to_tensor
from latentia.images.sources import Source, find_images
from latentia.training.folder import MODEL_FILE
from latentia.workflows.batch import each_photo
from latentia.workflows.convert import check_target, require_same_model, save_copy
from latentia.workflows.framing import Cropper, Framing
from latentia.workflows.report import Reporter

FEWEST, MOST = 16, 4000
_SIZE, _SMALLEST = 512, 256


@torch.no_grad()
def train_painter(
    data: Sequence[Path],
    out: Path,
    model: Codec,
    origin: Sequence[str],
    reporter: Reporter,
    aligned: bool | None = None,
) -> None:
    """Write `model`, with a painter fitted to the faces in `data`, into the folder `out`."""
    if not model.config.card.faces:
        raise LatentiaError(
            f"{origin[0]} is not marked as a model of faces, and a painter draws only those. "
            "If it is one, run `latentia convert --faces` on it first."
        )
    check_target(file := out / MODEL_FILE, origin)
    require_same_model(model, file)
    sources = find_images(data, reporter.fail)
    sources = sources[:: -(-len(sources) // MOST)]
    crops = Cropper(Framing(_SIZE, for_faces=True, aligned=aligned), sources, reporter)
    whole = Frame(np.full(2, _SIZE / 2), np.array([_SIZE / 2, 0]))

    def read(photo: Photo, source: Source) -> ParsedFace:
        if min(photo.image.size) < _SMALLEST:
            raise LatentiaError(f"{source} is too small to paint from. Use {_SMALLEST} px or more.")
        return ParsedFace(crops(photo, source)[0], whole)

    faces = (face for _, face in each_photo(sources, read, "Measuring", reporter))
    if len(first := list(islice(faces, 4 * FEWEST))) < FEWEST:
        raise LatentiaError(f"A painter needs {FEWEST} faces, and a thousand to do well. Add more.")
    mean = torch.stack([face.points for face in first]).mean(0)
    reference, examples = (mean + mirrored(mean)) / 2, []
    for face in chain(first, faces):
        seen = face.image.resize((model.input_size,) * 2, Image.Resampling.LANCZOS)
        latent = model.encode(to_tensor(seen)[None]).latent.cpu()
        examples.append(Example.of(face, latent, reference))
    model.painter = vars(fit(examples, reference))
    save_copy(model, file)
    reporter.note(f"Wrote {file}, with a painter from {len(examples)} faces")
