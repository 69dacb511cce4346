"""The Explore tab."""

from functools import partial

import gradio as gr

from latentia.api import explore
from latentia.api.pictures import save_png, sheet
from latentia.core.codec import Code
from latentia.core.errors import LatentiaError
from latentia.editor import markup
from latentia.editor.editing import REACH, SWEEP_FRAMES, EditTab
from latentia.editor.panel import Changes, Panel, display, drop_zone
from latentia.editor.sessions import Session, Sessions
from latentia.editor.state import COMPONENTS, EditorState
from latentia.editor.uploads import take

_SAMPLES = 8


class ExploreTab:
    """Blends, mixes and components work on two photos, for which samples stand in at first."""

    def __init__(self, state: EditorState, sessions: Sessions, edit: EditTab) -> None:
        self.state, self.model, self.edit = state, state.model, edit
        with gr.Row():
            with gr.Column(scale=1):
                uploads = [drop_zone(f"{x} photo", x.lower()) for x in ("First", "Second")]
                cropped = gr.Checkbox(not state.for_faces, label="These are already cropped")
                self.seed = gr.Number(
                    0,
                    label="Seed",
                    minimum=0,
                    maximum=2**32 - 1,
                    precision=0,
                    visible=self.model.can_sample,
                )
            with gr.Column(scale=2):
                self.panel = Panel("explore", sessions)
                self.ends = display("ends")
                if self.model.can_sample:
                    self._sampling()
                self._blending()
                if self.model.layered:
                    self._mixing()
                if self.model.can_sample:
                    self._browsing()
        for end, upload in enumerate(uploads):
            work = partial(self._upload, end)
            inputs = [upload, cropped]
            self.panel.on([upload.upload], work, inputs, [self.ends], after={upload: None})

    def _upload(self, end: int, session: Session, upload: str | None, cropped: bool) -> Changes:
        if upload:
            session.ends[end] = self.state.code_of(*take(upload), cropped)
        pictures = (
            markup.picture(
                session, f"end-{n}", explore.render(self.model, code), ("First", "Second")[n]
            )
            for n, code in sorted(session.ends.items())
        )
        return {self.ends: markup.row(*pictures, kind="faces")}

    def _pair(self, session: Session, seed: int | None) -> list[Code]:
        if len(session.ends) == 2:
            return [session.ends[0], session.ends[1]]
        if not self.model.can_sample:
            raise LatentiaError("Drop a first and a second photo.")
        if session.samples[0] != seed:
            session.samples = seed, explore.sample_codes(self.model, seed or 0, 2)
        return [session.ends.get(n, code) for n, code in enumerate(session.samples[1])]

    def _between(self, session: Session, place: str, pair: list[Code], code: Code) -> str:
        codes = {"First": pair[0], place.title(): code, "Second": pair[1]}
        images = {caption: explore.render(self.model, x) for caption, x in codes.items()}
        return markup.row(
            *(markup.picture(session, f"{place}-{x}", image, x) for x, image in images.items())
        ) + markup.download(
            session,
            f"Download the {place}",
            f"{place}.png",
            partial(save_png, images[place.title()], origin="edited"),
        )

    def _sampling(self) -> None:
        with gr.Tab("Sample"):
            truncation = gr.Slider(0, 1.5, 0.8, step=0.05, label="Variety")
            button, view = gr.Button("Draw samples"), display("samples")

        def sample(session: Session, seed: int | None, truncation: float) -> Changes:
            codes = explore.sample_codes(self.model, seed or 0, _SAMPLES, truncation)
            images = [explore.render(self.model, code) for code in codes]
            grid = sheet([images[: _SAMPLES // 2], images[_SAMPLES // 2 :]])
            save = partial(save_png, grid, origin="generated")
            link = markup.download(session, "Download the samples", f"seed{seed or 0}.png", save)
            shown = markup.picture(session, "samples", grid, f"Seed {seed or 0}")
            return {view: markup.row(shown) + link}

        events = [button.click, truncation.release, self.seed.submit]
        self.panel.on(events, sample, [self.seed, truncation], [view])

    def _blending(self) -> None:
        with gr.Tab("Blend") as tab:
            share = gr.Slider(0, 1, 0.5, step=0.01, label="From the first to the second")
            view, button = display("blend"), gr.Button("Sweep the blend")
            frames = display("blend-sweep")

        def blend(session: Session, seed: int | None, share: float) -> Changes:
            pair = self._pair(session, seed)
            return {view: self._between(session, "blend", pair, pair[0].towards(pair[1], share))}

        def sweep(session: Session, seed: int | None) -> Changes:
            made = [*explore.blended(self.model, self._pair(session, seed), SWEEP_FRAMES - 1)]
            return {frames: markup.sweep_view(session, "blend", made, "edited")}

        events = [tab.select, share.change, self.seed.submit, self.ends.change]
        self.panel.on(events, blend, [self.seed, share], [view], quick=True)
        self.panel.on([button.click], sweep, [self.seed], [frames])

    def _mixing(self) -> None:
        rows = self.model.latent_shape[0]
        with gr.Tab("Mix styles") as tab:
            label = "Coarse layers from the first; the rest are the second's"
            row, view = gr.Slider(0, rows, rows * 3 // 4, step=1, label=label), display("mix")

        def mix(session: Session, seed: int | None, row: float) -> Changes:
            first, second = pair = self._pair(session, seed)
            return {
                view: self._between(session, "mix", pair, explore.mixed(first, second, int(row)))
            }

        events = [tab.select, row.change, self.seed.submit, self.ends.change]
        self.panel.on(events, mix, [self.seed, row], [view], quick=True)

    def _browsing(self) -> None:
        with gr.Tab("Components") as tab:
            with gr.Row():
                index = gr.Slider(0, COMPONENTS - 1, 0, step=1, label="Component")
                reach = gr.Slider(0.5, REACH, 2, step=0.5, label="Strength")
                layers = gr.Textbox(
                    label="Layers", placeholder="All, or such as 0-3", visible=self.model.layered
                )
            view = display("component")
            with gr.Row(equal_height=True):
                name, button = gr.Textbox(label="Name"), gr.Button("Save as a direction")

        def browse(
            session: Session, seed: int | None, index: float, layers: str, reach: float
        ) -> Changes:
            offset = reach * self.state.component(int(index), layers or "")
            frames = explore.swept(self.model, self._pair(session, seed)[0], offset, 7)
            return {view: markup.sweep_view(session, "component", frames, "edited")}

        def save(_: Session, name: str, index: float, layers: str) -> Changes:
            name = (name or "").strip()
            self.state.save_direction(name, self.state.component(int(index), layers or ""))
            done = f"Saved {name} in {self.state.out.name}. Pass that as --model from now on."
            return self.edit.labelled() | {self.panel.notice: markup.message(done)}

        events = [tab.select, index.change, reach.change, layers.submit, layers.blur]
        inputs = [self.seed, index, layers, reach]
        self.panel.on([*events, self.seed.submit], browse, inputs, [view], quick=True)
        self.panel.on([button.click], save, [name, index, layers], [view, *self.edit.sliders])
