import random

import pytest

from datagen.core.predicates import Predicate
from datagen.core.scene import Relation, SceneObject
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Clause, Phrase
from datagen.store.rows import Labels
from relmodel.core.flipping import flipped_clause
from relmodel.core.text.bank import TextSettings
from relmodel.training.clauses import Dropout, is_true
from relmodel.training.relation_encoder import SentenceEncoder

RECORDS = (
    Predicate(name="near", words=("near",), inverse="near"),
    Predicate(name="far", words=("far from",), inverse="far", excludes=("near",)),
)
WORDS = Vocabulary(("cube", "sphere", "cone"), predicates=("left", "right", "near", "far", "holding"), records=RECORDS)
CUBE, SPHERE, CONE = (Phrase(shape=shape) for shape in WORDS.shapes)


def scene_with(*relations):
    objects = (SceneObject("cube"), SceneObject("sphere"))
    return Labels(id=0, name="", width=8, height=8, objects=objects, relations=relations, caption="")


@pytest.mark.parametrize(
    ("predicate", "false"),
    [
        ("left", Clause(CUBE, "right", SPHERE)),
        ("far", Clause(CUBE, "near", SPHERE)),
        ("holding", Clause(SPHERE, "holding", CUBE)),
        ("near", Clause(CUBE, "near", CONE)),
    ],
)
def test_a_flipped_clause_never_says_the_same(predicate, false):
    assert flipped_clause(Clause(CUBE, predicate, SPHERE), WORDS) == false


def test_a_symmetric_relation_that_a_caption_gives_one_way_is_true_the_other_way():
    scene = scene_with(Relation(0, "near", 1), Relation(0, "holding", 1))
    assert is_true(Clause(SPHERE, "near", CUBE), scene, WORDS)
    assert not is_true(Clause(SPHERE, "holding", CUBE), scene, WORDS)


def test_the_text_bank_has_every_sentence_that_training_asks_for_in_the_worlds_own_words():
    scene = scene_with(Relation(0, "far", 1))
    encoder = SentenceEncoder(WORDS, TextSettings(), ranks=True)
    true = encoder.true_term(scene, Dropout(), random.Random(0))
    asked = [encoder.reader.text_of(term) for term in (true, *encoder.negatives(true, [true], random.Random(0)))]
    assert asked[:2] == ["a cube far from a sphere", "a cube near a sphere"]
    assert set(asked) == set(encoder.reader.needs([scene], []))
