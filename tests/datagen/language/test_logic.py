import itertools
import json
import pickle
import random

import pytest

from datagen import RelcError
from datagen.core.geometry import RelationRules, derive_relations
from datagen.core.scene import Directions, Relation, SceneObject
from datagen.language.description import Description, Phrase, Statement, caption
from datagen.language.logic import holds, possible_alternatives, require_possible
from datagen.language.parser import parse
from datagen.language.questioning import generate_questions
from support.readings import OWN_WORDS

SHAPES = ("cube", "sphere", "cylinder")
AXES = Directions((1, 0, 0), (0, 1, 0))


def read(text):
    return parse(text, OWN_WORDS)


def row(*shapes):
    objects = [SceneObject(shape, position=(3.0 * x, 0, 0)) for x, shape in enumerate(shapes)]
    return objects, derive_relations(objects, AXES, RelationRules(), OWN_WORDS)


def test_a_worlds_own_predicate_prints_with_its_first_phrasing():
    objects, relations = [SceneObject("cube"), SceneObject("sphere")], [Relation(0, "larger", 1)]
    assert str(read("a cube bigger than a sphere")) == "a cube larger than a sphere"
    assert caption(objects, relations, 0, OWN_WORDS) == "a cube larger than a sphere"
    texts = [each.question.text for each in generate_questions(objects, relations, OWN_WORDS, 200, 0)]
    assert any("bigger than" in text for text in texts)
    assert not any("larger the" in text for text in texts)


@pytest.mark.parametrize("order", list(itertools.permutations(SHAPES)))
def test_between_holds_in_either_order_and_its_denial_otherwise(order):
    assert holds(read("a cube between a sphere and a cylinder"), *row(*order)) == (order[1] == "cube")
    assert holds(read("a cube not between a sphere and a cylinder"), *row(*order)) == (order[1] != "cube")


def test_a_choice_of_objects_needs_only_one_of_them():
    description = read("a cube left of a sphere or a cylinder")
    assert holds(description, *row("cube", "cylinder"))
    assert not holds(description, *row("sphere", "cube"))


def test_a_choice_gives_no_partial_answer():
    between, either = read("a cube between a sphere and a cylinder"), read("a red or blue cube")
    assert [phrase.shape for phrase in between.phrases] == list(SHAPES)
    assert pickle.loads(pickle.dumps(between)) == between != either
    for name in ("statements", "clauses", "relations", "denied"):
        with pytest.raises(RelcError, match="has a choice"):
            getattr(between, name)
    with pytest.raises(RelcError, match="choice of objects"):
        _ = either.phrases


def test_only_the_possible_alternatives_are_kept():
    description = read("A cube is between a sphere and a cylinder. The sphere is right of the cylinder.")
    assert possible_alternatives(description) == description.alternatives[1:]


def test_the_plain_form_shows_denials_and_alternatives():
    plain = json.loads(
        json.dumps(read("A red cube is near a sphere, not on it. The cube is left or right of the sphere.").plain())
    )
    assert [(each["color"], each["shape"]) for each in plain["objects"]] == [("red", "cube"), (None, "sphere")]
    assert plain["relations"] == [{"subject": 0, "predicate": "near", "object": 1}]
    assert plain["denied"] == [{"subject": 0, "predicate": "above", "object": 1}]
    assert [each["relations"][-1]["predicate"] for each in plain["alternatives"]] == ["left", "right"]
    assert set(read("a cube on a sphere").plain()) == {"objects", "relations"}


@pytest.mark.parametrize(
    "text",
    [
        "a cube near a sphere and the sphere not near the cube",
        "a cube near a sphere and the sphere far from the cube",
        "a cube on a sphere and far from it",
        "a cube on a sphere and not near it",
        "a cube on a sphere and facing it",
        "a cube larger than a sphere and the cube smaller than the sphere",
        "a cube larger than a sphere larger than a cylinder; the cylinder not smaller than the cube",
        "a cube touching a sphere and not touching it",
        "a cube and a cylinder are on a sphere; the cube is neither above nor below the cylinder",
        "a cube not left of, not right of, not in front of, not behind, not above and not below a sphere",
        "a cube left of a sphere left of a cylinder; a red object not right of the cube and not left of the cylinder",
        "a cube between a sphere and a cylinder; the cube not left of the sphere or the cylinder",
    ],
)
def test_impossible_descriptions_are_refused(text):
    with pytest.raises(RelcError, match="cannot hold"):
        require_possible(read(text))


@pytest.mark.parametrize(
    "text",
    [
        "a cube near a sphere near a cylinder; the cube not near the cylinder",
        "a cube facing a sphere and the sphere facing the cube",
        "a cube touching a sphere and the sphere not touching the cube",
        "a cube left of a sphere; a cylinder not right of the cube and not left of the sphere",  # Within the margin.
    ],
)
def test_possible_descriptions_pass(text):
    assert possible_alternatives(read(text)) == (read(text),)


def test_nothing_that_is_true_of_a_scene_is_refused():
    rng, names = random.Random(0), [each.name for each in OWN_WORDS.records if each.rule]
    for _ in range(100):
        places = rng.sample(list(itertools.product((0, 0.5, 4.5), (0, 0.6), (0.5, 1.5, 2.5))), 4)
        objects = [
            SceneObject(position=each, extent=(rng.uniform(0.3, 1), 1, 1), rotation=(0, 0, 0, 1)) for each in places
        ]
        true = derive_relations(objects, AXES, RelationRules(), OWN_WORDS)
        facts = [
            Statement(a, name, b, (a, name, b) not in true)
            for a, b in itertools.permutations(range(4), 2)
            for name in names
        ]
        require_possible(Description((Phrase(),) * 4, tuple(rng.sample(facts, 60)), OWN_WORDS))
