"""Images at one size, in memory that does not grow with their number."""

import hashlib
import shutil
import tempfile
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from latentia.core.errors import LatentiaError, Unavailable
from latentia.io.images.batch import ahead
from latentia.io.images.read import Photo, decode_photo
from latentia.io.images.sources import Source

Pixels = NDArray[np.uint8]
# Lossy formats tint a grey picture by a level or two.
_TINT = 2
_MOST_THREADS = 8


class ImageSet:
    """The readable images among `sources`, cropped centrally to `aspect`, and `size` wide.

    Each is decoded once up front, so that no bad file can stop a run hours in, into a temporary
    file. Those beyond `cache_bytes`, or a tenth of the free disk, are decoded again when needed.

    Args:
        crop: Gives each image at that size, in place of its central part.

    Attributes:
        fingerprint: Changes when any image, or their order, does.
        grey: No image has any colour.
    """

    def __init__(
        self,
        sources: Iterable[Source],
        size: int,
        on_failure: Callable[[LatentiaError], None],
        cache_bytes: int = 8 << 30,
        aspect: float = 1.0,
        crop: Callable[[Photo, Source], Image.Image] | None = None,
    ) -> None:
        self._crop = crop or (lambda photo, _: photo.central(size, aspect))
        self.size, self.aspect, self.grey = size, aspect, True
        self._shape = round(size * aspect), size, 3
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._threads = min(torch.get_num_threads(), _MOST_THREADS)
        self._pool = ThreadPoolExecutor(self._threads)
        self._stored, self._rest = 0, list[Source]()
        self._coming: dict[int, Future[Pixels]] = {}
        room = min(cache_bytes, shutil.disk_usage(tempfile.gettempdir()).free // 10)
        digest = hashlib.sha256()
        with warnings.catch_warnings(action="ignore"):
            for source, pixels in self._decoded(iter(sources), on_failure):
                digest.update(pixels.data)
                self.grey = self.grey and int(np.ptp(pixels, axis=2).max()) <= _TINT
                if (self._stored + 1) * pixels.size <= room:
                    self._file.write(pixels.data)
                    self._stored += 1
                else:
                    self._rest.append(source)
        if not len(self):
            raise LatentiaError("None of the images could be read.")
        self.fingerprint = digest.hexdigest()

    def _decode(self, source: Source) -> Pixels:
        return np.asarray(self._crop(decode_photo(source), source))

    def _decoded(
        self, sources: Iterator[Source], on_failure: Callable[[LatentiaError], None]
    ) -> Iterator[tuple[Source, Pixels]]:
        started = ((source, self._pool.submit(self._decode, source)) for source in sources)
        for source, pixels in ahead(started, 4 * self._threads):
            try:
                yield source, pixels.result()
            except Unavailable:
                raise
            except LatentiaError as error:
                on_failure(error)

    def __len__(self) -> int:
        return self._stored + len(self._rest)

    def prefetch(self, indices: Iterable[int]) -> None:
        """Start decoding the next batch's images, where they are not stored."""
        self._coming = {
            n: self._coming.get(n) or self._pool.submit(self._decode, self._rest[n - self._stored])
            for n in dict.fromkeys(indices)
            if n >= self._stored
        }

    def batch(self, indices: Sequence[int], device: torch.device | None = None) -> Tensor:
        self.prefetch(indices)
        images = np.empty((len(indices), *self._shape), np.uint8)
        for image, index in zip(images, indices, strict=True):
            if index < self._stored:
                self._file.seek(index * image.size)
                self._file.readinto(image.data)
            else:
                image[:] = self._coming[index].result()
        return torch.from_numpy(images).to(device).permute(0, 3, 1, 2) / 127.5 - 1
