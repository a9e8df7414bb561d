"""Whether a description holds in a scene, and whether it can hold at all."""

import graphlib
from collections.abc import Iterable, Mapping, Sequence

from datagen.core.errors import RelcError
from datagen.core.scene import Relation, SceneObject
from datagen.core.vocabulary import INVERSE
from datagen.language.description import PREDICATE_TEXT, Description


def holds(description: Description, objects: Sequence[SceneObject], relations: Iterable[Relation]) -> bool:
    """Whether distinct objects can be assigned to the phrases so that every statement is true."""
    true = set(relations)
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


def stacks(count: int, relations: Iterable[Relation]) -> list[list[int]]:
    """Groups `count` objects by the stacks that "above" and "below" put them in."""
    groups = [[index] for index in range(count)]
    for a, predicate, b in relations:
        if predicate in ("above", "below"):
            joined = sorted(index for group in groups if a in group or b in group for index in group)
            groups = [*(group for group in groups if a not in group and b not in group), joined]
    return sorted(groups)


def ordered_pairs(relations: Iterable[Relation], predicate: str) -> list[tuple[int, int]]:
    """The pairs (a, b) for which "a `predicate` b" is stated, directly or by its inverse."""
    return [(a, b) if p == predicate else (b, a) for a, p, b in relations if p in (predicate, INVERSE.get(predicate))]


def require_possible(description: Description) -> None:
    """Refuses a description that no scene satisfies."""
    groups = stacks(len(description.phrases), description.relations)
    # A stack has one place on the floor, so a cycle may pass through it.
    stack_of = {index: group[0] for group in groups for index in group}
    for predicate in ("left", "front", "above"):
        order: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter()
        for a, b in ordered_pairs(description.relations, predicate):
            if predicate == "above":
                order.add(b, a)
            elif stack_of[a] == stack_of[b]:
                raise RelcError(
                    f"This description cannot hold: the {description.phrases[a]} and the {description.phrases[b]} "
                    f"are in one stack, so neither is {PREDICATE_TEXT[predicate]} the other."
                )
            else:
                order.add(stack_of[b], stack_of[a])
        try:
            order.prepare()
        except graphlib.CycleError as error:
            joint = f" {PREDICATE_TEXT.get(predicate, predicate)} "
            cycle = joint.join(f"the {description.phrases[index]}" for index in error.args[1])
            raise RelcError(f"This description cannot hold: it puts {cycle}.") from None
    for a, predicate, b in description.denied:
        if _follows(Relation(a, predicate, b), description.relations, stack_of):
            raise RelcError(
                f"This description cannot hold: it puts the {description.phrases[a]} "
                f"{PREDICATE_TEXT.get(predicate, predicate)} the {description.phrases[b]}, and denies that too."
            )


def _follows(relation: Relation, stated: Sequence[Relation], stack_of: Mapping[int, int]) -> bool:
    """Whether the stated relations imply this one. Of a user's own predicates, nothing is known to carry over."""
    a, predicate, b = relation
    if predicate not in INVERSE:
        return relation in stated
    node = stack_of if predicate not in ("above", "below") else {index: index for index in stack_of}
    pairs = [(node[first], node[second]) for first, second in ordered_pairs(stated, predicate)]
    reached: set[int] = set()
    while new := {second for first, second in pairs if first == node[a] or first in reached} - reached:
        reached |= new
    return node[b] in reached
