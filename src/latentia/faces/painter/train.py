"""Training a painter for a model that encodes faces."""

from collections.abc import Sequence
from itertools import chain, islice

import numpy as np
import torch
from PIL import Image

from latentia.core.codec import Codec
from latentia.core.errors import LatentiaError
from latentia.core.reporter import Reporter
from latentia.faces.framing import Cropper, Framing
from latentia.faces.landmarks import mirrored
from latentia.faces.painter.exemplars import Example
from latentia.faces.painter.fit import fit
from latentia.faces.parsing import ParsedFace
from latentia.io.images.alignment import Frame
from latentia.io.images.batch import each_photo
from latentia.io.images.read import Photo
from latentia.io.images.sources import Source
from latentia.io.images.tensors import to_tensor

FEWEST, MOST = 16, 4000
_SIZE, _SMALLEST = 512, 256


@torch.no_grad()
def fit_painter(
    sources: Sequence[Source], model: Codec, reporter: Reporter, aligned: bool | None
) -> int:
    """Give `model` a painter, and return how many faces it was fitted to."""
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
        latent = model.encode_latent(to_tensor(seen)[None]).cpu()
        examples.append(Example.of(face, latent, reference))
    model.painter = vars(fit(examples, reference))
    return len(examples)
