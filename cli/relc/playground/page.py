"""The tabs, and which action each button calls."""

from collections.abc import Callable, Sequence
from typing import Any

import gradio

from datagen.core.errors import RelcError
from relc.playground.actions import MOST_PICTURES, Actions, refusal

MOST_MEGABYTES = 25
_EXAMPLE = "a red cube left of a blue sphere and the sphere behind a green cylinder"
_CACHE_SECONDS = 3600


def page(actions: Actions) -> gradio.Blocks:
    with gradio.Blocks(title="relc", analytics_enabled=False, delete_cache=(_CACHE_SECONDS, _CACHE_SECONDS)) as blocks:
        gradio.Markdown("# relc")
        with gradio.Row():
            run = gradio.Dropdown(list(actions.runs), value=actions.runs[0], label="Model", scale=4)
            seed = gradio.Number(0, label="Seed", precision=0)
        with gradio.Tab("Generate"):
            with gradio.Row():
                text = gradio.Textbox(_EXAMPLE, label="Description", scale=4)
                count = gradio.Slider(1, MOST_PICTURES, 4, step=1, label="Pictures")
            triggers = [gradio.Button("Generate", variant="primary").click, text.submit]
            _connect(triggers, actions.generate, [run, text, count, seed], _result("generated"))
        with gradio.Tab("Your picture"):
            _picture_tab(actions, run, seed)
        with gradio.Tab("Data set") as tab:
            splits = list(actions.data or ["train"])
            with gradio.Row():
                split = gradio.Radio(splits, value=splits[0], label="Split")
                number = gradio.Number(1, label="Page", precision=0)
            with gradio.Row():
                for title, step in (("Previous", -1), ("Next", 1)):
                    gradio.Button(title).click(lambda now, step=step: max(1, (now or 1) + step), number, number)
            _connect([tab.select, split.change, number.change], actions.browse, [split, number], _result("scenes"))
    return blocks


def _picture_tab(actions: Actions, run: gradio.Dropdown, seed: gradio.Number) -> None:
    with gradio.Row():
        upload = gradio.File(label=f"PNG, JPEG or WebP, up to {MOST_MEGABYTES} MB", type="binary", height=170)
        text = gradio.Textbox(label="What should hold, or descriptions to rank, one a line", lines=5)
    with gradio.Row():
        edit, rank, graph = map(gradio.Button, ("Edit", "Rank", "Scene graph"))
    result = _result("answer")
    _connect([edit.click], actions.edit, [run, upload, text, seed], result)
    _connect([rank.click], actions.rank, [run, upload, text], result)
    _connect([graph.click], actions.graph, [upload], result)


def _result(name: str) -> gradio.HTML:
    return gradio.HTML(elem_id=name, padding=False, min_height=120)


def _connect(triggers: Sequence[Any], action: Callable[..., str], inputs: list[Any], result: gradio.HTML) -> None:
    def answer(*values: Any) -> str:
        try:
            return action(*values)
        except RelcError as error:
            return refusal(str(error))

    # One queue for all, since the models are shared and each takes every core.
    gradio.on(
        triggers, answer, inputs, result, api_name=action.__name__, concurrency_id="models", trigger_mode="always_last"
    )
