"""The editor's page."""

import gradio as gr
from markupsafe import Markup

from latentia.editor.editing import EditTab
from latentia.editor.exploring import ExploreTab
from latentia.editor.panel import display
from latentia.editor.visits import Visits
from latentia.workflows.studio import Studio


def editor_page(studio: Studio, visits: Visits) -> gr.Blocks:
    def leave(request: gr.Request) -> None:
        visits.end(request.session_hash)

    facts = [studio.name, f"{studio.model.size} px", f"Licence: {studio.model.config.card.licence}"]
    heading = Markup("<h1>Latentia</h1> <span>{}</span>").format(" · ".join(facts))
    with gr.Blocks(title="Latentia", analytics_enabled=False, fill_width=True) as page:
        display("heading", heading)
        with gr.Tab("Edit"):
            edit = EditTab(studio, visits)
        with gr.Tab("Explore"):
            ExploreTab(studio, visits, edit)
        if studio.directions:
            page.load(edit.labelled, None, edit.sliders, show_progress="hidden")
        page.unload(leave)
    return page
