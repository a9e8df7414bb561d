"""Whether a description holds in a scene, and whether it can hold at all."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from datagen.core.errors import RelcError
from datagen.core.scene import Relation, SceneObject
from datagen.core.vocabulary import Vocabulary
from datagen.language.contradictions import contradiction, ordered_pairs, stacks
from datagen.language.description import Description

__all__ = ["holds", "ordered_pairs", "possible_alternatives", "require_possible", "stacks"]


def holds(description: Description, objects: Sequence[SceneObject], relations: Iterable[Relation]) -> bool:
    """Whether, in some alternative, distinct objects can be assigned to the phrases so that every statement is true.

    A relation is true only if `relations` lists it.
    """
    true = set(relations)
    return any(_all_hold(each, objects, true) for each in description.alternatives)


def possible_alternatives(description: Description, vocabulary: Vocabulary | None = None) -> tuple[Description, ...]:
    """The alternatives that do not contradict themselves. If there is none, a `RelcError` says why.

    The predicates' records are those of `vocabulary`, or else of the vocabulary that the description was read with.
    """
    options = description.alternatives
    reasons = [contradiction(replace(each, vocabulary=vocabulary or each.vocabulary)) for each in options]
    if all(reasons):
        scope = " in any of its alternatives. In the first," if len(options) > 1 else ":"
        raise RelcError(f"This description cannot hold{scope} {reasons[0]}.")
    return tuple(each for each, reason in zip(options, reasons, strict=True) if not reason)


def require_possible(description: Description, vocabulary: Vocabulary | None = None) -> None:
    """Refuses a description that no scene satisfies."""
    possible_alternatives(description, vocabulary)


def _all_hold(description: Description, objects: Sequence[SceneObject], true: set[Relation]) -> bool:
    candidates = [[i for i, thing in enumerate(objects) if phrase.fits(thing)] for phrase in description.phrases]
    wanted = [(*each, True) for each in description.relations] + [(*each, False) for each in description.denied]

    def complete(chosen: list[int]) -> bool:
        last = len(chosen) - 1
        decided = (((chosen[a], name, chosen[b]) in true) == truth for a, name, b, truth in wanted if max(a, b) == last)
        if not all(decided):
            return False
        if len(chosen) == len(candidates):
            return True
        return any(complete([*chosen, index]) for index in candidates[len(chosen)] if index not in chosen)

    return len(candidates) <= len(objects) and all(candidates) and complete([])
