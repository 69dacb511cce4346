"""The Edit tab."""

from collections.abc import Sequence
from pathlib import Path

import gradio as gr
from markupsafe import Markup

from latentia.editor import markup
from latentia.editor.panel import Changes, Panel, display, drop_zone
from latentia.editor.uploads import take
from latentia.editor.visits import Visit, Visits
from latentia.errors import LatentiaError
from latentia.images.alignment import crop
from latentia.images.write import save_photo
from latentia.store.codes_file import save_codes
from latentia.workflows.explore import both_ways
from latentia.workflows.models import reading
from latentia.workflows.retouch import Retouch
from latentia.workflows.studio import Studio

REACH = 4
SWEEP_FRAMES = 9
# Hidden until a direction is saved.
_SPARE_SLIDERS = 12


class EditTab:
    def __init__(self, studio: Studio, visits: Visits) -> None:
        self.studio = studio
        names = [*studio.directions, *[""] * _SPARE_SLIDERS]
        with gr.Row():
            with gr.Column(scale=1):
                upload = drop_zone("Photo", "photo")
                cropped = gr.Checkbox(not studio.for_faces, label="Already cropped")
                self.face = gr.Radio([], label="Face", visible=False)
                self.sliders = [
                    gr.Slider(-REACH, REACH, 0, step=0.1, label=name, visible=bool(name))
                    for name in names
                ]
            with gr.Column(scale=2):
                panel = Panel("edit", visits)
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
        pairs = zip(self.sliders, self.studio.directions, strict=False)
        return {slider: gr.update(label=name, visible=True) for slider, name in pairs}

    def _set(self, strengths: Sequence[float]) -> Changes:
        return dict(zip(self.sliders, [*strengths, *[0] * len(self.sliders)], strict=False))

    def _upload(self, visit: Visit, upload: str | None, cropped: bool) -> Changes:
        if upload:
            visit.upload = take(upload)
        return self._open(visit, cropped)

    def _open(self, visit: Visit, cropped: bool) -> Changes:
        if not visit.upload:
            return {}
        visit.retouch = retouch = self.studio.open(*visit.upload, cropped)
        visit.name, visit.strengths = visit.upload[1], {}
        several = retouch.frames if retouch.frames[1:] else []
        numbers = [str(n + 1) for n in range(len(several))]
        faces = (
            markup.picture(visit, f"face-{n}", crop(retouch.photo.image, frame, 96), n)
            for n, frame in zip(numbers, several, strict=True)
        )
        chosen = str(retouch.chosen + 1) if several else None
        return self._set([]) | {
            self.faces: markup.row(*faces, kind="faces"),
            self.face: gr.update(choices=numbers, value=chosen, visible=bool(several)),
            self.view: self._view(visit),
            self.sweep: "",
        }

    def _choose(self, visit: Visit, number: str) -> Changes:
        _retouch(visit).choose(int(number) - 1)
        return self._set(visit.strengths.get(int(number) - 1, [])) | {self.view: self._view(visit)}

    def _move(self, visit: Visit, *strengths: float | None) -> Changes:
        if not (visit.retouch or any(strengths)):
            return {}
        retouch = _retouch(visit)
        visit.strengths[retouch.chosen] = known = [x or 0 for x in strengths]
        retouch.move(self.studio.offset(known))
        return {self.view: self._view(visit)}

    def _refine(self, visit: Visit, steps: float) -> Changes:
        _retouch(visit).encode(reading(self.studio.model, int(steps)))
        painted = _retouch(visit).frames and self.studio.model.painter
        caption = "After; a painter's picture stays, and only the code is refined"
        return {self.view: self._view(visit, caption if painted else "After, refined")}

    def _sweep(self, visit: Visit) -> Changes:
        retouch = _retouch(visit)
        if not any(visit.strengths.get(retouch.chosen, [])):
            raise LatentiaError("Move a slider first. A sweep runs from its opposite to the edit.")
        frames = both_ways(retouch.preview, SWEEP_FRAMES)
        return {self.sweep: markup.sweep_view(visit, "sweep", frames, "edited")}

    def _view(self, visit: Visit, caption: str = "After") -> Markup:
        retouch, name, model = _retouch(visit), visit.name, self.studio.model
        stem, code = Path(name).stem, retouch.code()

        def save_result(path: Path) -> None:
            result = retouch.result()
            whole = result if retouch.frames else retouch.photo.redrawn(result.image)
            save_photo(whole, path, "edited")

        return markup.row(
            markup.picture(visit, "before", retouch.before, "Before"),
            markup.picture(visit, "after", retouch.preview(), caption),
        ) + markup.row(
            markup.download(visit, "Download the picture", f"{stem}-edited.png", save_result),
            markup.download(
                visit,
                "Download the code",
                f"{stem}.safetensors",
                lambda path: save_codes(path, [([name], code)], model),
            ),
            kind="links",
        )


def _retouch(visit: Visit) -> Retouch:
    if not visit.retouch:
        raise LatentiaError("Drop a photo first. The editor forgets it when the page disconnects.")
    return visit.retouch
