"""A scene graph as a description that `generate` and `edit` accept."""

from collections import Counter
from collections.abc import Sequence

from datagen.core.errors import RelcError
from datagen.core.scene import Relation, SceneObject
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Description, Phrase, Statement
from datagen.language.logic import require_possible
from datagen.language.parser import MAX_STATEMENTS


def minimal_relations(
    objects: Sequence[SceneObject], relations: Sequence[Relation], vocabulary: Vocabulary
) -> list[Relation]:
    """Those of `relations` that follow from no others and can all hold together. Earlier ones win a conflict.

    The second of two objects that look alike gets a single relation, at the end, so that the text need not refer
    back to it.
    """
    phrases = [Phrase.of(thing) for thing in objects]
    firsts, counts = {phrases.index(phrase) for phrase in phrases}, Counter(phrases)
    listed = set(relations)
    facts = dict.fromkeys(_canonical(relation, listed, vocabulary) for relation in relations)

    def follows(a: int, name: str, b: int) -> bool:
        is_transitive = vocabulary.predicate(name).transitive
        return is_transitive and any((a, name, c) in facts and (c, name, b) in facts for c in firsts)

    direct = [each for each in facts if not follows(*each)]
    candidates = [each for each in direct if {each.subject, each.object} <= firsts]
    for twin in sorted(set(range(len(objects))) - firsts):
        own = (each for each in (*direct, *facts) if twin in (each.subject, each.object))
        candidates += [each for each in own if counts[phrases[each.subject + each.object - twin]] == 1][:1]

    kept: list[Relation] = []
    for relation in candidates:
        try:
            require_possible(Description.of(objects, [*kept, relation], vocabulary=vocabulary))
        except RelcError:
            continue
        kept.append(relation)
    return kept[: MAX_STATEMENTS - len(objects)]


def describe_graph(
    objects: Sequence[SceneObject], relations: Sequence[Relation], vocabulary: Vocabulary
) -> Description:
    """States `relations`, and then the objects that they leave out."""
    named = list(dict.fromkeys(end for a, _, b in relations for end in (a, b)))
    stated, alone = Description.of(objects, relations), [index for index in range(len(objects)) if index not in named]
    return Description(
        (*stated.phrases, *(Phrase.of(objects[index]) for index in alone)),
        (*stated.statements, *map(Statement, range(len(named), len(objects)))),
        vocabulary,
    )


def _canonical(relation: Relation, listed: set[Relation], vocabulary: Vocabulary) -> Relation:
    """Of a relation and its listed inverse, the one whose predicate, and then whose subject, comes first."""
    subject, name, other = relation
    inverse = vocabulary.inverse(name)
    if inverse is None or (converse := Relation(other, inverse, subject)) not in listed:
        return relation
    return min(relation, converse, key=lambda each: (vocabulary.predicates.index(each.predicate), each.subject))
