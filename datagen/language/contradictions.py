"""Finds what makes a description impossible, from the predicates' records alone."""

import graphlib
import itertools
from collections.abc import Iterable, Iterator

from datagen.core.predicates import Predicate
from datagen.core.scene import Relation
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Description, predicate_record

_FLOOR_AXES = ("rightward", "backward")  # Along these, a whole stack has one place.
_BETWEEN_STACKS = (*_FLOOR_AXES, "facing")  # These rules never hold within a stack.

Pair = tuple[int, int]


def stacks(count: int, relations: Iterable[Relation], vocabulary: Vocabulary | None = None) -> list[list[int]]:
    """Groups `count` objects by the stacks that the relations with an "upward" rule put them in."""
    return _groups(count, ((a, b) for a, name, b in relations if _kind(predicate_record(name, vocabulary)) == "upward"))


def ordered_pairs(relations: Iterable[Relation], predicate: str, vocabulary: Vocabulary | None = None) -> list[Pair]:
    """The pairs (a, b) for which "a `predicate` b" is stated, directly or by its inverse."""
    inverse, pairs = predicate_record(predicate, vocabulary).inverse, []
    for a, name, b in relations:
        if name == predicate:
            pairs.append((a, b))
        if name == inverse:
            pairs.append((b, a))
    return pairs


def contradiction(description: Description) -> str | None:
    """Why no scene satisfies a description without a choice, or None if no reason is found."""
    return next(_Checker(description).reasons(), None)


class _Checker:
    def __init__(self, description: Description) -> None:
        self._description, self._count = description, len(description.phrases)
        self._relations, self._denials = description.relations, description.denied
        names = dict.fromkeys(name for _, name, _ in (*self._relations, *self._denials))
        self._predicates = [description.predicate(name) for name in names]
        stated = stacks(self._count, self._relations, description.vocabulary)
        # Two objects that differ along neither axis of the floor are in one stack too.
        level = set.intersection(*map(self._level_pairs, _FLOOR_AXES))
        groups = _groups(self._count, [*((group[0], index) for group in stated for index in group), *level])
        self._stack_of = {index: group[0] for group in groups for index in group}

    def reasons(self) -> Iterator[str]:
        for check in (self._within_stacks, self._cycles, self._exclusions, self._denied_consequences, self._gaps):
            for predicate in self._predicates:
                yield from check(predicate)
        for a, b in sorted(self._level_pairs("upward")):
            if self._stack_of[a] == self._stack_of[b]:
                yield f"it leaves {self._name(a)} and {self._name(b)} in the same place"

    def _within_stacks(self, predicate: Predicate) -> Iterator[str]:
        rule = predicate.rule
        is_far = rule and rule.kind == "distance" and rule.at_least
        is_near = rule and rule.kind == "distance" and not rule.at_least
        if is_far or _kind(predicate) in _BETWEEN_STACKS:
            for a, b in self._stacked(self._stated(predicate)):
                yield f"{self._name(a)} and {self._name(b)} are in one stack, so neither is {predicate.text} the other"
        if is_near:
            for a, b in self._stacked(self._denied(predicate)):
                yield f"{self._name(a)} and {self._name(b)} are in one stack, so each is {predicate.text} the other"

    def _cycles(self, predicate: Predicate) -> Iterator[str]:
        if predicate.transitive and not predicate.is_symmetric:
            order: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter()
            for a, b in self._stated(predicate):
                order.add(self._node(predicate, b), self._node(predicate, a))
            try:
                order.prepare()
            except graphlib.CycleError as error:
                yield "it puts " + f" {predicate.text} ".join(map(self._name, error.args[1]))

    def _exclusions(self, predicate: Predicate) -> Iterator[str]:
        for other in map(self._description.predicate, predicate.excludes):
            for a, b in sorted(self._implied(predicate, self._stated(other))):
                yield f"it puts {self._name(a)} both {predicate.text} and {other.text} {self._name(b)}"

    def _denied_consequences(self, predicate: Predicate) -> Iterator[str]:
        for a, b in self._implied(predicate, self._denied(predicate)):
            yield f"it puts {self._name(a)} {predicate.text} {self._name(b)}, and denies that too"

    def _gaps(self, predicate: Predicate) -> Iterator[str]:
        """Such a rule holds when a difference exceeds a margin, so statements are difference constraints.

        They fail together if a cycle has as many "more than the margin" as "at most the margin" (Bellman-Ford).
        """
        if not (predicate.rule and predicate.transitive and (denied := self._denied(predicate))):
            return
        if _kind(predicate) == "upward":  # Between stacks, it fails at any height.
            denied = self._stacked(denied)
        margin = self._count + 1  # The 1 that makes a bound strict must not add up to a margin along any path.
        edges = [(a, b, -margin - 1) for a, b in self._stated(predicate)] + [(b, a, margin) for a, b in denied]
        edges = [(self._node(predicate, a), self._node(predicate, b), weight) for a, b, weight in edges]
        bounds = [0] * self._count
        for _ in range(self._count + 1):
            before = list(bounds)
            for a, b, weight in edges:
                bounds[b] = min(bounds[b], bounds[a] + weight)
            if bounds == before:
                return
        yield f"no order of its objects fits both what it states and what it denies about '{predicate.text}'"

    def _implied(self, predicate: Predicate, pairs: Iterable[Pair]) -> Iterator[Pair]:
        """Those of `pairs` for which the predicate follows from the stated relations."""
        edges = {(self._node(predicate, a), self._node(predicate, b)) for a, b in self._stated(predicate)}
        for a, b in pairs:
            reached = {end for start, end in edges if start == self._node(predicate, a)}
            while predicate.transitive and (new := {end for start, end in edges if start in reached} - reached):
                reached |= new
            if self._node(predicate, b) in reached:
                yield a, b

    def _level_pairs(self, kind: str) -> set[Pair]:
        """The pairs for which a rule of this kind is denied both ways."""
        denied = {pair for each in self._predicates if _kind(each) == kind for pair in self._denied_by_rule(each)}
        return {(a, b) for a, b in denied if (b, a) in denied}

    def _denied_by_rule(self, predicate: Predicate) -> list[Pair]:
        is_converse = predicate.rule and predicate.rule.converse
        return [(b, a) if is_converse else (a, b) for a, b in self._denied(predicate)]

    def _stated(self, predicate: Predicate) -> list[Pair]:
        return ordered_pairs(self._relations, predicate.name, self._description.vocabulary)

    def _denied(self, predicate: Predicate) -> list[Pair]:
        return ordered_pairs(self._denials, predicate.name, self._description.vocabulary)

    def _stacked(self, pairs: Iterable[Pair]) -> list[Pair]:
        return [(a, b) for a, b in pairs if self._stack_of[a] == self._stack_of[b]]

    def _node(self, predicate: Predicate, index: int) -> int:
        return self._stack_of[index] if _kind(predicate) in _FLOOR_AXES else index

    def _name(self, index: int) -> str:
        return f"the {self._description.phrases[index]}"


def _kind(predicate: Predicate) -> str | None:
    return predicate.rule.kind if predicate.rule else None


def _groups(count: int, pairs: Iterable[Pair]) -> list[list[int]]:
    """The connected components of a graph, sorted."""
    groups = [[index] for index in range(count)]
    for a, b in pairs:
        joined = sorted(itertools.chain.from_iterable(group for group in groups if a in group or b in group))
        groups = [*(group for group in groups if a not in group and b not in group), joined]
    return sorted(groups)
