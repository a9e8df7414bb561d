"""Options that mean the same in every command, and the forms that users type numbers in."""

import re
from pathlib import Path
from typing import Any

import click

from datagen.core.machine import DEVICES

PATH = click.Path(path_type=Path)
RUN_HELP = "A run's folder, or pretrained:WORLD. By default the newest under runs/, or else pretrained:clevr."


class Numbers(click.ParamType):
    """Whole numbers with something between them: "480x320", "3-10", "1,2,3"."""

    def __init__(self, name: str, separator: str, as_pair: bool) -> None:
        self.name, self._separator, self._as_pair = name, separator, as_pair

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple[int, ...]:
        parts = [part.strip() for part in re.split(self._separator, str(value).lower())]
        if not all(re.fullmatch(r"[0-9]{1,9}", part) for part in parts) or (self._as_pair and len(parts) > 2):
            self.fail(f"{value!r} is not of the form {self.name}.", param, ctx)
        numbers = tuple(map(int, parts))
        return (numbers[0], numbers[-1]) if self._as_pair else numbers

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name


def choice(*values: str) -> click.Choice:
    return click.Choice(values, case_sensitive=False)


device = click.option("--device", type=choice(*DEVICES), default="auto", help="By default a GPU, if there is one.")
seed = click.option("--seed", type=int, default=0, show_default=True, help="Decides everything that is random.")
run = click.option("--run", help=RUN_HELP)
parser_run = click.option("--run", help="A run's folder. By default the newest that can, or else pretrained:parser.")
text_model = click.option(
    "--text-model",
    metavar="NAME",
    help="For open_clip or sentence-transformers, or its folder. By default CLIP ViT-B/32.",
)
own_model = click.option(
    "--model", metavar="MODULE:NAME", help="For a run of your own model: what it was trained with, which this imports."
)
detector = click.option(
    "--detector", metavar="NAME", help="For pretrained:photos: an OWL-ViT, OWLv2 or Grounding DINO, or its folder."
)
sampler_config = click.option("--config", type=PATH, metavar="FILE.toml", help="Sampler settings, for this call only.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object, and nothing else, on stdout.")
