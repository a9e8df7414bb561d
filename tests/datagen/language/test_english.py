import random
from pathlib import Path

import pytest

from datagen import RelcError
from datagen.core.errors import UnknownWord
from datagen.core.vocabulary import ATTRIBUTES, CLEVR_WORDS, Vocabulary
from datagen.language.description import Description, Phrase, Statement
from datagen.language.glossary import list_words
from datagen.language.grammar.lexicon import lexicon_of
from datagen.language.parser import parse
from support.readings import OWN_WORDS, VOCABULARIES, expected, meaning, read_cases

CASES = list(read_cases(Path(__file__).with_name("sentences.txt")))


@pytest.mark.parametrize(("world", "text", "reading"), CASES, ids=[text for _, text, _ in CASES])
def test_a_sentence_has_its_reading(world, text, reading):
    vocabulary = VOCABULARIES[world]
    if reading == "?":
        with pytest.raises(RelcError):
            parse(text, vocabulary)
    else:
        description = parse(text, vocabulary)
        assert meaning(description.alternatives, vocabulary) == meaning(expected(reading, vocabulary), vocabulary)
        assert parse(str(description), vocabulary) == description


def random_description(rng, vocabulary):
    """With twins, lone objects, denials and alternatives."""
    kinds = [Phrase(*(rng.choice((None, None, *vocabulary.values(name))) for name in ATTRIBUTES)) for _ in range(3)]
    phrases, alternatives = tuple(rng.choices(kinds, k=7)), []
    for _ in range(rng.choice((1, 1, 2, 3))):
        pairs = [rng.sample(range(5), 2) for _ in range(rng.randint(0, 6))]
        statements = [Statement(a, rng.choice(vocabulary.predicates), b, rng.random() < 0.3) for a, b in pairs]
        for lone in rng.sample((5, 6), rng.randint(0 if pairs else 1, 2)):
            statements.insert(rng.randint(0, len(statements)), Statement(lone))
        alternatives.append(Description(phrases, tuple(statements), vocabulary))
    return Description.any_of(alternatives)


@pytest.mark.parametrize("world", VOCABULARIES)
def test_any_printed_description_reads_as_itself(world):
    rng = random.Random(0)
    for _ in range(150):
        description = random_description(rng, VOCABULARIES[world])
        assert parse(str(description), VOCABULARIES[world]) == description, str(description)


def test_damaged_sentences_are_refused_or_print_as_they_were_read():
    rng, read = random.Random(0), 0
    for world, text, _ in CASES * 5:
        vocabulary, words = VOCABULARIES[world], text.split()
        other = rng.choice([each for name, each, _ in CASES if name == world]).split()
        start, term = rng.randrange(len(other)), rng.choice(list(lexicon_of(vocabulary).terms))
        place = rng.randint(0, len(words))
        words[place : place + rng.randint(0, 2)] = rng.choice((other[start : start + rng.randint(1, 6)], term, ()))
        try:
            description = parse(" ".join(words), vocabulary)
        except RelcError:
            continue
        read += 1
        assert parse(str(description), vocabulary) == description, " ".join(words)
    assert read > 200


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a rde cube", "Unknown word 'rde'. Did you mean 'red'?"),
        ("a cube behnid a sphere", "Unknown word 'behnid'. Did you mean 'behind'?"),
        ("a red cone behind a cube", "Unknown word 'cone'. It stands in \"a red cone behind a\"."),
        ("several cubes", "Unknown word 'several'. Give a number."),
        ("a cube is a sphere", "One object cannot have the shapes 'cube' and 'sphere'. Join statements with 'and'."),
    ],
)
def test_hints_are_only_what_is_close(text, message):
    with pytest.raises(RelcError) as caught:
        parse(text, CLEVR_WORDS)
    assert str(caught.value) == message


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a red cube a blue sphere", 'Cannot read "a blue sphere" after "a red cube"'),
        ("A cube is on a sphere. A cylinder is behind it.", "'it' is ambiguous: it could be the cube or the sphere"),
        ("1000000 cubes", "200 statements at most"),
        ("a cube" + " on a cube" * 500, "nests too deeply"),
        ("a cube left or right of a sphere. " * 7, "64 alternatives at most"),
    ],
)
def test_refusals_name_the_cause(text, message):
    with pytest.raises(RelcError, match=message):
        parse(text, CLEVR_WORDS)


def test_a_relation_of_another_world_is_an_unknown_word():
    with pytest.raises(UnknownWord, match="'near'"):
        parse("a cube near a sphere", CLEVR_WORDS)


def test_a_worlds_own_words_win_over_the_grammars():
    nouns, predicates = (
        ("man", "picture", "stand", "top", "box", "cube", "orange"),
        ("on", "has", "with", "of", "is on"),
    )
    vocabulary = Vocabulary(nouns, colors=("orange",), predicates=(*predicates, "above"))
    for noun in nouns:
        for predicate in predicates:
            description = parse(f"a {noun} {predicate} an orange {noun}", vocabulary)
            assert description.phrases == (Phrase(shape=noun), Phrase(color="orange", shape=noun))
            assert description.relations == ((0, predicate, 1),)


def test_every_listed_word_can_be_read():
    words = list_words(OWN_WORDS)
    assert words["nouns"]["sphere"][0] == "ball"
    assert words["relations"]["larger"] == ["larger than", "bigger than"]
    assert len(words["examples"]) == 6
    for name, values in {"shape": words["nouns"], **words["attributes"]}.items():
        for value, synonyms in values.items():
            assert {parse(f"a {each} object", OWN_WORDS).phrases for each in (value, *synonyms)} == {
                (Phrase(**{name: value}),)
            }
    for name, phrasings in words["relations"].items():
        assert {parse(f"a cube {each} a sphere", OWN_WORDS).relations for each in phrasings} == {((0, name, 1),)}
