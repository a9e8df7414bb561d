import pytest

from datagen import RelcError
from datagen.language.any_nouns import parse_any_nouns
from relmodel.core.box_relations import PLANE_PREDICATES


def read(text):
    return parse_any_nouns(text, PLANE_PREDICATES)


@pytest.mark.parametrize(
    ("text", "phrases", "relations"),
    [
        ("A photo of a Teddy Bear to the right of a hot dog.", ["teddy bear", "hot dog"], ["right"]),
        ("a big striped umbrella over two people", ["large striped umbrella", "person", "person"], ["above"] * 2),
        ("a cup on top of a wooden dining table", ["cup", "wooden dining table"], ["on"]),
        ("a fluffy dog next to a cat. The dog is under a sofa", ["fluffy dog", "cat", "sofa"], ["near", "below"]),
        ("a teddy bear left of the bear", ["teddy bear", "bear"], ["left"]),
        ("an orange cat behind an orange", ["orange cat", "orange"], ["behind"]),
        ("a cup left of a laptop, and the cup is orange", ["orange cup", "laptop"], ["left"]),
        ("two cups of coffee on a desk", ["cup of coffee", "desk", "cup of coffee"], ["on"] * 2),
        ("a black and white cat in front of a red front door", ["black and white cat", "red front door"], ["front"]),
        ("a rubik's cube on the dog's left", ["rubik's cube", "dog"], ["left"]),
        ("a very old car left of a tree", ["very old car", "tree"], ["left"]),
        ("a bigger dog behind a picture", ["bigger dog", "picture"], ["behind"]),
    ],
)
def test_any_noun_is_read(text, phrases, relations):
    meaning = read(text)
    assert list(map(str, meaning.phrases)) == phrases
    assert [each.predicate for each in meaning.relations] == relations
    assert list(map(str, read(str(meaning)).phrases)) == phrases


def test_or_not_and_between_keep_their_meaning():
    assert [str(each.phrases[0]) for each in read("a mug or a jar of jam on a shelf").alternatives] == [
        "mug",
        "jar of jam",
    ]
    assert read("a mug not on a shelf").denied == ((0, "on", 1),)
    assert len(read("a mug between a jar and a lamp").alternatives) == 2


def test_an_unknown_relation_is_not_taken_for_a_noun():
    with pytest.raises(RelcError, match=r"'man riding' is neither .* 'on' and 'near'"):
        read("a man riding a horse")
