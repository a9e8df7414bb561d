"""What an edit may ask besides a description: objects to remove, and objects to change."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from datagen.core.errors import RelcError, require
from datagen.language.description import Description, Phrase
from datagen.language.inflection import singular

Removals = str | Sequence[str]
"""Phrases such as "the red cube"."""
Changes = str | Sequence[str] | Mapping[str, str]
"""Texts such as "the red cube=a blue sphere", or {"the red cube": "a blue sphere"}."""
Reader = Callable[[str], Description]

NO_OBJECTS = (
    "This model does not find objects in a picture, so it cannot do --remove or --change. "
    "Use a run of the grounded model, such as pretrained:clevr."
)
edit_log = logging.getLogger("relc.edit")
_EXAMPLE = '"the red cube=a blue sphere"'
_ARTICLES, _QUANTIFIERS = ("the", "a", "an", "this", "that"), ("all", "every", "each", "both")
_MOST_PHRASES = 4


class ObjectEdit(NamedTuple):
    """One --remove or --change."""

    text: str  # The words that name the object.
    meaning: Description  # It is about the first phrase.
    is_plural: bool  # It names every object that fits.
    target: Phrase | None  # What the object becomes. None: it is removed.

    @property
    def option(self) -> str:
        return "--remove" if self.target is None else "--change"


@contextmanager
def quiet_edits() -> Iterator[None]:
    """Drops the warnings about single edits, for an evaluation that scores hundreds."""
    was_disabled, edit_log.disabled = edit_log.disabled, True
    try:
        yield
    finally:
        edit_log.disabled = was_disabled


def require_request(description: str | None, remove: Removals, change: Changes) -> None:
    require(description is not None or remove or change, "Say what to edit: give a description, --remove or --change.")


def plain_description(description: str | None, remove: Removals, change: Changes) -> str:
    """For a model that edits by a description alone."""
    require_request(description, remove, change)
    require(not remove and not change, NO_OBJECTS)
    assert description is not None
    return description


def read_object_edits(remove: Removals, change: Changes, read: Reader) -> list[ObjectEdit]:
    edits = [_object_edit("--remove", text, None, read) for text in _listed(remove)]
    pairs = change.items() if isinstance(change, Mapping) else (str(text).split("=") for text in _listed(change))
    for pair in pairs:
        is_whole = len(pair) == 2 and all(isinstance(side, str) and side.strip() for side in pair)
        given = "=".join(map(str, pair))
        require(is_whole, f"Cannot read --change {given!r}. Give an object and what it becomes, as in {_EXAMPLE}.")
        source, target = pair
        edits.append(_object_edit("--change", source, _target(target, read), read))
    return edits


def _listed(texts: Removals | None) -> Sequence[str]:
    return [texts] if isinstance(texts, str) else texts or ()


def _object_edit(option: str, text: str, target: Phrase | None, read: Reader) -> ObjectEdit:
    require(isinstance(text, str) and text.strip(), f'{option} needs the words for an object, such as "the red cube".')
    meaning, is_plural = _noun_phrase(option, text, read)
    is_one_object = len(meaning.alternatives) == 1 and (
        len(meaning.phrases) == 1 or all(each.predicate for each in meaning.statements)
    )
    require(is_one_object, f"{option}: {text!r} must name one object. Repeat {option} for each, or say 'every'.")
    require(len(meaning.phrases) <= _MOST_PHRASES, f"{option}: {text!r} has more than {_MOST_PHRASES} objects.")
    return ObjectEdit(text.strip(), meaning, is_plural, target)


def _target(text: str, read: Reader) -> Phrase:
    meaning, _ = _noun_phrase("--change", text, read)
    is_stated = _is_one_phrase(meaning) and any(meaning.phrases[0])
    remedy = "State a shape, size, colour or material after '='. Where it stands belongs in the description."
    require(is_stated, f"--change: an object cannot become {text.strip()!r}. {remedy}")
    return meaning.phrases[0]


def _noun_phrase(option: str, text: str, read: Reader) -> tuple[Description, bool]:
    """Its meaning as that of one object, and whether it is plural. The article and the noun may be left out."""
    words, is_plural = text.lower().strip(" .\t\r\n\ufeff").split(), False
    while words and (words[0] in _ARTICLES + _QUANTIFIERS or (is_plural and words[0] == "of")):
        is_plural |= words.pop(0) in _QUANTIFIERS
    words = [{"one": "object", "ones": "objects"}.get(word, word) for word in words]
    for index, word in enumerate(words):
        head = ["a", *words[:index], singular(word)]
        if singular(word) != word and _is_one_phrase(_reading(head, read)):
            words, is_plural = [*head[1:], *("is" if each == "are" else each for each in words[index + 1 :])], True
            break
    try:
        return _reading(["a", *words], read) or _reading(["a", *words, "object"], read) or read(text), is_plural
    except RelcError as error:
        raise RelcError(f"{option}: cannot read {text.strip()!r}. {error}") from None


def _reading(words: list[str], read: Reader) -> Description | None:
    try:
        return read(" ".join(words))
    except RelcError:
        return None


def _is_one_phrase(meaning: Description | None) -> bool:
    return meaning is not None and len(meaning.alternatives) == 1 and len(meaning.phrases) == 1
