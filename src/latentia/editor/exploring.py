"""What the Explore tab shows and downloads."""

from functools import lru_cache, partial

from PIL import Image
from pydantic import Field, NonNegativeInt
from starlette.responses import Response
from starlette.routing import Route

from latentia.api import explore
from latentia.api.pictures import Origin, render, save_png, sheet
from latentia.core.codec import Code
from latentia.core.errors import LatentiaError
from latentia.editor.editing import SWEEP_FRAMES, Strength
from latentia.editor.photos import Photos
from latentia.editor.state import EditorState
from latentia.editor.web import Query, route, saved, sweep_files

_SAMPLES, _COMPONENT_FRAMES = 8, 7


class Explore(Query):
    """The settings of the tab. The seed's first two samples stand in for missing photos."""

    first: str | None = None
    second: str | None = None
    aligned: bool | None = None
    seed: int = Field(0, ge=0, lt=2**32)
    variety: float = Field(0.8, ge=0, le=1.5)
    share: float = Field(0.5, ge=0, le=1)
    row: NonNegativeInt = 0
    component: NonNegativeInt = 0
    strength: Strength = 2
    layers: str = ""
    name: str = Field("", max_length=100)


class Exploring:
    def __init__(self, state: EditorState, photos: Photos) -> None:
        self.state, self.model, self.photos = state, state.model, photos
        self._stand_ins = lru_cache(8)(partial(explore.sample_codes, self.model, count=2))

    def routes(self) -> list[Route]:
        answers = [self.first, self.second, self.blend, self.blend_sweep]
        answers += [self.mix] if self.model.layered else []
        answers += [self.samples, self.component] if self.model.can_sample else []
        routes = [route(f"/explore/{answer.__name__}", Explore, answer) for answer in answers]
        return [*routes, route("/explore/direction", Explore, self.save_direction, "POST")]

    def samples(self, query: Explore) -> object:
        codes = explore.sample_codes(self.model, query.seed, _SAMPLES, query.variety)
        images = [render(self.model, code) for code in codes]
        return _png(sheet([images[: _SAMPLES // 2], images[_SAMPLES // 2 :]]), "generated")

    def first(self, query: Explore) -> object:
        return self._drawn(query, self._end(query, 0))

    def second(self, query: Explore) -> object:
        return self._drawn(query, self._end(query, 1))

    def blend(self, query: Explore) -> object:
        return self._drawn(query, self._end(query, 0).towards(self._end(query, 1), query.share))

    def mix(self, query: Explore) -> object:
        code = explore.mixed(self._end(query, 0), self._end(query, 1), query.row)
        return self._drawn(query, code)

    def blend_sweep(self, query: Explore) -> object:
        ends = [self._end(query, 0), self._end(query, 1)]
        return sweep_files([*explore.blended(self.model, ends, SWEEP_FRAMES - 1)], _origin(query))

    def component(self, query: Explore) -> object:
        offset = query.strength * self.state.component(query.component, query.layers)
        frames = explore.swept(self.model, self._end(query, 0), offset, _COMPONENT_FRAMES)
        return sweep_files(frames, _origin(query))

    def save_direction(self, query: Explore) -> str:
        name, out = query.name.strip(), self.state.out
        try:
            self.state.save_direction(name, self.state.component(query.component, query.layers))
        except OSError as error:
            raise LatentiaError(f"{out.name} could not be written: {error.strerror}.") from error
        return f"Saved {name} in {out.name}. It is now a slider under Edit."

    def _end(self, query: Explore, end: int) -> Code:
        if key := (query.first, query.second)[end]:
            with self.photos[key].opened(query.aligned, 0, 0) as edit:
                return edit.code(edit.chosen)
        if not self.model.can_sample:
            raise LatentiaError("Drop a first and a second photo.")
        return self._stand_ins(query.seed)[end]

    def _drawn(self, query: Explore, code: Code) -> Response:
        return _png(render(self.model, code), _origin(query))


def _origin(query: Explore) -> Origin:
    return "edited" if query.first or query.second else "generated"


def _png(image: Image.Image, origin: Origin) -> Response:
    return saved(".png", partial(save_png, image, origin=origin))
