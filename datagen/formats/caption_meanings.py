"""What each picture's captions state, under the vocabulary that they use."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from datagen.core.errors import RelcError, UnknownWord
from datagen.core.scene import Relation, SceneObject
from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from datagen.formats.caption_words import learn_vocabulary
from datagen.language.description import Description
from datagen.language.parser import parse

NO_WORDS = Vocabulary((), predicates=())
_MOST_FREE_TEXT = 0.05  # Of all captions. With more, the list counts as free text.
_SAMPLE_SIZE = 1000  # In pictures.


class Reading(NamedTuple):
    vocabulary: Vocabulary  # Empty for free text.
    meanings: Sequence[Description | None]  # Of each picture. None where no caption parses.
    free_text: dict[tuple[int, int], str]  # Why a caption does not parse, by picture and line.


def read_captions(pictures: Sequence[Sequence[str]]) -> Reading:
    """Learns the vocabulary of each picture's captions, and parses them with it."""
    if len(pictures) > _SAMPLE_SIZE:  # Spares learning the words of half a million free sentences.
        step = len(pictures) // _SAMPLE_SIZE + 1
        sample = _parsed(pictures[::step], _learned(pictures[::step]))
        if len(sample.free_text) > sum(map(len, pictures[::step])) / 2:
            causes = {(picture * step, line): cause for (picture, line), cause in sample.free_text.items()}
            return Reading(NO_WORDS, [None] * len(pictures), causes)
    reading = read_captions_with(pictures, _learned(pictures))
    if not reading.vocabulary.shapes:
        return reading
    alternatives = [each for meaning in reading.meanings if meaning for each in meaning.alternatives]
    used = {name: {getattr(phrase, name) for each in alternatives for phrase in each.phrases} for name in ATTRIBUTES}
    used["predicate"] = {statement.predicate for each in alternatives for statement in each.statements}
    kept: dict[str, Any] = {
        f"{name}s": tuple(filter(own.__contains__, reading.vocabulary.values(name))) for name, own in used.items()
    }
    vocabulary = replace(reading.vocabulary, **kept)
    if all(reading.vocabulary.inverse(name) in (None, *vocabulary.predicates) for name in vocabulary.predicates):
        return reading._replace(vocabulary=vocabulary)
    # A wording such as "between" may need the inverse of the predicate that it states.
    pruned = read_captions_with(pictures, vocabulary)
    return pruned if pruned.meanings == reading.meanings else reading


def read_captions_with(pictures: Sequence[Sequence[str]], vocabulary: Vocabulary) -> Reading:
    """Parses each picture's captions with a given vocabulary."""
    reading = _parsed(pictures, vocabulary)
    if len(reading.free_text) > _MOST_FREE_TEXT * sum(map(len, pictures)) or not vocabulary.shapes:
        return Reading(NO_WORDS, [None] * len(pictures), reading.free_text)
    return reading


def certain_labels(meaning: Description | None) -> tuple[tuple[SceneObject, ...], tuple[Relation, ...]]:
    """The objects and relations that hold in every alternative of a description."""
    plain = meaning.plain() if meaning else {"objects": (), "relations": ()}
    objects = tuple(SceneObject(**each) for each in plain["objects"])
    return objects, tuple(sorted({Relation(**each) for each in plain["relations"]}))


def _learned(pictures: Sequence[Sequence[str]]) -> Vocabulary:
    return learn_vocabulary(dict.fromkeys(itertools.chain.from_iterable(pictures)))


def _parsed(pictures: Sequence[Sequence[str]], vocabulary: Vocabulary) -> Reading:
    @functools.cache
    def attempt(*lines: str) -> Description | str:
        try:
            return parse("\n".join(lines), vocabulary)
        except UnknownWord:  # The word that it names may be a plain one, in a phrase that is not.
            return "it is not made of plain noun phrases and known relations"
        except RelcError as error:
            return str(error)

    meanings: list[Description | None] = []
    free_text: dict[tuple[int, int], str] = {}
    for picture, lines in enumerate(pictures):
        meaning = attempt(*lines)
        if isinstance(meaning, str):
            causes = {(picture, at): cause for at, line in enumerate(lines) if isinstance(cause := attempt(line), str)}
            free_text |= causes
            readable = [line for at, line in enumerate(lines) if (picture, at) not in causes]
            meaning = attempt(*readable)
            if isinstance(meaning, str):  # Together, they leave open which object a phrase refers to.
                meaning = attempt(*readable[:1])
        meanings.append(None if isinstance(meaning, str) else meaning)
    return Reading(vocabulary, meanings, free_text)
