"""The tab "Your picture"."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import gradio

from relc.playground.actions import picture as actions
from relc.playground.actions.picture import Upload
from relc.playground.actions.rank import rank
from relc.playground.guide import Guide
from relc.playground.results import Result, attempt
from relc.playground.tabs.events import Header, connect, panel

MOST_MEGABYTES = 25


class PictureTab:
    """`outputs` are the components that `show` fills, and `followers` those that `follow_model` does."""

    def __init__(self, header: Header) -> None:
        self._models, self._guide, self._fields = header.models, header.first_guide, dict[str, gradio.Textbox]()
        with gradio.Row():
            with gradio.Column(scale=2, min_width=260):
                chooser = gradio.File(label=f"A picture of up to {MOST_MEGABYTES} MB", height=170, elem_id="chooser")
                preview = panel("preview")
            with gradio.Column(scale=3, min_width=260):
                with gradio.Tab("Edit"):
                    text = self._field("description", "What should hold")
                    with gradio.Row():
                        remove, change = self._field("remove", "Remove"), self._field("change", "Change")
                    edit = gradio.Button("Edit", variant="primary")
                with gradio.Tab("Rank"):
                    candidates = self._field("candidates", "Descriptions to rank, one a line", lines=4)
                    ranking = gradio.Button("Rank", variant="primary")
                with gradio.Tab("Scene graph"):
                    gradio.Markdown("Finds the objects in the picture, and the relations between them.")
                    graph = gradio.Button("Find the scene graph", variant="primary")
                with gradio.Tab("Ask"):
                    question = self._field("question", "Question")
                    ask = gradio.Button("Ask", variant="primary")
        answer, upload = panel("answer"), gradio.State()
        self._answer, self.outputs = answer, [preview, answer, upload]
        self.followers = [answer, *self._fields.values()]

        def offer(triggers: list[Any], action: Callable[..., Result], *fields: Any) -> None:
            def respond(*values: Any) -> str:
                return attempt(action, self._models, *values).html()

            connect(triggers, respond, [header.run, upload, *fields], [answer])

        offer([edit.click, text.submit, remove.submit, change.submit], actions.edit, text, header.seed, remove, change)
        offer([ranking.click], rank, candidates)
        offer([graph.click], actions.graph)
        offer([ask.click, question.submit], actions.ask, question)
        connect([chooser.upload], self._take_upload, [chooser], [*self.outputs, chooser])

    def show(self, upload: Upload) -> tuple[str, str, Upload | None]:
        """A new picture takes the place of the last one and of its results."""
        result = attempt(actions.preview, upload)
        return result.html(), "", None if result.fault else upload

    def follow_model(self, guide: Guide) -> dict[Any, Any]:
        hints = {field: gradio.update(placeholder=_hint(guide, name)) for name, field in self._fields.items()}
        return {self._answer: "", **hints}

    def _field(self, name: str, label: str, lines: int = 1) -> gradio.Textbox:
        self._fields[name] = gradio.Textbox(label=label, lines=lines, placeholder=_hint(self._guide, name))
        return self._fields[name]

    def _take_upload(self, path: str) -> tuple[str, str, Upload | None, None]:
        """The chooser is emptied, so that it is ready for another picture, and shows no link that is not served."""
        return *self.show(Upload(Path(path).read_bytes(), Path(path).name)), None


def _hint(guide: Guide, field: str) -> str:
    return guide.hints.get(field, "")
