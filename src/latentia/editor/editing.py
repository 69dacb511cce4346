"""The Edit tab."""

from collections.abc import Sequence
from pathlib import Path

import gradio as gr
from markupsafe import Markup

from latentia.api.codes import Codes
from latentia.api.photo import PhotoEdit
from latentia.api.pipeline import Pipeline
from latentia.core.errors import LatentiaError
from latentia.editor import markup
from latentia.editor.panel import Changes, Panel, display, drop_zone
from latentia.editor.sessions import Session, Sessions
from latentia.editor.state import EditorState
from latentia.editor.uploads import take

REACH = 4
SWEEP_FRAMES = 9
# Hidden until a direction is saved.
_SPARE_SLIDERS = 12


class EditTab:
    def __init__(self, state: EditorState, sessions: Sessions) -> None:
        self.state = state
        names = [*state.directions, *[""] * _SPARE_SLIDERS]
        with gr.Row():
            with gr.Column(scale=1):
                upload = drop_zone("Photo", "photo")
                cropped = gr.Checkbox(not state.for_faces, label="Already cropped")
                self.face = gr.Radio([], label="Face", visible=False)
                self.sliders = [
                    gr.Slider(-REACH, REACH, 0, step=0.1, label=name, visible=bool(name))
                    for name in names
                ]
            with gr.Column(scale=2):
                panel = Panel("edit", sessions)
                self.faces = display("faces")
                self.view = display("view", markup.message("Drop a photo to begin."))
                with gr.Row():
                    reset, sweep = map(gr.Button, ("Reset", "Sweep this edit"))
                with gr.Row(equal_height=True):
                    steps = gr.Slider(1, 20, 5, step=1, label="Refinement steps")
                    refine = gr.Button("Refine")
                self.sweep = display("edit-sweep")
        everything = [self.view, self.faces, self.face, self.sweep, *self.sliders]
        panel.on([upload.upload], self._upload, [upload, cropped], everything, after={upload: None})
        panel.on([cropped.input], self._open, [cropped], everything)
        panel.on([self.face.input], self._choose, [self.face], everything)
        panel.on(
            [x.change for x in self.sliders], self._move, self.sliders, [self.view], quick=True
        )
        panel.on([reset.click], lambda _: self._set([]), [], self.sliders, quick=True)
        panel.on([refine.click], self._refine, [steps], [self.view])
        panel.on([sweep.click], self._sweep, [], [self.sweep])

    def labelled(self) -> Changes:
        """A slider for each direction, those saved since the start included."""
        pairs = zip(self.sliders, self.state.directions, strict=False)
        return {slider: gr.update(label=name, visible=True) for slider, name in pairs}

    def _set(self, strengths: Sequence[float]) -> Changes:
        return dict(zip(self.sliders, [*strengths, *[0] * len(self.sliders)], strict=False))

    def _upload(self, session: Session, upload: str | None, cropped: bool) -> Changes:
        if upload:
            session.upload = take(upload)
        return self._open(session, cropped)

    def _open(self, session: Session, cropped: bool) -> Changes:
        if not session.upload:
            return {}
        session.edit = edit = self.state.open(*session.upload, cropped)
        session.name, session.strengths = session.upload[1], {}
        several = edit.frames if edit.frames[1:] else []
        numbers = [str(n + 1) for n in range(len(several))]
        faces = (
            markup.picture(session, f"face-{n}", edit.thumbnail(int(n) - 1, 96), n) for n in numbers
        )
        chosen = str(edit.chosen + 1) if several else None
        return self._set([]) | {
            self.faces: markup.row(*faces, kind="faces"),
            self.face: gr.update(choices=numbers, value=chosen, visible=bool(several)),
            self.view: self._view(session),
            self.sweep: "",
        }

    def _choose(self, session: Session, number: str) -> Changes:
        _edit_of(session).chosen = int(number) - 1
        return self._set(session.strengths.get(int(number) - 1, [])) | {
            self.view: self._view(session)
        }

    def _move(self, session: Session, *strengths: float | None) -> Changes:
        if not (session.edit or any(strengths)):
            return {}
        edit = _edit_of(session)
        session.strengths[edit.chosen] = known = [x or 0 for x in strengths]
        edit.move(edit.chosen, self.state.offset(known))
        return {self.view: self._view(session)}

    def _refine(self, session: Session, steps: float) -> Changes:
        refining = Pipeline(self.state.model, refine=int(steps)).codec
        _edit_of(session).encode(_edit_of(session).chosen, refining)
        painted = _edit_of(session).frames and self.state.model.painter
        caption = "After; a painter's picture stays, and only the code is refined"
        return {self.view: self._view(session, caption if painted else "After, refined")}

    def _sweep(self, session: Session) -> Changes:
        edit = _edit_of(session)
        if not any(session.strengths.get(edit.chosen, [])):
            raise LatentiaError("Move a slider first. A sweep runs from its opposite to the edit.")
        frames = edit.sweep(edit.chosen, SWEEP_FRAMES)
        return {self.sweep: markup.sweep_view(session, "sweep", frames, "edited")}

    def _view(self, session: Session, caption: str = "After") -> Markup:
        edit, name, model = _edit_of(session), session.name, self.state.model
        stem, face = Path(name).stem, edit.chosen
        codes = Codes([edit.code(face)], [name], model)
        return markup.row(
            markup.picture(session, "before", edit.before(face), "Before"),
            markup.picture(session, "after", edit.preview(face), caption),
        ) + markup.row(
            markup.download(session, "Download the picture", f"{stem}-edited.png", edit.save),
            markup.download(session, "Download the code", f"{stem}.safetensors", codes.save),
            kind="links",
        )


def _edit_of(session: Session) -> PhotoEdit:
    if not session.edit:
        raise LatentiaError("Drop a photo first. The editor forgets it when the page disconnects.")
    return session.edit
