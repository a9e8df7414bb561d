"""What the commands that use a model share."""

from typing import Any

from datagen.core.errors import RelcError, UnknownWord
from relmodel.api.load import load, require_ability, shipped_models_that_know, usual_run
from relmodel.core.devices import choose_device
from relmodel.core.sampler import Sampler
from relmodel.training.spec import Ability


def load_sampler(run: str | None, device: str) -> Sampler:
    return _load(run, device, "generate")


def load_parser(run: str | None, device: str) -> Any:
    return _load(run, device, "parse")


def load_answerer(run: str | None, device: str) -> Any:
    return _load(run, device, "ask")


def _load(run: str | None, device: str, ability: Ability) -> Any:
    choose_device(device)
    run = usual_run(ability) if run is None else run
    require_ability(run, ability)
    return load(run, device)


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
