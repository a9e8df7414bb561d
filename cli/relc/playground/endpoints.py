"""The endpoints that scripts can call. They keep their names and arguments, however the page's controls change."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gradio

from datagen.store.dataset import Dataset
from relc.playground.actions import picture
from relc.playground.actions.dataset import browse
from relc.playground.actions.generate import generate
from relc.playground.actions.rank import rank
from relc.playground.results import Request, Result, attempt
from relc.playground.tabs.events import Header, connect
from relc.playground.tabs.generate import USUAL_COUNT
from relmodel.api.load import usual_run


def add_endpoints(header: Header, data: Dataset | None) -> None:
    """Each gives HTML. Gradio takes an endpoint's arguments from components, so it gets hidden ones."""
    models, run, seed = header.models, header.run, header.seed
    with gradio.Column(visible=False):
        description = gradio.Textbox(next(iter(header.first_guide.descriptions), ""))
        text, file, split = gradio.Textbox(), gradio.File(type="binary"), gradio.Textbox(next(iter(data or ["train"])))
        count, page = gradio.Number(USUAL_COUNT, precision=0), gradio.Number(1, precision=0)
        trigger, output = gradio.Button(), gradio.HTML()

    def add(name: str, inputs: list[Any], action: Callable[..., Result]) -> None:
        def respond(*values: Any) -> str:
            arguments = (picture.Upload(each) if isinstance(each, bytes) else each for each in values)
            return attempt(action, *arguments).html(has_controls=False)

        connect([trigger.click], respond, inputs, [output], name)

    def generate_unpinned(name: str, words: str | None, n: int | None, first_seed: int | None) -> Result:
        return generate(models, Request(name, words or "", n or 0, first_seed or 0))

    add("generate", [run, description, count, seed], generate_unpinned)
    add("edit", [run, file, text, seed], partial(picture.edit, models))
    add("rank", [run, file, text], partial(rank, models))
    add("graph", [file], lambda upload: picture.parsed(models, usual_run("parse"), upload))
    add("browse", [split, page], partial(browse, data))
