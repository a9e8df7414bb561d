import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from hypothesis.strategies import floats

from datagen import RelcError
from datagen.core.geometry import RelationRules, derive_relations
from datagen.core.scene import Camera, Directions, Relation, SceneObject
from datagen.core.vocabulary import CLEVR_WORDS
from datagen.language.logic import holds, require_possible
from datagen.language.parser import parse

AXES = Directions(right=(1, 0, 0), behind=(0, 1, 0))


def relations(*positions, directions=AXES):
    objects = [SceneObject(position=tuple(position)) for position in positions]
    return set(derive_relations(objects, directions, RelationRules(), CLEVR_WORDS))


def test_inside_the_margin_neither_holds():
    assert relations((0, 0, 0), (2, 0.19, 0)) == {(0, "left", 1), (1, "right", 0)}
    assert relations((0, 0, 0), (0.19, 2, 0)) == {(0, "front", 1), (1, "behind", 0)}
    assert len(relations((0, 0, 0), (0.21, 2, 0))) == 4


def test_directions_are_the_cameras():
    from_the_east = Camera.looking(np.array([10.0, 0, 5]), np.zeros(3), 100)
    found = relations((0, 0, 0), (-1, 1, 0), directions=from_the_east.directions)
    assert found == {(1, "right", 0), (0, "left", 1), (1, "behind", 0), (0, "front", 1)}


def test_a_leaning_stack_has_only_above_and_below():
    found = relations((0, 0, 0.5), (0.3, 0, 1.5), (0.6, 0, 2.5))
    assert {(a, b) for a, predicate, b in found if predicate == "above"} == {(1, 0), (2, 1), (2, 0)}
    assert {predicate for _, predicate, _ in found} == {"above", "below"}


def test_a_higher_object_in_another_stack_is_not_above():
    assert relations((0, 0, 0.5), (2, 0, 3)) == {(0, "left", 1), (1, "right", 0)}


@given(arrays(float, (4, 3), elements=floats(-3, 3)))
def test_each_relation_has_its_inverse(positions):
    found = relations(*positions)
    assert found == {(b, CLEVR_WORDS.inverse(predicate), a) for a, predicate, b in found}


@pytest.mark.parametrize(
    ("text", "true"),
    [
        ("a red cube left of a sphere", True),
        ("a sphere left of a red cube", False),
        ("a cube and another cube", False),
        ("a red object and a cube", False),  # One object cannot play two parts.
        ("an object left of a blue object", True),
        ("a red cube not behind a sphere", True),
        ("a red cube not left of a sphere", False),
        ("a red cube not left of a cylinder", False),  # Both objects have to be there.
    ],
)
def test_whether_a_description_holds(text, true):
    objects = [SceneObject("cube", color="red"), SceneObject("sphere", color="blue")]
    assert holds(parse(text, CLEVR_WORDS), objects, [Relation(0, "left", 1), Relation(1, "right", 0)]) is true


@pytest.mark.parametrize(
    "text",
    [
        "a cube left of a ball and the ball left of the cube",
        "a cube left of a ball and the cube right of the ball",
        "a cube behind a ball, the ball behind a cylinder, the cube in front of the cylinder",
        "a cube above a ball and the cube left of the ball",
        "a cube left of a ball and the ball not right of the cube",
        "a cube left of a ball, the ball left of a cylinder, the cube not left of the cylinder",
        "a cube above a ball, a cylinder left of the cube, the cylinder right of the ball",
    ],
)
def test_impossible_descriptions(text):
    with pytest.raises(RelcError, match="cannot hold"):
        require_possible(parse(text, CLEVR_WORDS))
