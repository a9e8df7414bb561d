"""Chooses the objects of a scene, and which of them are stacked."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from datagen.core.errors import require
from datagen.core.geometry import size_lead
from datagen.core.predicates import Rule
from datagen.core.scene import Relation, SceneObject, as_vector
from datagen.language.description import Description, Phrase, Statement
from datagen.language.logic import stacks
from datagen.worlds.recipe import Recipe
from datagen.worlds.rejection import Rejected

T = TypeVar("T")
_SIZE_CANDIDATES = 64  # For each object whose size --where constrains.


class Constraint(NamedTuple):
    """One statement of --where. Its ends are object indices, in the order that the rule takes without `converse`."""

    subject: int
    rule: Rule
    object: int
    holds: bool  # False: it is denied.


@dataclass(frozen=True)
class Selection:
    objects: list[SceneObject]  # With attributes, design and extent, but no place yet.
    stacks: list[list[int]]  # Every object is in one stack, listed from the floor up.
    constraints: list[Constraint]
    wanted: list[Relation]  # What --where asks of these objects.
    denied: list[Relation]  # And what it forbids.
    asked: tuple[Statement, ...] = ()  # All that --where says, with object indices for ends.


def select_objects(recipe: Recipe, split: str, rng: np.random.Generator, keep_apart: bool = False) -> Selection:
    """With `keep_apart`, chance never stacks two objects that --where places, even if it does not relate the two."""
    description = _choose_alternative(recipe, split, rng)
    named = description.phrases
    least, most = recipe.world.objects
    count = int(rng.integers(max(least, len(named), 2 if recipe.output.pairs else 1), most + 1))
    phrases = [*named, *[Phrase()] * (count - len(named))]
    kinds = _draw_kinds(recipe, split, phrases, rng)
    # Shuffled, so that an object's index says nothing about its part in the scene.
    slots = rng.permutation(count).tolist()
    objects = [draw_object(recipe, kinds[slots.index(slot)], rng) for slot in range(count)]
    wanted = [Relation(slots[a], name, slots[b]) for a, name, b in description.relations]
    denied = [Relation(slots[a], name, slots[b]) for a, name, b in description.denied]
    constraints = [_constraint(recipe, each, each in wanted) for each in (*wanted, *denied)]
    if on_sizes := [each for each in constraints if "position" not in each.rule.needs]:
        objects = _fit_sizes(recipe, split, objects, dict(zip(slots, phrases, strict=True)), on_sizes, rng)
    apart = {frozenset((each.subject, each.object)) for each in constraints if _keeps_apart(each)}
    if keep_apart:
        apart = set(map(frozenset, itertools.combinations({index for pair in apart for index in pair}, 2)))
    below = [(b, a) for a, rule, b, holds in constraints if holds and rule.kind == "upward"]
    groups = _group(recipe, stacks(count, wanted, recipe.world.vocabulary), apart, rng)
    ordered = [_from_the_floor_up(group, below, rng) for group in groups]
    asked = tuple(
        Statement(slots[a], name, None if b is None else slots[b], negated)
        for a, name, b, negated in description.statements
    )
    return Selection(objects, ordered, constraints, wanted, denied, asked)


def draw_object(recipe: Recipe, kind: Phrase, rng: np.random.Generator) -> SceneObject:
    """An object with these attributes, one of its shape's designs, and an extent."""
    shape = recipe.world.shapes[str(kind.shape)]
    design = _pick(shape.designs, rng)
    scale = shape.scale * recipe.world.sizes.get(str(kind.size), 1.0) * (1 + shape.stretch * rng.uniform(-1, 1, 3))
    return SceneObject(**kind._asdict(), design=design, extent=as_vector(recipe.mesh(design).extent * scale))


def _pick(options: Sequence[T], rng: np.random.Generator) -> T:
    return options[rng.integers(len(options))]


def _pick_kind(options: Sequence[Phrase], rng: np.random.Generator) -> Phrase:
    # The shape comes first, so that one with many finishes is no more common than the others.
    shape = _pick(list(dict.fromkeys(kind.shape for kind in options)), rng)
    return _pick([kind for kind in options if kind.shape == shape], rng)


def _choose_alternative(recipe: Recipe, split: str, rng: np.random.Generator) -> Description:
    if len(recipe.alternatives) == 1:
        return recipe.alternatives[0]
    kinds = recipe.kinds[split]
    available = [each for each in recipe.alternatives if all(any(map(phrase.fits, kinds)) for phrase in each.phrases)]
    return _pick(available or recipe.alternatives, rng)


