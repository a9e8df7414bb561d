"""The plain form keeps the meaning that it had in the first release, as stored prompts and captions rely on it."""

import random

import pytest

from datagen.core.vocabulary import ATTRIBUTES, CLEVR_WORDS, Vocabulary
from datagen.language.description import Description, Phrase, Statement
from datagen.language.parser import parse
from datagen.language.synonyms import SYNONYMS
from support.readings import VOCABULARIES, expected, meaning

IMPORTED = Vocabulary(
    ("man", "picture", "stand", "tv stand", "box"),
    colors=("white", "light blue"),
    predicates=("on", "has", "with", "in", "sitting on", "next to"),
)
WORLDS = VOCABULARIES | {"imported": IMPORTED}
JOINTS = (*[" and "] * 6, ", ", ", and ", "; ", ". ", "! ", "\n")


def random_phrases(rng, vocabulary):
    drawn = (Phrase(*(rng.choice((None, *vocabulary.values(name))) for name in ATTRIBUTES)) for _ in range(20))
    return list(dict.fromkeys(drawn))[:4]


def spelled(rng, phrase):
    *adjectives, noun = (rng.choice((word, *SYNONYMS.get(word, ()))) for word in (*phrase[:3], phrase.shape or "thing"))
    adjectives = list(filter(None, adjectives))
    rng.shuffle(adjectives)
    return f"{rng.choice((' ', ', ')).join(adjectives)} {noun}"


def random_plain_text(rng, vocabulary):
    """A text without a verb before any relation, and its meaning. Objects and statements may repeat."""
    phrases, named, statements, texts = random_phrases(rng, vocabulary), [], [], []

    def mention(phrase):
        if phrase not in named:
            named.append(phrase)
            return f"{rng.choice(('a', 'another', ''))} {spelled(rng, phrase)}"
        return f"{rng.choice(('a', 'the', ''))} {spelled(rng, phrase)}"

    for _ in range(rng.randint(1, 6)):
        subject, other = rng.sample(phrases, 2)
        text = rng.choice(("", "", "", "there is ", "there's ")) + mention(subject)
        if rng.random() < 0.5:
            statements.append(Statement(named.index(subject)))
        else:
            predicate, is_denied = rng.choice(vocabulary.records), rng.random() < 0.25
            text += f" {'not' if is_denied else ''} {rng.choice(predicate.words)} {mention(other)}"
            statements.append(Statement(named.index(subject), predicate.name, named.index(other), is_denied))
        texts += [text, rng.choice(JOINTS)]
    return "".join(texts[:-1]), Description(tuple(named), tuple(statements))


@pytest.mark.parametrize("world", WORLDS)
def test_a_plain_text_is_read_statement_by_statement(world):
    rng, vocabulary = random.Random(0), WORLDS[world]
    for _ in range(100):
        text, meant = random_plain_text(rng, vocabulary)
        description = parse(text, vocabulary)
        assert description == meant, text
        assert parse(str(description), vocabulary) == meant, text


@pytest.mark.parametrize(
    ("text", "relations"),
    [
        ("There is a cube left of a sphere and a cylinder", "0 left 1"),
        ("a cube not left of a sphere and a cylinder", "0 !left 1"),
        ("a cube, a sphere and a cylinder left of the cube", "2 left 0"),
        ("a cube and a sphere is left of a cylinder", "1 left 2"),
        ("a cube is left of a sphere, and a cylinder", "0 left 1"),
        ("a cube is left of a sphere and there is a cylinder", "0 left 1"),
        ("a cube is left of a sphere and a cylinder is behind the cube", "0 left 1, 2 behind 0"),
        ("a cube is left of a sphere and the cube behind the sphere and a cylinder", "0 left 1, 0 behind 1"),
        ("A cube left of a sphere and a cylinder. The cube sits behind the sphere.", "0 left 1, 0 behind 1"),
        ("a box to the left of a round ball and a tube", "0 left 1"),
        ("a cube that is left of a sphere and a cylinder", "0 left 1, 0 left 2"),
        ("a cube left of both a sphere and a cylinder", "0 left 1, 0 left 2"),
        ("both a cube and a sphere left of a cylinder", "0 left 2, 1 left 2"),
        ("From left to right:\na cube, a sphere and a cylinder", "0 left 1, 1 left 2"),
    ],
)
def test_objects_share_a_relation_only_where_the_wording_signals_it(text, relations):
    meant = expected(f"cube, sphere, cylinder; {relations}", CLEVR_WORDS)
    assert meaning(parse(text, CLEVR_WORDS).alternatives, CLEVR_WORDS) == meaning(meant, CLEVR_WORDS)


def test_the_printed_reading_sets_off_a_lone_object():
    text = "a cube left of a sphere and a cylinder"
    assert str(parse(text, CLEVR_WORDS)) == "a cube left of a sphere, and a cylinder"


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("an orange, box", "an orange box"),
        ("a box is on a top", "a box is on a top"),
        ("a box that is on a top", "a box above a top"),
        ("a box is on top of an orange top", "a box above an orange top"),
    ],
)
def test_words_with_two_roles(text, printed):
    vocabulary = Vocabulary(("box", "top", "orange"), colors=("orange",), predicates=("is on", "above"))
    assert str(parse(text, vocabulary)) == printed
