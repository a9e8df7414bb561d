"""What an action gives, and its HTML. That holds its own pictures and downloads, so no file has to be served."""

import base64
import functools
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from datagen.core.errors import RelcError, RenderFailure
from datagen.core.pictures import encode, resize
from relc.playground.messages import collected_warnings, reworded
from relmodel.core.pins import Point
from relmodel.evaluation.charts import data_url
from relmodel.evaluation.report import template

_LONGEST_SHOWN_SIDE = 1024


class Check(NamedTuple):
    text: str
    holds: bool | None  # None: nothing can tell.


@dataclass(frozen=True, eq=False)
class Card:
    """A picture, and what is said below it."""

    pixels: np.ndarray
    title: str = ""
    file_name: str = ""  # Without one, it cannot be saved.
    checks: Sequence[Check] = ()
    is_miss: bool = False
    is_diagram: bool = False  # It has text, so it is never shrunk.
    layout: Mapping[str, Any] | None = None
    legend: Sequence[tuple[str, str]] = ()  # For each object, its badge's colour and its name.
    relations: Sequence[str] = ()

    @property
    def is_shrunk(self) -> bool:
        return not self.is_diagram and max(self.pixels.shape[:2]) > _LONGEST_SHOWN_SIDE

    @functools.cached_property
    def url(self) -> str:
        return data_url(encode(self.pixels), "png")

    @property
    def shown_url(self) -> str:
        if not self.is_shrunk:
            return self.url
        height, width, _ = self.pixels.shape
        scale = _LONGEST_SHOWN_SIDE / max(height, width)
        return Card(resize(self.pixels, (max(1, round(width * scale)), max(1, round(height * scale))))).url


class Score(NamedTuple):
    text: str
    energy: float
    probability: float | None  # None for a model whose energies have no fixed scale.
    statements: Sequence["Score"] = ()


@dataclass(frozen=True)
class Request:
    """What a set of generated pictures came from."""

    run: str
    text: str
    count: int
    seed: int
    pins: Mapping[str, Point] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Result:
    fault: str = ""
    warnings: Sequence[str] = ()
    heading: str = ""
    reading: str = ""
    cards: Sequence[Card] = ()
    ranking: Sequence[Score] = ()
    remark: str = ""  # How it came about, and how to read it.
    request: Request | None = None
    pinnable: Sequence[str] = ()  # The names of the request's objects, if the model can pin them.
    can_render: bool = False

    @property
    def layouts_url(self) -> str:
        lines = "".join(json.dumps(card.layout) + "\n" for card in self.cards if card.layout)
        return lines and f"data:application/jsonl;base64,{base64.b64encode(lines.encode()).decode()}"

    def html(self, has_controls: bool = True) -> str:
        return template("playground/result.html.jinja").render(result=self, has_controls=has_controls)


def attempt(action: Callable[..., Result], *arguments: Any, kept: Result | None = None) -> Result:
    """The action's result with its warnings. If it is refused, the message stands above what is to be `kept`."""
    with collected_warnings() as warnings:
        try:
            result = action(*arguments)
        except (RelcError, RenderFailure) as error:
            result = replace(kept or Result(), fault=reworded(str(error)))
    return replace(result, warnings=list(dict.fromkeys([*result.warnings, *warnings])))
