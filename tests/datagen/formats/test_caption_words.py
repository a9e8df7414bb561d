import itertools

import pytest

from datagen.formats.caption_meanings import certain_labels, read_captions
from datagen.language.description import Phrase
from datagen.language.parser import parse

FURNITURE = [
    Phrase("large", "garden walnut", "wood", "coffee table"),
    Phrase("large", "blue", "fabric", "sofa"),
    Phrase("large", "maple", "wood", "bottom cabinet"),
    Phrase("large", "red", "leather", "stool"),
    Phrase(None, "garden walnut", None, "stool"),
    Phrase(None, None, "wood", "coffee table"),
    Phrase(None, "maple", None, None),
]


def read(*captions):
    return read_captions([[caption] for caption in captions])


@pytest.mark.parametrize(
    "phrases",
    [
        FURNITURE,
        [Phrase(color=color, shape="cube") for color in ("vermilion", "celadon")],
        [Phrase(color=color, shape=shape) for color in ("blorp", "fleem") for shape in ("wug", "dax")],
        [Phrase(None, "red", material, shape) for material in ("satin", "tweed") for shape in ("chair", "sofa")],
        [Phrase(size, color, "metal", "cube") for size in ("colossal", "petite") for color in ("red", "dark green")],
        [Phrase(shape=shape) for shape in ("wine glass", "dining table", "cup of tea", "orange", "building")],
    ],
)
def test_each_word_gets_its_attribute(phrases):
    pairs = list(itertools.permutations(phrases, 2))
    captions = [f"a {one} left of a {other}" for one, other in pairs]
    reading = read(*captions)
    assert [meaning.phrases for meaning in reading.meanings] == pairs
    assert [parse(caption, reading.vocabulary).phrases for caption in captions] == pairs


@pytest.mark.parametrize("words", ["leaning against", "leaning on", "heavier than", "orbits", "to the north of"])
def test_a_predicate_that_recurs_gets_a_record_without_a_rule(words):
    reading = read(f"a red mug {words} a book", f"a book {words} a blue mug")
    assert (reading.vocabulary.shapes, reading.vocabulary.predicates) == (("book", "mug"), (words,))
    assert reading.vocabulary.predicate(words).rule is None
    assert certain_labels(reading.meanings[0])[1] == ((0, words, 1),)


def test_common_predicates_know_their_inverse():
    vocabulary = read("a cube larger than a ball", "a ball smaller than a cube", "a cube not near a ball").vocabulary
    assert {name: vocabulary.inverse(name) for name in vocabulary.predicates} == {
        "near": "near",
        "larger": "smaller",
        "smaller": "larger",
    }


@pytest.mark.parametrize(
    "text",
    [
        "two dogs playing next to a tree",
        "a dog playing next to a tree",
        "a cat sleeps on a mat",
        "people walk near a tree",
        "a man riding a horse",
        "a car parked behind a bus",
        "a man and his dog",
        "dogs playing",
    ],
)
def test_what_is_no_plain_noun_phrase_is_free_text(text):
    reading = read("a red cube left of a blue sphere", text)
    assert (reading.vocabulary.shapes, list(reading.free_text)) == ((), [(1, 0)])


def test_plurals_count_and_a_choice_states_no_certain_relation():
    reading = read("two coffee mugs on a table", "a coffee mug left of or behind a table", "a cube or a table")
    assert reading.vocabulary.shapes == ("coffee mug", "cube", "table")
    counts = [tuple(map(len, certain_labels(meaning))) for meaning in reading.meanings]
    assert counts == [(3, 2), (2, 0), (0, 0)]


def test_a_few_odd_captions_do_not_spoil_a_long_list():
    reading = read(*["a red cube left of a blue sphere"] * 60, "a red cube left of a blue", "dogs playing")
    assert (reading.vocabulary.colors, reading.vocabulary.shapes) == (("blue", "red"), ("cube", "sphere"))
    assert list(reading.free_text) == [(60, 0), (61, 0)]