def _constraint(recipe: Recipe, relation: Relation, holds: bool) -> Constraint:
    a, name, b = relation
    rule = recipe.world.vocabulary.predicate(name).rule
    assert rule is not None  # Every predicate of a world has one.
    return Constraint(b, rule, a, holds) if rule.converse else Constraint(a, rule, b, holds)


def _draw_kinds(recipe: Recipe, split: str, phrases: list[Phrase], rng: np.random.Generator) -> list[Phrase]:
    world, every = recipe.world, recipe.kinds[split]
    options = [list(filter(phrase.fits, every)) if any(phrase) else every for phrase in phrases]
    for phrase, fitting in zip(phrases, options, strict=True):
        require(fitting, f"The {split} split of {world.name} has no {phrase}. Change --where, hold_out or the counts.")
    if world.hold_out and split == "test":
        able = [index for index, fitting in enumerate(options) if any(map(world.is_held_out, fitting))]
        if not able:
            raise Rejected("nothing held out")
        chosen = _pick(able, rng)
        options[chosen] = list(filter(world.is_held_out, options[chosen]))

    kinds: list[Phrase] = []
    for index, fitting in enumerate(options):
        if world.distinct_colors:
            taken = {other.color for other in (*kinds, *phrases[index + 1 :]) if other.color}
            fitting = [kind for kind in fitting if kind.color not in taken]
        if not fitting:
            raise Rejected("colour taken")
        if world.distinct_shapes:
            shapes = {other.shape for other in (*kinds, *phrases[index + 1 :])}
            if not (fitting := [kind for kind in fitting if kind.shape not in shapes]):
                raise Rejected("shape taken")
        kinds.append(_pick_kind(fitting, rng))
    return kinds


def _fit_sizes(
    recipe: Recipe,
    split: str,
    objects: list[SceneObject],
    phrases: dict[int, Phrase],
    constraints: list[Constraint],
    rng: np.random.Generator,
) -> list[SceneObject]:
    """Draws the constrained objects again so that their sizes fit, by arc consistency over candidates for each."""
    world = recipe.world
    candidates = {}
    for index in sorted({end for each in constraints for end in (each.subject, each.object)}):
        drawn = Phrase.of(objects[index])
        options = [
            kind
            for kind in recipe.kinds[split]
            if phrases[index].fits(kind)
            and (kind.color == drawn.color or not world.distinct_colors)
            and (kind.shape == drawn.shape or not world.distinct_shapes)
            and (world.is_held_out(kind) or not world.is_held_out(drawn))
        ]
        candidates[index] = [draw_object(recipe, _pick_kind(options, rng), rng) for _ in range(_SIZE_CANDIDATES)]
    allowed = [
        (a, (size_lead(rule, candidates[a], candidates[b], world.rules) > world.rules.margin) == holds, b)
        for a, rule, b, holds in constraints
    ]
    remaining = {index: np.ones(_SIZE_CANDIDATES, bool) for index in candidates}
    fitted = list(objects)
    for index in candidates:
        for _ in candidates:  # Each pass carries a bound one object further.
            for a, pairs, b in allowed:
                remaining[a] &= pairs[:, remaining[b]].any(1)
                remaining[b] &= pairs[remaining[a]].any(0)
        if not remaining[index].any():
            raise Rejected("no such sizes")
        chosen = remaining[index].argmax()
        remaining[index] = np.arange(_SIZE_CANDIDATES) == chosen
        fitted[index] = candidates[index][chosen]
    return fitted


def _group(
    recipe: Recipe, groups: list[list[int]], apart: set[frozenset[int]], rng: np.random.Generator
) -> list[list[int]]:
    """In `layout.stack_share` of the scenes, joins some of the groups that --where stacks into one taller stack."""
    layout = recipe.world.layout
    if rng.random() < layout.stack_share:
        height = rng.integers(layout.stack_height[0], layout.stack_height[1] + 1)
        groups = sorted((groups[index] for index in rng.permutation(len(groups))), key=len, reverse=True)
        for group in groups[1:]:
            fits = len(groups[0]) + len(group) <= height
            if fits and not any(frozenset((a, b)) in apart for a in groups[0] for b in group):
                groups[0].extend(group)
                groups.remove(group)
    return groups


def _keeps_apart(constraint: Constraint) -> bool:
    """Whether chance should not put its two objects in one stack."""
    return constraint.rule.kind == "distance" or (constraint.holds and "position" in constraint.rule.needs)


def _from_the_floor_up(stack: list[int], below: list[tuple[int, int]], rng: np.random.Generator) -> list[int]:
    ordered: list[int] = []
    while waiting := [index for index in stack if index not in ordered]:
        ordered.append(_pick([i for i in waiting if not any((other, i) in below for other in waiting)], rng))
    return ordered
