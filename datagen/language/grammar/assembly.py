"""From the facts of a whole text to its `Description`."""

import graphlib
import itertools
from collections.abc import Sequence
from dataclasses import replace

from datagen.core.errors import RelcError, require
from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Description, Phrase, Statement
from datagen.language.grammar.discourse import Discourse
from datagen.language.grammar.formulas import (
    Arrangement,
    Attribute,
    Fact,
    Formula,
    Members,
    Side,
    all_of,
    any_of,
    chain,
    require_few_statements,
)
from datagen.language.grammar.mentions import conflict
from datagen.language.logic import ordered_pairs


def assemble(formula: Formula, discourse: Discourse, vocabulary: Vocabulary, is_plain: bool) -> Description:
    """A plain text keeps every statement, even "a cube" for a cube that is also in a relation."""
    renamed = _announced_members(formula, discourse)
    phrases = [entity.phrase for entity in discourse.entities]
    for member, described in renamed.items():
        phrases[described] = phrases[described].merged(phrases[member])
    interchangeable = [
        set(group)
        for group in discourse.groups
        if not any(member in renamed or discourse.entities[member].is_singled_out for member in group)
    ]
    alternatives = []
    for given in any_of(_with_choices(each, discourse) for each in formula):
        facts = [_renamed(fact, renamed) for fact in given]
        stated = [fact for fact in facts if isinstance(fact, Statement)]
        stated += _side_relations(facts, vocabulary)
        arrangements = dict.fromkeys(fact for fact in facts if isinstance(fact, Arrangement))
        for ordered in all_of(_orders(each, stated, interchangeable, vocabulary) for each in arrangements):
            statements = tuple(stated) if is_plain else _with_lone_objects([*stated, *ordered], facts)  # type: ignore[list-item]
            alternatives.append(_checked(Description(_with_attributes(phrases, facts), statements, vocabulary)))
    return Description.any_of(alternatives)


def _with_choices(facts: tuple[Fact, ...], discourse: Discourse) -> Formula:
    """An alternative for each value of a phrase such as "a red or blue cube", wherever that object occurs."""
    choices: list[Formula] = [
        [(Attribute(index, name, value),) for value in values]
        for index in _objects(facts)
        for name, values in discourse.entities[index].mention.choices
    ]
    return all_of([[facts], *choices])


def _announced_members(formula: Formula, discourse: Discourse) -> dict[int, int]:
    """In "two cubes: a red one left of a blue one", the later objects are the members of the group, not two more."""
    pairs = {
        frozenset((fact.subject, fact.object)) for facts in formula for fact in facts if isinstance(fact, Statement)
    }
    arranged = {fact.members for facts in formula for fact in facts if isinstance(fact, Arrangement)}
    renamed: dict[int, int] = {}
    for group in discourse.groups:
        later = [
            index
            for index in range(group[-1] + 1, len(discourse.entities))
            if _may_describe(
                discourse, index, group, any(frozenset((index, each)) in pairs for each in group), group in arranged
            )
        ]
        if later:
            whole, first = discourse.entities[group[0]].mention.text, discourse.entities[later[0]].mention.text
            is_free = not any(discourse.entities[each].is_singled_out or each in renamed.values() for each in group)
            require(
                len(later) == len(group) and is_free,
                f"It is unclear whether '{first}' is one of '{whole}'. Describe each of them, or say 'another'.",
            )
            renamed |= zip(group, later, strict=True)
    return renamed


def _may_describe(discourse: Discourse, index: int, group: Members, is_related: bool, is_arranged: bool) -> bool:
    """Whether an object that was introduced after a group may be meant as one of its members."""
    entity, whole = discourse.entities[index], discourse.entities[group[0]]
    if entity.mention.kind == "another" or not whole.phrase.agrees_with(entity.phrase):
        return False
    if entity.host == group:  # "A stack of two cubes with the red one on top".
        return is_arranged or not is_related or entity.mention.kind == "the" or entity.mention.head != "noun"
    if is_related or entity.clause == whole.clause:
        return False
    joint = discourse.clauses[whole.clause + 1].joint
    if joint.is_colon or entity.mention.kind == "the":
        return True
    if joint.conjunction:
        return False
    is_announced = discourse.clauses[whole.clause].only_names and whole.phrase.fits(entity.phrase)
    return is_announced or entity.mention.head != "noun"


def _renamed(fact: Fact, names: dict[int, int]) -> Fact:
    if isinstance(fact, Arrangement):
        return replace(fact, members=tuple(names.get(each, each) for each in fact.members))
    subject = names.get(fact.subject, fact.subject)
    if isinstance(fact, Statement):
        return fact._replace(
            subject=subject, object=None if fact.object is None else names.get(fact.object, fact.object)
        )
    return replace(fact, subject=subject)


