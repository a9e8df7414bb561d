import pytest

from datagen.core.predicates import Predicate
from datagen.core.scene import Relation, SceneObject
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Clause, Phrase
from datagen.store.rows import Labels
from relmodel.core.flipping import flipped_clause
from relmodel.training.clauses import is_true

RECORDS = (
    Predicate(name="near", words=("near",), inverse="near"),
    Predicate(name="far", words=("far from",), inverse="far", excludes=("near",)),
)
WORDS = Vocabulary(("cube", "sphere", "cone"), predicates=("left", "right", "near", "far", "holding"), records=RECORDS)
CUBE, SPHERE, CONE = (Phrase(shape=shape) for shape in WORDS.shapes)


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
    objects = (SceneObject("cube"), SceneObject("sphere"))
    relations = (Relation(0, "near", 1), Relation(0, "holding", 1))
    scene = Labels(id=0, name="", width=8, height=8, objects=objects, relations=relations, caption="")
    assert is_true(Clause(SPHERE, "near", CUBE), scene, WORDS)
    assert not is_true(Clause(SPHERE, "holding", CUBE), scene, WORDS)
