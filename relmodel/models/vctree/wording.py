"""A scene graph as a description that `generate` and `edit` accept."""

from collections import Counter
from collections.abc import Sequence

from datagen.core.errors import RelcError
from datagen.core.scene import Relation, SceneObject
from datagen.core.vocabulary import INVERSE
from datagen.language.description import Description, Phrase, Statement
from datagen.language.logic import require_possible
from datagen.language.parser import MAX_STATEMENTS

_STATED_WAYS = ("left", "front", "above")


def essential(objects: Sequence[SceneObject], relations: Sequence[Relation]) -> list[Relation]:
    """Of `relations`, the surest first: those that follow from no others, and that can all hold together.

    Text cannot refer back to the second of two objects that look alike, so that one gets a single relation, at the end.
    """
    phrases = [Phrase.of(thing) for thing in objects]
    firsts, counts = {phrases.index(phrase) for phrase in phrases}, Counter(phrases)
    turned = (
        Relation(b, INVERSE[p], a)
        if INVERSE.get(p) in _STATED_WAYS and (b, INVERSE[p], a) in relations
        else Relation(a, p, b)
        for a, p, b in relations
    )
    facts = dict.fromkeys(turned)

    def follows(a: int, predicate: str, b: int) -> bool:
        return predicate in INVERSE and any((a, predicate, c) in facts and (c, predicate, b) in facts for c in firsts)

    direct = [each for each in facts if not follows(*each)]
    candidates = [each for each in direct if {each.subject, each.object} <= firsts]
    for twin in sorted(set(range(len(objects))) - firsts):
        own = (each for each in (*direct, *facts) if twin in (each.subject, each.object))
        candidates += [each for each in own if counts[phrases[each.subject + each.object - twin]] == 1][:1]

    kept: list[Relation] = []
    for relation in candidates:
        try:
            require_possible(Description.of(objects, [*kept, relation]))
        except RelcError:
            continue
        kept.append(relation)
    return kept[: MAX_STATEMENTS - len(objects)]


def described(objects: Sequence[SceneObject], relations: Sequence[Relation]) -> Description:
    """States `essential` relations, and then the objects that they leave out."""
    named = list(dict.fromkeys(end for a, _, b in relations for end in (a, b)))
    stated, alone = Description.of(objects, relations), [index for index in range(len(objects)) if index not in named]
    return Description(
        (*stated.phrases, *(Phrase.of(objects[index]) for index in alone)),
        (*stated.statements, *map(Statement, range(len(named), len(objects)))),
    )
