import pytest

from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Phrase
from datagen.language.parser import parse
from relmodel.core.edits import read_object_edits

VOCABULARY = Vocabulary(("cube", "sphere"), colors=("red", "blue"), predicates=("left", "right", "above", "below"))


def read(text):
    return parse(text, VOCABULARY)


@pytest.mark.parametrize(
    ("text", "phrase", "is_plural"),
    [
        ("The Red Cube.", "red cube", False),
        ("red", "red object", False),
        ("the blue one", "blue object", False),
        ("the cube that sits on a sphere", "cube", False),
        ("the cube left of two spheres", "cube", False),
        ("every sphere", "sphere", True),
        ("all of the red cubes", "red cube", True),
        ("the cubes that are left of the sphere", "cube", True),
    ],
)
def test_what_a_phrase_names(text, phrase, is_plural):
    (edit,) = read_object_edits(text, (), read)
    assert (str(edit.meaning.phrases[0]), edit.is_plural, edit.target) == (phrase, is_plural, None)


@pytest.mark.parametrize("change", ["cube = a blue ball", ["cube=blue sphere"], {"cube": "blue spheres"}])
def test_the_forms_of_a_change(change):
    assert [edit.target for edit in read_object_edits((), change, read)] == [Phrase(color="blue", shape="sphere")]
