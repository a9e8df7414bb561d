import pytest
from hypothesis import given
from hypothesis import strategies as st

from datagen import RelcError
from datagen.core.scene import Relation
from datagen.core.vocabulary import ATTRIBUTES, CLEVR_WORDS, PREDICATES, Vocabulary, tidy
from datagen.language.description import Description, Phrase, Statement
from datagen.language.parser import MAX_STATEMENTS, parse
from datagen.worlds.catalog import load_config

RED_CUBE, SPHERE = Phrase(color="red", shape="cube"), Phrase(shape="sphere")
LEFT = Description((RED_CUBE, SPHERE), (Statement(0, "left", 1),))


def read(text):
    return parse(text, CLEVR_WORDS)


@pytest.mark.parametrize(
    "text",
    [
        "a red cube left of a sphere",
        "A RED Cube is to the left of the ball.",
        "  the red block   is left of a sphere\r\n\r\n",
        "There is a red cube on the left of a sphere!",
        "red cube left of sphere",
        "a\N{NO-BREAK SPACE}red cube\tleft of a sphere;",
        '"a red cube left of a sphere"',
        "\N{LEFT DOUBLE QUOTATION MARK}a red cube left of a sphere\N{RIGHT DOUBLE QUOTATION MARK}",
        "'a red cube left of a sphere'",
        "a \N{FULLWIDTH LATIN SMALL LETTER R}ed cube left of a sphere",
    ],
)
def test_free_spellings_mean_the_same(text):
    assert read(text) == LEFT


def test_both_encodings_of_an_accent_are_one_word():
    composed, decomposed = "vas\N{LATIN SMALL LETTER E WITH ACUTE}", "vase\N{COMBINING ACUTE ACCENT}"
    assert tidy(decomposed) == composed
    assert parse(f"a {decomposed}", Vocabulary((composed,))).phrases == (Phrase(shape=composed),)


def test_attributes_come_in_any_order_and_as_synonyms():
    assert read("a shiny, grey big thing").phrases == (Phrase("large", "gray", "metal"),)
    assert read("a matte tiny ball").phrases == (Phrase("small", None, "rubber", "sphere"),)


@pytest.mark.parametrize(("words", "predicate"), [("on top of", "above"), ("under", "below"), ("in front of", "front")])
def test_predicates(words, predicate):
    assert read(f"a cube is {words} a sphere").relations == ((0, predicate, 1),)


@pytest.mark.parametrize(
    "denial", ["not", "is not", "that is not", "isn't", "which isn\N{RIGHT SINGLE QUOTATION MARK}t"]
)
def test_a_relation_can_be_denied(denial):
    assert read(f"a red cube {denial} to the left of a sphere") == Description(
        LEFT.phrases, (Statement(0, "left", 1, True),)
    )


@pytest.mark.parametrize("joint", [" and ", ", ", "; ", "\n", ", and ", ". "])
def test_statements_are_joined(joint):
    assert read(f"a red cube left of a sphere{joint}the sphere behind a cylinder").relations == (
        (0, "left", 1),
        (1, "behind", 2),
    )


@pytest.mark.parametrize(
    ("second", "objects"), [("a red cube", 1), ("the cube", 1), ("a cube", 2), ("another red cube", 2), ("the ball", 2)]
)
def test_which_phrases_are_one_object(second, objects):
    assert len(read(f"a red cube and {second}").phrases) == objects


def test_names_of_several_words():
    description = parse("a garden walnut coffee table behind a couch", load_config("igibson").vocabulary)
    assert description.phrases == (Phrase(color="garden walnut", shape="coffee table"), Phrase(shape="sofa"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a red cubee", "Unknown word 'cubee'. Did you mean 'cube'"),
        ("a red cube and a blue cube and the cube", "ambiguous"),
        ("a cube left of the cube", "another cube"),
        ("a red blue cube", "'red' and 'blue'"),
        ("a cube left of", "ends too early"),
        (" . ", "empty"),
        ("a cube, " * (MAX_STATEMENTS + 1), "200 statements at most"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(RelcError, match=message):
        read(text)


@st.composite
def descriptions(draw):
    phrase = st.builds(Phrase, *(st.sampled_from((None, *CLEVR_WORDS.values(name))) for name in ATTRIBUTES))
    phrases = draw(st.lists(phrase, min_size=2, max_size=5, unique=True))
    pair = st.permutations(range(len(phrases))).map(lambda order: order[:2])
    stated = draw(st.lists(st.tuples(pair, st.sampled_from(PREDICATES), st.booleans()), min_size=1, max_size=6))
    plain = Description.of(phrases, [Relation(a, predicate, b) for (a, b), predicate, _ in stated])
    denials = zip(plain.statements, stated, strict=True)
    return Description(plain.phrases, tuple(each._replace(negated=negated) for each, (*_, negated) in denials))


@given(descriptions())
def test_printing_and_parsing_round_trip(description):
    assert read(str(description)) == description


@given(st.lists(st.sampled_from(["a", "the", "another", "red", "cube", "ball", "left of", "on", "and", ",", "is"])))
def test_any_words_are_refused_or_round_trip(words):
    try:
        description = read(" ".join(words))
    except RelcError:
        return
    assert read(str(description)) == description


def test_twins_round_trip():
    description = read("a cube left of another cube")
    assert description.phrases == (Phrase(shape="cube"),) * 2
    assert read(str(description)) == description
