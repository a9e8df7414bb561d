"""What all tabs share: the order of requests, the panels that show results, and the controls above the tabs."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import gradio

from relc.playground.guide import Guide
from relc.playground.models import Models
from relc_assets import ASSETS


class SerialBlocks(gradio.Blocks):
    """Answers one request at a time, in the order of their arrival, whether the page or a script sent them.

    The models are shared, each takes every core, and no result may land under a later picture.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._turn = asyncio.Lock()

    async def process_api(self, *arguments: Any, **options: Any) -> dict[str, Any]:
        try:
            async with self._turn:
                return await super().process_api(*arguments, **options)
        except asyncio.CancelledError:  # By Ctrl-C. Gradio would print a traceback.
            raise gradio.Error("The server was stopped.", print_exception=False) from None


class Header(NamedTuple):
    models: Models
    first_guide: Guide  # To the model that the page opens with.
    run: gradio.Dropdown
    seed: gradio.Number


def panel(name: str, content: str = "") -> gradio.HTML:
    """A click on one of its elements with `data-event` raises that event, with the element's other data."""
    script = (ASSETS / "playground" / "panel.js").read_text()
    return gradio.HTML(content, elem_id=name, elem_classes="relc", js_on_load=script, apply_default_css=False)


def connect(
    triggers: Sequence[Any], handler: Callable[..., Any], inputs: list[Any], outputs: list[Any], name: str | None = None
) -> Any:
    """With a `name`, scripts can call it too. Progress shows on the first output.

    Only scripts use Gradio's queue. Its browser client never fetches the result of a request that is sent just as
    the stream of earlier results closes.
    """
    return gradio.on(
        triggers,
        handler,
        inputs,
        outputs,
        api_name=name,
        api_visibility="public" if name else "private",
        queue=name is not None,
        trigger_mode="always_last",
        show_progress_on=outputs[0],
    )
