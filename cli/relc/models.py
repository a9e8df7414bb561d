"""What the commands that use a model share."""

from datagen.core.errors import RelcError, UnknownWord
from datagen.core.parser import parse
from relmodel.loading import load, shipped_models_that_know
from relmodel.sampler import Sampler


def load_sampler(run: str | None, device: str) -> Sampler:
    model = load(run, device)
    assert isinstance(model, Sampler)
    return model


def require_readable(model: Sampler, text: str, place: str = "") -> None:
    """A word of another world gets the shipped weights that know it, in place of a guess at a typing mistake."""
    assert model.vocabulary
    try:
        parse(text, model.vocabulary)
    except RelcError as error:
        message = str(error)
        if isinstance(error, UnknownWord) and (others := shipped_models_that_know(error.word)):
            remedy = f"Use --run {' or '.join(others)}."
            message = f"Unknown word {error.word!r}: it is from another world than this model's. {remedy}"
        raise RelcError(f"{place}: {message}" if place else message) from None
