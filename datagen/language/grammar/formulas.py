"""What a text states, in disjunctive normal form: a list of alternatives, each a tuple of facts."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass

from datagen.core.errors import require
from datagen.language.description import Phrase, Statement, require_few_alternatives

MAX_STATEMENTS = 200

Members = tuple[int, ...]  # Indices of objects.


@dataclass(frozen=True)
class Attribute:
    """Stated apart from the noun, or as one of several choices."""

    subject: int
    name: str
    value: str


@dataclass(frozen=True)
class Side:
    """As in "on the left". It is relative to the objects on the other side, which are known only at the end."""

    subject: int
    predicate: str | None  # None: in the middle.
    text: str


@dataclass(frozen=True)
class Arrangement:
    """A row or a stack, in some order."""

    members: Members
    predicate: str


Fact = Statement | Attribute | Side | Arrangement
Formula = list[tuple[Fact, ...]]


def stating(facts: Iterable[Fact]) -> Formula:
    return [tuple(facts)]


def all_of(formulas: Iterable[Formula]) -> Formula:
    parts = list(formulas)
    require_few_alternatives(math.prod(map(len, parts)))
    require_few_statements(sum(max(sum(map(_is_relation, facts)) for facts in part) for part in parts))
    return [tuple(itertools.chain.from_iterable(choice)) for choice in itertools.product(*parts)]


def any_of(formulas: Iterable[Formula]) -> Formula:
    alternatives = [facts for formula in formulas for facts in formula]
    require_few_alternatives(len(alternatives))
    return alternatives


def attribute_facts(members: Members, phrase: Phrase) -> list[Attribute]:
    return [Attribute(member, name, value) for member in members for name, value in phrase._asdict().items() if value]


def chain(members: Members, predicate: str) -> list[Statement]:
    """Each member bears the relation to the next."""
    return [Statement(a, predicate, b) for a, b in itertools.pairwise(members)]


def require_few_statements(count: int) -> None:
    require(count <= MAX_STATEMENTS, f"A description may have {MAX_STATEMENTS} statements at most.")


def _is_relation(fact: Fact) -> bool:
    return isinstance(fact, Statement) and fact.predicate is not None
