"""The tab "Data set"."""

from typing import Any

import gradio

from datagen.store.dataset import Dataset
from relc.playground.actions.dataset import NO_DATA, browse, count_pages
from relc.playground.results import Result, attempt
from relc.playground.tabs.events import connect, panel


def dataset_tab(tab: gradio.Tab, data: Dataset | None) -> None:
    if not data:
        panel("scenes", Result(remark=NO_DATA).html())
        return
    with gradio.Row():
        split = gradio.Radio(list(data), value=next(iter(data)), label="Split", scale=3, min_width=200)
        number = gradio.Number(1, label="Page", precision=0, min_width=80)
    with gradio.Row():
        previous, following = (gradio.Button(title, min_width=100) for title in ("Previous", "Next"))
    scenes = panel("scenes")

    def show(name: str, wanted: int | None) -> list[Any]:
        if wanted is None:  # The user is still typing.
            return [gradio.skip()] * 4
        last = count_pages(data, name)
        page = min(max(wanted, 1), last)
        buttons = (gradio.update(interactive=page != end) for end in (1, last))
        return [attempt(browse, data, name, page).html(), gradio.skip() if page == wanted else page, *buttons]

    def show_first(name: str) -> list[Any]:
        """As a lambda it would take the name of the buttons' released endpoint."""
        return show(name, 0)

    outputs = [scenes, number, previous, following]
    connect([tab.select, number.change], show, [split, number], outputs)
    connect([split.change], show_first, [split], outputs)
    previous.click(lambda page: max(1, (page or 1) - 1), number, number, queue=False)
    following.click(lambda page: (page or 1) + 1, number, number, queue=False)
