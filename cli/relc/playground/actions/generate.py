"""Generating pictures, pinning their objects, and rendering their layouts."""

import importlib.util
from collections.abc import Sequence
from dataclasses import replace

import datagen
from datagen.core.errors import require, require_range
from datagen.language.description import Description
from relc.playground.checks import check_description, is_match, is_miss
from relc.playground.models import Models
from relc.playground.results import Card, Request, Result
from relmodel.api.descriptions import require_readable
from relmodel.api.generate import default_folder
from relmodel.core.model import Model
from relmodel.core.pins import pin_name
from relmodel.core.sampler import Sampler

MOST_PICTURES = 16
_RENDER_SIDE = 512


def generate(models: Models, request: Request) -> Result:
    require_range("The number of pictures", request.count, 1, MOST_PICTURES)
    model, text = models.chosen(request.run, "generate"), request.text
    require(text.strip(), "Type a description, or click an example.")
    meaning, seeds = require_readable(model, text), range(request.seed, request.seed + request.count)
    sampler = model.pinned(request.pins) if request.pins and isinstance(model, Sampler) else model
    if isinstance(sampler, Sampler):
        sampler.require_drawable(text)
    layouts: Sequence[dict | None] = [None] * len(seeds)
    if isinstance(sampler, Sampler) and _plans_layouts(sampler):
        pictures, layouts = sampler.sample_with_layouts(text, sampler.seeds(text, len(seeds), request.seed, 1))
    else:
        pictures = sampler.generate(text, len(seeds), request.seed)
    checks, remark = check_description(model, models.judge(request.run), list(pictures), text, meaning)
    cards = [
        Card(pixels, f"Seed {seed}", f"{default_folder(text).name}-{seed}.png", own, is_miss(own), layout=layout)
        for pixels, seed, own, layout in zip(pictures, seeds, checks, layouts, strict=True)
    ]
    return Result(
        heading=_heading(cards),
        reading=str(meaning) if isinstance(meaning, Description) else "",
        cards=cards,
        remark=remark,
        request=request,
        pinnable=_object_names(meaning) if _plans_layouts(model) and isinstance(meaning, Description) else (),
        can_render=bool(importlib.util.find_spec("bpy")),
    )


def pin(models: Models, shown: Result, name: str, x: float, y: float) -> Result:
    """The same seeds again, with one more object held at a point."""
    request = _request_of(shown)
    return generate(models, replace(request, pins={**request.pins, name: (x, y)}))


def unpin(models: Models, shown: Result, name: str) -> Result:
    request = _request_of(shown)
    return generate(models, replace(request, pins={each: at for each, at in request.pins.items() if each != name}))


def render(models: Models, shown: Result, index: int) -> Result:
    """`shown`, with a render of one picture's layout after that picture."""
    card = card_at(shown, index)
    require(card.layout, "This picture has no layout.")
    assert card.layout
    scene = datagen.render_layout(card.layout, _RENDER_SIDE, device="cpu" if models.device == "cpu" else "auto")
    rendered = Card(scene.image, f"{card.title}, rendered with Cycles", card.file_name.replace(".png", "-render.png"))
    later = [each for each in shown.cards[index + 1 :] if each.title != rendered.title]
    return replace(shown, fault="", cards=[*shown.cards[: index + 1], rendered, *later])


def card_at(shown: Result, index: int) -> Card:
    _request_of(shown)
    require_range("The picture's number", index, 0, len(shown.cards) - 1)
    return shown.cards[index]


def _request_of(shown: Result) -> Request:
    require(shown.request, "These pictures are no longer on the server. Press Generate again.")
    assert shown.request
    return shown.request


def _plans_layouts(model: Model) -> bool:
    return isinstance(model, Sampler) and type(model).sample_with_layouts is not Sampler.sample_with_layouts


def _object_names(meaning: Description) -> list[str]:
    names = (pin_name(each, index) for each in meaning.alternatives for index in range(len(each.phrases)))
    return list(dict.fromkeys(names))


def _heading(cards: Sequence[Card]) -> str:
    count, misses = len(cards), sum(card.is_miss for card in cards)
    if misses:
        subject = "The picture" if count == 1 else f"{misses} of {count} pictures"
        return f"{subject} {'misses' if misses == 1 else 'miss'} the description."
    if all(is_match(card.checks) for card in cards):
        subject = {1: "The picture meets", 2: "Both pictures meet"}.get(count, f"All {count} pictures meet")
        return f"{subject} the description."
    return ""
