"""How the controls of a page reach our code."""

from collections.abc import Callable, Sequence
from typing import Any

import gradio as gr
from gradio.components import Component

from latentia.core.errors import LatentiaError
from latentia.editor.markup import message
from latentia.editor.sessions import Session, Sessions

Changes = dict[Component, Any]


def display(name: str, value: str = "") -> gr.HTML:
    return gr.HTML(value, elem_id=name, js_on_load=None, apply_default_css=False)


def drop_zone(label: str, name: str) -> gr.File:
    """Unlike `gr.Image` it passes the file on as it is, for `read_photo` to read."""
    return gr.File(label=label, elem_id=name, height=130)


class Panel:
    """A group of controls, with a line for its messages."""

    def __init__(self, name: str, sessions: Sessions) -> None:
        self.sessions, self.notice = sessions, display(f"{name}-notice")

    def on(
        self,
        events: Sequence[Callable[..., Any]],
        work: Callable[..., Changes],
        inputs: Sequence[Component],
        outputs: Sequence[Component],
        *,
        quick: bool = False,
        after: Changes | None = None,
    ) -> None:
        """Call `work` with the session and the inputs' values. Expected failures become messages.

        Args:
            quick: It follows a slider, so it shows no progress.
            after: Changes that are made even if it fails.
        """

        def handle(request: gr.Request, *values: Any) -> Changes:
            session: Session = self.sessions.of(request.session_hash)
            try:
                changes = {self.notice: "", **work(session, *values)}
            except LatentiaError as error:
                changes = {self.notice: message(error, "alert")}
            return changes | (after or {})

        gr.on(
            events,
            handle,
            list(inputs),
            [self.notice, *outputs, *(after or {})],
            trigger_mode="always_last",
            show_progress="hidden" if quick else "full",
            show_progress_on=outputs[0],
            api_visibility="undocumented",
            # One event at a time uses the model.
            concurrency_id="model",
            concurrency_limit=1,
        )
