"""Checks a user's descriptions before any work is done with them, and a model's pictures against them."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from datagen.core.errors import RelcError, UnknownWord, require
from datagen.core.files import require_size
from datagen.language.description import Description
from datagen.language.parser import known_words
from relmodel.api.load import shipped_samplers
from relmodel.core.model import Model, Picture
from relmodel.core.sampler import Sampler

MAX_CAPTION_BYTES = 10_000_000
_log = logging.getLogger("relc")


def require_readable(model: Model, text: str, place: str = "", other_words: str = "") -> Description | str:
    """Returns how the model reads the text, which is the text itself where it has no grammar.

    A word of another world gets the shipped weights that know it, in place of a guess at a typing mistake. Any
    other unknown word gets the advice `other_words` too.
    """
    if not hasattr(model, "read"):
        return text
    try:
        return model.read(text)
    except RelcError as error:
        message = str(error)
        if isinstance(error, UnknownWord) and (others := _shipped_runs_that_know(error.word)):
            remedy = f"Use --run {' or '.join(others)}."
            message = f"Unknown word {error.word!r}: it is from another world than this model's. {remedy}"
        elif isinstance(error, UnknownWord) and other_words:
            message += f" {other_words}"
        raise RelcError(f"{place}: {message}" if place else message) from None


def note_reading(reading: Description | str) -> None:
    if isinstance(reading, Description):
        _log.info("Reading: %s.", reading)


def check_pictures(model: Model, pictures: Sequence[Picture], description: str) -> list[bool | None]:
    """Whether each picture matches, by the model's own perception. It warns of those that do not."""
    return note_misses(failing_statements(model, pictures, description))


def failing_statements(model: Model, pictures: Sequence[Picture], description: str) -> list[list[str] | None]:
    """For each picture, what fails in it by the model's own perception; or None if it has none."""
    return model.check_each(pictures, description) if isinstance(model, Sampler) else [None] * len(pictures)


def note_misses(failures: Sequence[list[str] | None]) -> list[bool | None]:
    """Warns of the pictures that have `failing_statements`, and returns whether each one matches."""
    if misses := sum(map(bool, failures)):
        counts = Counter(statement for each in failures for statement in each or ())
        opening = "The picture misses" if len(failures) == 1 else f"{misses:,} of {len(failures):,} pictures miss"
        worst = ", ".join(f"'{statement}' in {count:,}" for statement, count in counts.most_common(3))
        _log.warning("%s the description, by the model's own check. What fails: %s.", opening, worst)
    return [None if each is None else not each for each in failures]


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
