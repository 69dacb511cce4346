"""The editor's page, and what its two tabs share."""

from pydantic import Field
from starlette.routing import BaseRoute

from latentia.editor import photos as keeping
from latentia.editor.editing import Editing
from latentia.editor.exploring import Exploring
from latentia.editor.gate import UPLOAD_BYTES
from latentia.editor.state import COMPONENTS, EditorState
from latentia.editor.web import Query, page, readable, route


class Dropped(Query):
    name: str = Field(min_length=1, max_length=255)
    aligned: bool | None = None


class Keys(Query):
    photos: list[str] = []


def editor_page(state: EditorState) -> list[BaseRoute]:
    photos, model = keeping.Photos(), state.model
    card = model.config.card
    facts = {
        "title": readable(f"{state.name} · {model.size} px · Licence: {card.licence}"),
        "fingerprint": state.fingerprint,
        "faces": card.faces,
        "square": model.aspect == 1,
        "painter": bool(model.painter),
        "refines": not model.unrefinable,
        "tunes": model.layered,
        "samples": model.can_sample,
        "rows": model.latent_shape[0] if model.layered else 0,
        "components": COMPONENTS,
        "uploadBytes": UPLOAD_BYTES,
        "keptMinutes": round(keeping.KEPT_SECONDS / 60),
    }

    def status(query: Keys) -> dict[str, object]:
        """An open page keeps asking, which keeps its photos."""
        gone = [key for key in query.photos if not photos.keep(key)]
        sliders = {
            "directions": [*state.directions],
            "ranges": [*model.ranges.of(state.directions).values()],
        }
        return {"model": facts | sliders, "gone": gone}

    def add(query: Dropped, content: bytes) -> dict[str, object]:
        upload = keeping.Upload(state.pipe, query.name, content)
        with upload.opened(query.aligned, 0, 0) as edit:
            found = {"name": upload.name, "digest": upload.digest, "largest": edit.chosen}
        return found | {"key": photos.add(upload)}

    def forget(query: Keys) -> None:
        for key in query.photos:
            photos.forget(key)

    return [
        *page("editor.html"),
        route("/status", Keys, status),
        route("/photos", Dropped, add, "PUT"),
        route("/photos", Keys, forget, "DELETE"),
        *Editing(state, photos).routes(),
        *Exploring(state, photos).routes(),
    ]
