"""The page: the choice of a model with its words, and the three tabs."""

from typing import Any

import gradio

from datagen.core.pictures import encode
from datagen.store.dataset import Dataset
from relc.playground.actions.generate import card_at
from relc.playground.actions.picture import Upload
from relc.playground.endpoints import add_endpoints
from relc.playground.guide import guide_to
from relc.playground.models import Models
from relc.playground.results import Result
from relc.playground.tabs.dataset import dataset_tab
from relc.playground.tabs.events import Header, SerialBlocks, connect, panel
from relc.playground.tabs.generate import GenerateTab
from relc.playground.tabs.picture import PictureTab

_CACHE_SECONDS = 3600


def page(models: Models, data: Dataset | None) -> gradio.Blocks:
    with SerialBlocks(title="relc", analytics_enabled=False, delete_cache=(_CACHE_SECONDS, _CACHE_SECONDS)) as blocks:
        header, words = _header(models)
        with gradio.Tabs() as tabs:
            with gradio.Tab("Generate"):
                generated = GenerateTab(header)
            with gradio.Tab("Your picture", id="picture"):
                own = PictureTab(header)
            with gradio.Tab("Data set") as tab:
                dataset_tab(tab, data)

        def use_picture(shown: Result, click: gradio.EventData) -> list[Any]:
            card = card_at(shown, int(click.index))
            return [*own.show(Upload(encode(card.pixels), card.file_name)), gradio.Tabs(selected="picture")]

        def follow_model(run: str, text: str) -> dict[Any, Any]:
            """In one reply, so that the page never shows the words of one model and the examples of another."""
            guide = guide_to(models, run)
            return {words: guide.words_html(), **generated.follow_model(run, guide, text), **own.follow_model(guide)}

        connect([generated.pictures.edit], use_picture, [generated.shown], [*own.outputs, tabs])
        followers = [words, *generated.followers, *own.followers]
        generated.replace_text_after(
            connect([header.run.change], follow_model, [header.run, generated.text], followers)
        )
        add_endpoints(header, data)
    return blocks


def _header(models: Models) -> tuple[Header, gradio.HTML]:
    gradio.Markdown("# relc\nSay how objects stand to each other, and get pictures in which that holds.")
    with gradio.Row():
        run = gradio.Dropdown(models.runs, value=models.runs[0], label="Model", scale=6, min_width=200)
        seed = gradio.Number(0, label="Seed", precision=0, min_width=80)
    guide = guide_to(models, models.runs[0])
    return Header(models, guide, run, seed), panel("words", guide.words_html())
