"""What the Edit tab shows and downloads."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt
from starlette.responses import Response
from starlette.routing import Route

from latentia.api.codes import Codes
from latentia.api.photo import PhotoEdit
from latentia.core.edits import STRONGEST
from latentia.core.errors import LatentiaError
from latentia.editor.photos import Photos
from latentia.editor.state import EditorState
from latentia.editor.web import Query, bare, embedded, route, saved, sweep_files

SWEEP_FRAMES = 9
Strength = Annotated[float, Field(ge=-STRONGEST, le=STRONGEST)]


class Edit(Query):
    """A photo's settings, which are those of `latentia edit`.

    Attributes:
        face: The chosen one, from 0. Where no faces are aligned, its edit is the picture's.
        by: The strengths of each face.
    """

    photo: str
    aligned: bool | None = None
    refine: int = Field(0, ge=0, le=20)
    tune: int = Field(0, ge=0, le=100)
    face: NonNegativeInt = 0
    by: dict[NonNegativeInt, dict[str, Strength]] = {}
    format: Literal["png", "jpg", "webp"] = "png"


class Editing:
    def __init__(self, state: EditorState, photos: Photos) -> None:
        self.state, self.photos, self._refining = state, photos, Lock()

    def routes(self) -> list[Route]:
        shown = self.faces, self.before, self.after, self.original, self.result, self.sweep
        answers = *shown, self.refinement, self.picture, self.code
        return [route(f"/edit/{answer.__name__}", Edit, answer) for answer in answers]

    def faces(self, query: Edit) -> list[dict[str, object]]:
        """Each one's thumbnail, and its centre in shares of the photo's width and height."""
        with self._edit(query) as (edit, _):
            return [
                {
                    "thumbnail": embedded(bare(edit.thumbnail(face, 96))),
                    "centre": (frame.centre / edit.photo.image.size).tolist(),
                }
                for face, frame in enumerate(edit.frames)
            ]

    def before(self, query: Edit) -> Response:
        with self._edit(query) as (edit, face):
            return bare(edit.before(face))

    def after(self, query: Edit) -> Response:
        with self._edit(query) as (edit, face):
            return bare(edit.preview(face))

    def original(self, query: Edit) -> Response:
        """What `result` is compared with."""
        with self._edit(query) as (edit, _):
            original = edit.original()
        return bare(original.to_srgb(original.image))

    def result(self, query: Edit) -> Response:
        """The pixels of `picture`, for the screen."""
        with self._edit(query) as (edit, _):
            result = edit.result()
        return bare(result.to_srgb(result.image))

    def sweep(self, query: Edit) -> dict[str, str]:
        if not any(query.by.get(query.face, {}).values()):
            raise LatentiaError("Move a slider first. A sweep runs from its opposite to the edit.")
        with self._edit(query) as (edit, face):
            return sweep_files(edit.sweep(face, SWEEP_FRAMES), "edited")

    def refinement(self, query: Edit) -> bool:
        """Answers once the face's code is refined or tuned. These take turns, to spare memory."""
        with self._refining, self._edit(query) as (edit, face):
            edit.code(face)
        return True

    def picture(self, query: Edit) -> Response:
        digests = [self.photos[query.photo].digest]
        with self._edit(query) as (edit, _):
            return saved(f".{query.format}", lambda path: edit.save(path, digests))

    def code(self, query: Edit) -> Response:
        name = self.photos[query.photo].name
        with self._edit(query) as (edit, face):
            return saved(".safetensors", Codes([edit.code(face)], [name], self.state.model).save)

    @contextmanager
    def _edit(self, query: Edit) -> Iterator[tuple[PhotoEdit, int]]:
        """The photo with exactly the query's edits, whatever came before, and the chosen face."""
        opened = self.photos[query.photo].opened(query.aligned, query.refine, query.tune)
        with opened as edit:
            face, by = query.face, query.by
            if not edit.aligns:
                face, by = 0, {0: by.get(face, {})}
            elif (last := max([face, *by])) >= len(edit.frames):
                raise LatentiaError(f"The photo has no face {last + 1}. Drop it again.")
            for each in sorted(by.keys() | opened.strengths.keys()):
                if (strengths := by.get(each, {})) != opened.strengths.get(each, {}):
                    edit.move(each, self.state.offset(strengths), strengths)
                    opened.strengths[each] = strengths
            yield edit, face