def _side_relations(facts: Sequence[Fact], vocabulary: Vocabulary) -> list[Statement]:
    """What is on the left is left of what is in the middle, or else of what is on the right."""
    sides = [fact for fact in facts if isinstance(fact, Side)]
    middle = [each for each in sides if each.predicate is None]
    related = [fact for fact in facts if isinstance(fact, Statement) and fact.predicate]
    objects = _objects(facts)
    statements = []
    for place, side in enumerate(sides):
        if side.predicate is None:
            neighbours = sum(side.subject in (each.subject, each.object) for each in related)
            is_relative = len(middle) < len(sides) or neighbours > 1
        else:
            inverse = vocabulary.inverse(side.predicate)
            opposite = [each for each in sides if each.predicate == inverse != side.predicate and inverse]
            others = [each.subject for each in middle or opposite if middle or each in sides[place:]]
            # "Behind a sphere on the left" may put both on the left, but "the cube is bigger" compares the two.
            rule = vocabulary.predicate(side.predicate).rule
            compares_sizes = rule and rule.kind in ("volume", "height", "size")
            if len(sides) == 1 and len(objects) == 2 and (not related or compares_sizes):
                others = [each for each in objects if each != side.subject]
            statements += [Statement(side.subject, side.predicate, other) for other in others]
            beyond = {b for a, b in _stated_pairs(related, side.predicate, vocabulary) if a == side.subject}
            is_relative = bool(others or opposite) or 0 < len(beyond) == len(objects) - 1
        require(is_relative, f"'{side.text}' needs another object to compare with. State a relation between the two.")
    return statements


def _orders(
    arrangement: Arrangement, stated: Sequence[Statement], interchangeable: list[set[int]], vocabulary: Vocabulary
) -> Formula:
    """The relations that make a row or a stack of the members, unless the text has ordered them already."""
    members, predicate = arrangement.members, arrangement.predicate
    pairs = [pair for pair in _stated_pairs(stated, predicate, vocabulary) if set(pair) <= set(members)]
    if _is_total_order(members, pairs):
        return [()]
    if set(members) in interchangeable:
        return [tuple(chain(members, predicate))]
    require(
        len(members) == 2,
        "It is unclear in which order the objects of the row or stack stand. Add words such as 'from top to bottom'.",
    )
    return [tuple(chain(order, predicate)) for order in (members, members[::-1])]


def _stated_pairs(stated: Sequence[Statement], predicate: str, vocabulary: Vocabulary) -> list[tuple[int, int]]:
    return ordered_pairs(Description((), tuple(stated)).relations, predicate, vocabulary)


def _is_total_order(members: Members, pairs: Sequence[tuple[int, int]]) -> bool:
    graph = {member: [a for a, b in pairs if b == member] for member in members}
    try:
        order = list(graphlib.TopologicalSorter(graph).static_order())
    except graphlib.CycleError:
        return True  # `require_possible` names the cycle.
    return all(pair in pairs for pair in itertools.pairwise(order))


def _objects(facts: Sequence[Fact]) -> list[int]:
    found: list[int | None] = []
    for fact in facts:
        found += fact.members if isinstance(fact, Arrangement) else [fact.subject, getattr(fact, "object", None)]
    return [each for each in dict.fromkeys(found) if each is not None]


def _with_lone_objects(statements: Sequence[Statement], facts: Sequence[Fact]) -> tuple[Statement, ...]:
    """Each object that is in no relation gets one statement of its own, and no other object does."""
    covered = set(_objects([each for each in statements if each.predicate]))
    kept = []
    for statement in (*statements, *map(Statement, _objects(facts))):
        if statement.predicate or statement.subject not in covered:
            kept.append(statement)
            covered.add(statement.subject)
    require_few_statements(len(kept))
    return tuple(kept)


def _with_attributes(introduced: Sequence[Phrase], facts: Sequence[Fact]) -> tuple[Phrase, ...]:
    phrases = list(introduced)
    for fact in facts:
        if isinstance(fact, Attribute):
            if (earlier := getattr(phrases[fact.subject], fact.name)) not in (None, fact.value):
                raise conflict(fact.name, earlier, fact.value)
            phrases[fact.subject] = phrases[fact.subject]._replace(**{fact.name: fact.value})
    return tuple(phrases)


def _checked(description: Description) -> Description:
    for subject, _, other, _ in description.statements:
        if subject == other:
            name = description.phrases[subject]
            raise RelcError(f"This relates the {name} to itself. For a second one, say 'another {name}'.")
    return description
