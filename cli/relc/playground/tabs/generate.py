"""The tab "Generate"."""

from collections.abc import Callable
from typing import Any

import gradio

from relc.playground.actions import generate as actions
from relc.playground.guide import Guide, is_drawable
from relc.playground.results import Request, Result, attempt
from relc.playground.tabs.events import Header, connect, panel

USUAL_COUNT = 4
_REPLACE_UNLESS_EDITED = "(replacement, text) => replacement?.old === text ? replacement.new : text"


class GenerateTab:
    """`pictures` raises the event "edit" when the user wants one of them in the other tab. `shown` is its `Result`.

    `followers` are the components that `follow_model` fills.
    """

    def __init__(self, header: Header) -> None:
        self._models, guide = header.models, header.first_guide
        examples = panel("examples", guide.examples_html())
        with gradio.Row(equal_height=True):
            first = next(iter(guide.descriptions), "")
            text = gradio.Textbox(
                first, label="Description", scale=6, min_width=200, max_lines=4, elem_id="description"
            )
            count = gradio.Number(USUAL_COUNT, label="Pictures", precision=0, min_width=90)
        button = gradio.Button("Generate", variant="primary")
        self.pictures, self.shown = panel("generated"), gradio.State(Result())
        self.text, self._examples, self._replacement = text, examples, gradio.JSON(visible=False)
        self.followers = [self.pictures, self.shown, examples, self._replacement]

        inputs, outputs = [self.shown, header.run, text, count, header.seed], [self.pictures, self.shown]
        connect([button.click, text.submit], self._generate, inputs, outputs)
        connect([examples.click], self._try_example, inputs, [*outputs, text])
        connect([self.pictures.select], self._pin, [self.shown], outputs)
        connect([self.pictures.clear], self._unpin, [self.shown], outputs)
        connect([self.pictures.submit], self._render, [self.shown], outputs)

    def follow_model(self, run: str, guide: Guide, text: str) -> dict[Any, Any]:
        """A description that the new model cannot draw gives way to one that it can."""
        keeps_text = not guide.descriptions or is_drawable(self._models.chosen(run), text)
        result = Result(remark="" if self._models.can(run, "generate") else self._models.lack(run, "generate"))
        return {
            self.pictures: result.html(),
            self.shown: result,
            self._examples: guide.examples_html(),
            self._replacement: None if keeps_text else {"old": text, "new": guide.descriptions[0]},
        }

    def replace_text_after(self, following: Any) -> None:
        """The browser decides, since only it knows whether the user typed while the model loaded."""
        following.success(None, [self._replacement, self.text], self.text, js=_REPLACE_UNLESS_EDITED)

    def _generate(self, shown: Result, run: str, text: str, count: int | None, seed: int | None) -> tuple[str, Result]:
        """Pins last as long as the model and the description stay."""
        last = shown.request
        pins = last.pins if last and (last.run, last.text) == (run, text) else {}
        result = attempt(actions.generate, self._models, Request(run, text or "", count or 0, seed or 0, pins))
        return result.html(), result

    def _try_example(
        self, shown: Result, run: str, _: str, count: int | None, seed: int | None, click: gradio.EventData
    ) -> tuple[str, Result, str]:
        return *self._generate(shown, run, click.text, count, seed), click.text

    def _pin(self, shown: Result, click: gradio.EventData) -> tuple[str, Result]:
        return self._revise(actions.pin, shown, click.name, click.x, click.y)

    def _unpin(self, shown: Result, click: gradio.EventData) -> tuple[str, Result]:
        return self._revise(actions.unpin, shown, click.name)

    def _render(self, shown: Result, click: gradio.EventData) -> tuple[str, Result]:
        return self._revise(actions.render, shown, int(click.index))

    def _revise(self, action: Callable[..., Result], shown: Result, *arguments: Any) -> tuple[str, Result]:
        result = attempt(action, self._models, shown, *arguments, kept=shown)
        return result.html(), result
