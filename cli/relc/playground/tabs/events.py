"""What all tabs share: the queue, the panels that show results, and the controls above the tabs."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import gradio

from relc.playground.guide import Guide
from relc.playground.models import Models
from relc_assets import ASSETS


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

    All handlers wait in one queue: the models are shared, each takes every core, and results arrive in the order in
    which they were asked for, so that none lands under a later picture.
    """
    return gradio.on(
        triggers,
        handler,
        inputs,
        outputs,
        api_name=name,
        api_visibility="public" if name else "private",
        concurrency_id="models",
        trigger_mode="always_last",
        show_progress_on=outputs[0],
    )
