"""The page of a preference study. It never names a folder or a file."""

import re
import secrets
from functools import partial
from typing import Any

import gradio as gr
from markupsafe import Markup

from latentia.api.pictures import embedded
from latentia.api.preference import Poll, Side
from latentia.core.errors import LatentiaError
from latentia.editor import markup
from latentia.editor.panel import display

_BUTTONS: dict[Side, str] = {"left": "Left", "same": "Same", "right": "Right"}


def voting_page(poll: Poll) -> gr.Blocks:
    with gr.Blocks(title="Latentia", analytics_enabled=False) as page:
        # With a fixed secret, a browser's name outlasts a restart of the server.
        voter = gr.BrowserState("", storage_key="latentia-voter", secret="latentia")
        ticket = gr.Textbox(visible=False)
        display("heading", Markup("<h1>{}</h1>").format(poll.votes.question))
        view = display("pair")
        with gr.Row(visible=False) as choices:
            buttons = {x: gr.Button(label, elem_classes="vote") for x, label in _BUTTONS.items()}
        another = gr.Button("Start as another voter", visible=False)

        def show(name: object, shown: str = "", side: Side | None = None) -> dict[Any, Any]:
            if not (isinstance(name, str) and re.fullmatch("[0-9a-f]{32}", name)):
                name = secrets.token_hex(16)
            try:
                if side:
                    poll.vote(name, shown, side)
                ballot = poll.ballot(name)
            except LatentiaError as error:
                poll.reporter.note(f"Error: {error}")
                failed = "The study cannot go on. Please tell whoever runs it, and reload later."
                return {view: markup.message(failed, "alert"), choices: gr.update(visible=False)}
            content = markup.message("That was the last pair. Thank you.")
            if ballot:
                sides = {"Left": ballot.left, "Right": ballot.right}
                figures = (markup.figure(embedded(markup.bare(x)), k) for k, x in sides.items())
                count = markup.message(f"Pair {ballot.number} of {len(poll.pairs)}")
                content = count + markup.row(*figures)
            return {
                voter: name,
                ticket: ballot.ticket if ballot else "",
                view: content,
                choices: gr.update(visible=bool(ballot)),
                another: gr.update(visible=not ballot),
            }

        outputs = [voter, ticket, view, choices, another]
        page.load(show, [voter], outputs, show_progress="hidden")
        another.click(partial(show, None), None, outputs, show_progress="hidden")
        for side, button in buttons.items():
            button.click(partial(show, side=side), [voter, ticket], outputs, show_progress="hidden")
    return page
