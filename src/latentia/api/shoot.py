"""Editing a whole shoot: each photo's variants and masks, and the contact sheet.

Threads read and search the next photos, and compress the last ones. The model, the messages and
the writing stay with the caller's thread, in the photos' order.
"""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor

from latentia.analysis.edits import edit_offset
from latentia.api.photo import PhotoEdit, choose_faces, move_faces, provenance
from latentia.api.pipeline import Pipeline
from latentia.api.shoot_plan import Target
from latentia.core.errors import Unavailable
from latentia.core.reporter import Recorder
from latentia.faces.framing import FacePicker
from latentia.io.images.batch import ahead, reporting
from latentia.io.images.contact import TILE, ContactSheet, as_tile
from latentia.io.images.mask import change_mask
from latentia.io.images.metadata import Metadata, Provenance
from latentia.io.images.outputs import aid_digest
from latentia.io.images.read import Photo, decode_photo
from latentia.io.images.sources import Source
from latentia.io.images.write import compressed, write_bytes

# Each holds two photos in memory. More would only wait for the model.
_MOST_THREADS = 3
# Labelled pictures for the sheet, by the name of their photo and face.
Rows = dict[str, list[tuple[str, Image.Image]]]


@dataclass
class _Made:
    """What there is to say of a target, and its files and tiles unless it failed."""

    source: Source
    said: Recorder = field(default_factory=Recorder)
    files: Future[dict[Path, bytes]] | None = None
    tiles: Rows = field(default_factory=dict)


@dataclass(frozen=True)
class Shoot:
    pipe: Pipeline
    directions: Mapping[str, Tensor]
    pick: FacePicker
    aligned: bool | None
    sheet: ContactSheet | None

    def run(self, targets: Mapping[Source, Sequence[Target]]) -> list[Path]:
        """Make the targets, and return the files that were written."""
        threads, reporter = min(torch.get_num_threads(), _MOST_THREADS), self.pipe.reporter
        model, written = provenance(self.pipe.model, self.pipe.files), list[Path]()
        with warnings.catch_warnings(), ThreadPoolExecutor(threads) as pool:
            # What `read_photo` silences, but once for all threads.
            warnings.filterwarnings("ignore", module="PIL|pillow_heif")
            opened = ahead(self._opening(targets, pool), threads)
            made = (y for x, edit in opened for y in self._edit(x, edit, targets[x], model, pool))
            photos = groupby(ahead(made, threads), lambda each: each.source)
            for _, results in reporter.track(photos, "Editing", len(targets)):
                written += self._write(results)
        if self.sheet:
            self.sheet.finish_page()
        return written

    def _opening(
        self, sources: Iterable[Source], pool: ThreadPoolExecutor
    ) -> Iterator[tuple[Source, Future[PhotoEdit]]]:
        def read_and_find(source: Source) -> PhotoEdit:
            return PhotoEdit.open(self.pipe.codec, decode_photo(source), self.pick, self.aligned)

        for index, source in enumerate(sources):
            yield source, (opening := pool.submit(read_and_find, source))
            # The first goes alone, or each thread would wait for a download that fails.
            if index == 0 and isinstance(opening.exception(), Unavailable):
                return

    def _edit(
        self,
        source: Source,
        opening: Future[PhotoEdit],
        targets: Sequence[Target],
        model: Provenance,
        pool: ThreadPoolExecutor,
    ) -> Iterator[_Made]:
        made, faces = _Made(source), []
        with reporting(made.said):
            edit = opening.result()
            faces = choose_faces(edit, source, FacePicker(self.pick.face, made.said))
        if not faces:
            yield made
            return
        first = True
        for target in targets:
            name = f"{source}, {target.variant}" if target.variant else str(source)
            with reporting(made.said):
                offset = edit_offset(self.pipe.model, target.by, self.directions)
                made.said.failures += move_faces(edit, faces, offset, target.by, name)
                result, record = edit.result(), replace(model, edits=edit.described())
                original = edit.original() if target.mask else result
                made.files = pool.submit(_files, target, original, result, record)
                if self.sheet:
                    made.tiles, first = _tiles(source, edit, faces, result, first), False
            yield made
            made = _Made(source)

    def _write(self, results: Iterator[_Made]) -> list[Path]:
        """Write one photo's results, and put them on the sheet."""
        written, rows = [], Rows()
        for made in results:
            made.said.repeat(self.pipe.reporter)
            for name, tiles in made.tiles.items():
                rows.setdefault(name, []).extend(tiles)
            with reporting(self.pipe.reporter):
                for path, content in (made.files.result() if made.files else {}).items():
                    write_bytes(path, content)
                    written.append(path)
        if self.sheet:
            for name, tiles in rows.items():
                self.sheet.add(name, tiles)
        return written


def _files(target: Target, original: Photo, result: Photo, record: Provenance) -> dict[Path, bytes]:
    files = {target.path: compressed(result, target.path, "edited", [target.digest], record)}
    if target.mask:
        resolution = Metadata(resolution=result.metadata.resolution)
        mask = Photo(change_mask(original.image, result.image), metadata=resolution)
        digests = [aid_digest(target.digest, "mask")]
        files[target.mask] = compressed(mask, target.mask, "mask", digests, record)
    return files


def _tiles(
    source: Source, edit: PhotoEdit, faces: Sequence[int], result: Photo, first: bool
) -> Rows:
    """Each face as `result` has it, and before that as it was if this is its `first` result."""
    rows, after = Rows(), "reconstruction" if edit.redraws else "unchanged"
    for face in faces:
        shown = [("before", edit.original())] if first else []
        rows[source.name + f", face {face + 1}" * (len(edit.frames) > 1)] = [
            (
                label,
                x.aligned(edit.frames[face], TILE) if edit.aligns else x.to_srgb(as_tile(x.image)),
            )
            for label, x in (*shown, (edit.described(face) or after, result))
        ]
    return rows
