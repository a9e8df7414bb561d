"""What the commands that use a model share."""

from collections.abc import Sequence
from typing import TypeVar

from datagen.core.errors import RelcError, UnknownWord
from relmodel.api.load import load, shipped_models_that_know, shipped_run, usual_run
from relmodel.core.devices import choose_device
from relmodel.core.kinds import ANSWERER, PARSERS, SAMPLERS
from relmodel.core.sampler import Sampler
from relmodel.models.vctree.answering.model import AnsweringParser
from relmodel.models.vctree.model import Parser

Able = TypeVar("Able")


def load_sampler(run: str | None, device: str) -> Sampler:
    return _load(run, device, SAMPLERS, Sampler, "reads pictures and makes none")


def load_parser(run: str | None, device: str) -> Parser:
    if run is None:  # An answerer that learned from photographs has no parser in it.
        run = usual_run(PARSERS, lambda config: config.settings.get("sees") != "photographs")
    return _load(run, device, PARSERS, Parser, "cannot parse pictures")


def load_answerer(run: str | None, device: str) -> AnsweringParser:
    return _load(run, device, [ANSWERER], AnsweringParser, "cannot answer questions")


def _load(run: str | None, device: str, kinds: Sequence[str], able: type[Able], fault: str) -> Able:
    choose_device(device)
    model = load(usual_run(kinds) if run is None else run, device)
    if not isinstance(model, able):
        raise RelcError(f"{run} {fault}. Use {shipped_run(kinds)}, or train --model {kinds[0]}.")
    return model


def require_readable(model: Sampler, text: str, place: str = "") -> None:
    """A word of another world gets the shipped weights that know it, in place of a guess at a typing mistake."""
    try:
        model.read(text)
    except RelcError as error:
        message = str(error)
        if isinstance(error, UnknownWord) and (others := shipped_models_that_know(error.word)):
            remedy = f"Use --run {' or '.join(others)}."
            message = f"Unknown word {error.word!r}: it is from another world than this model's. {remedy}"
        raise RelcError(f"{place}: {message}" if place else message) from None
