import pytest

from datagen.core.predicates import Predicate
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Clause, Phrase
from relmodel.core.flipping import flipped_clause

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
