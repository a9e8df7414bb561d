"""Checks a user's descriptions before any work is done with them."""

from pathlib import Path

from datagen.core.errors import RelcError, UnknownWord, require
from datagen.core.files import require_size
from datagen.language.parser import known_words
from relmodel.api.load import shipped_samplers
from relmodel.core.model import Model
from relmodel.core.sampler import Sampler

MAX_CAPTION_BYTES = 10_000_000


def require_readable(model: Model, text: str, place: str = "") -> None:
    """A word of another world gets the shipped weights that know it, in place of a guess at a typing mistake."""
    if not isinstance(model, Sampler):
        return
    try:
        model.read(text)
    except RelcError as error:
        message = str(error)
        if isinstance(error, UnknownWord) and (others := _shipped_runs_that_know(error.word)):
            remedy = f"Use --run {' or '.join(others)}."
            message = f"Unknown word {error.word!r}: it is from another world than this model's. {remedy}"
        raise RelcError(f"{place}: {message}" if place else message) from None


def read_descriptions(path: Path) -> dict[str, str]:
    """The lines that are not blank, each by its place in the file, for messages."""
    require(path.is_file(), f"The file {path} does not exist.")
    require_size(path, MAX_CAPTION_BYTES, "Split it.")
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeError:
        raise RelcError(f"{path} is not text in UTF-8. Save it in that encoding.") from None
    return {f"{path}, line {number}": line.strip() for number, line in enumerate(lines, 1) if line.strip()}


def _shipped_runs_that_know(word: str) -> list[str]:
    return [name for name, each in shipped_samplers().items() if word in known_words(each.vocabulary)]
