"""The false counterpart of a true relation."""

from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from datagen.language.description import Clause


def flipped_clause(clause: Clause, vocabulary: Vocabulary) -> Clause:
    """The clause with a predicate that its own excludes, or else with its ends swapped.

    Swapping leaves a symmetric predicate true, so there the object gets another value of one attribute.
    """
    assert clause.predicate and clause.object
    if opposites := vocabulary.opposites(clause.predicate):
        return clause._replace(predicate=opposites[0])
    if not vocabulary.predicate(clause.predicate).is_symmetric:
        return clause._replace(subject=clause.object, object=clause.subject)
    for attribute in reversed(ATTRIBUTES):
        values, stated = vocabulary.values(attribute), getattr(clause.object, attribute)
        if stated in values and len(values) > 1:
            following = values[(values.index(stated) + 1) % len(values)]
            return clause._replace(object=clause.object._replace(**{attribute: following}))
    return clause  # Nothing can be changed. `is_true` keeps it out of the negatives.
