"""What can be said of objects. Each function gives a predication: a function from its subjects to a formula."""

import itertools
from collections.abc import Callable, Sequence

from datagen.core.errors import require
from datagen.core.predicates import Predicate
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Statement
from datagen.language.grammar.discourse import Referent, joined
from datagen.language.grammar.formulas import Arrangement, Formula, Members, Side, all_of, any_of, chain, stating

Predication = Callable[[Members], Formula]
Options = Sequence[Referent]  # One of them is meant: "a cube or two spheres".


def applied(subjects: Options, predication: Predication) -> Formula:
    return any_of(all_of([predication(each.members), each.formula]) for each in subjects)


def present(subjects: Members) -> Formula:
    return stating(map(Statement, subjects))


def related(predicate: Predicate, objects: Options, is_negated: bool) -> Predication:
    """Every subject to every object. "Not left of A or B" denies both."""

    def pairs(subjects: Members, others: Members) -> Formula:
        is_stack = predicate.rule and predicate.rule.kind == "upward" and not is_negated
        require(
            not is_stack or min(len(subjects), len(others)) == 1,
            f"It is unclear which object is {predicate.text} which. State each pair.",
        )
        return stating(Statement(a, predicate.name, b, is_negated) for a in subjects for b in others)

    options = [joined(objects)] if is_negated else objects
    return lambda subjects: applied(options, lambda others: pairs(subjects, others))


def between(name: str, ends: Referent, is_negated: bool, vocabulary: Vocabulary) -> Predication:
    """Beyond one end and short of the other, in either order. Its negation follows by De Morgan's law."""
    inverse = vocabulary.inverse(name)

    def bounds(subject: int, low: int, high: int) -> list[Statement]:
        upper = Statement(subject, inverse, high) if inverse else Statement(high, name, subject)
        return [each._replace(negated=is_negated) for each in (Statement(subject, name, low), upper)]

    def formula(subjects: Members) -> Formula:
        orders = (ends.members, ends.members[::-1])
        if is_negated:
            return all_of([(each,) for each in bounds(subject, *order)] for subject in subjects for order in orders)
        return [tuple(each for subject in subjects for each in bounds(subject, *order)) for order in orders]

    return lambda subjects: all_of([formula(subjects), ends.formula])


def around(name: str, middle: Options, is_negated: bool, vocabulary: Vocabulary) -> Predication:
    """As in "two cubes flank a sphere"."""

    def formula(subjects: Members) -> Formula:
        require(len(subjects) == 2, "It takes two objects to stand on the two sides of another.")
        return applied(middle, between(name, Referent(subjects, stating([])), is_negated, vocabulary))

    return formula


def mutual(predicate: Predicate, is_negated: bool, text: str) -> Predication:
    """As in "next to each other". Objects "on top of each other" are a stack in some order."""

    def formula(subjects: Members) -> Formula:
        require(len(subjects) > 1, f"'{text}' needs several objects.")
        if predicate.transitive and not predicate.is_symmetric and not is_negated:
            return stating([Arrangement(subjects, predicate.name)])
        pairs = itertools.combinations if predicate.is_symmetric else itertools.permutations
        return stating(Statement(a, predicate.name, b, is_negated) for a, b in pairs(subjects, 2))

    return formula


def arranged(name: str) -> Predication:
    return lambda subjects: stating([Arrangement(subjects, name)])


def ordered(name: str, text: str) -> Predication:
    def formula(subjects: Members) -> Formula:
        require(len(subjects) > 1, f"'{text}' needs a list of objects.")
        return stating(chain(subjects, name))

    return formula


def at_side(name: str | None, text: str) -> Predication:
    return lambda subjects: stating(Side(subject, name, text) for subject in subjects)
