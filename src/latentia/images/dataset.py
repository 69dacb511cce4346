"""Images at one size."""

import hashlib
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from latentia.errors import LatentiaError
from latentia.images.read import read_photo, to_tensor
from latentia.images.sources import Source

# Lossy formats tint a grey picture by a level or two.
_TINT = 2


class ImageSet:
    """The readable images among `sources`, cropped centrally to `aspect`, and `size` wide.

    Each is read once up front, so that no bad file can stop a run hours in. Those beyond
    `cache_bytes` are decoded again whenever they are needed.

    Attributes:
        fingerprint: Changes when any image, or their order, does.
        grey: No image has any colour.
    """

    def __init__(
        self,
        sources: Iterable[Source],
        size: int,
        on_failure: Callable[[LatentiaError], None],
        cache_bytes: int = 2 << 30,
        aspect: float = 1.0,
    ) -> None:
        self.size, self.aspect, self.grey = size, aspect, True
        self._items: list[Image.Image | Source] = []
        digest = hashlib.sha256()
        for source in sources:
            try:
                image = self._read(source)
            except LatentiaError as error:
                on_failure(error)
                continue
            digest.update(image.tobytes())
            self.grey = self.grey and int(np.ptp(np.asarray(image), axis=2).max()) <= _TINT
            fits = len(self._items) * size * size * 4 < cache_bytes
            self._items.append(image if fits else source)
        if not self._items:
            raise LatentiaError("None of the images could be read.")
        self.fingerprint = digest.hexdigest()

    def _read(self, source: Source) -> Image.Image:
        return read_photo(source).central(self.size, self.aspect)

    def __len__(self) -> int:
        return len(self._items)

    def batch(self, indices: Sequence[int]) -> Tensor:
        items = (self._items[index] for index in indices)
        images = (self._read(x) if isinstance(x, Source) else x for x in items)
        return torch.stack([to_tensor(image) for image in images])
