"""The editor's page."""

import gradio as gr
from markupsafe import Markup

from latentia.editor.editing import EditTab
from latentia.editor.exploring import ExploreTab
from latentia.editor.panel import display
from latentia.editor.sessions import Sessions
from latentia.editor.state import EditorState


def editor_page(state: EditorState, sessions: Sessions) -> gr.Blocks:
    def leave(request: gr.Request) -> None:
        sessions.end(request.session_hash)

    facts = [state.name, f"{state.model.size} px", f"Licence: {state.model.config.card.licence}"]
    heading = Markup("<h1>Latentia</h1> <span>{}</span>").format(" · ".join(facts))
    with gr.Blocks(title="Latentia", analytics_enabled=False, fill_width=True) as page:
        display("heading", heading)
        with gr.Tab("Edit"):
            edit = EditTab(state, sessions)
        with gr.Tab("Explore"):
            ExploreTab(state, sessions, edit)
        if state.directions:
            page.load(edit.labelled, None, edit.sliders, show_progress="hidden")
        page.unload(leave)
    return page
