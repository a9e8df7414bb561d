"""Which objects a scene has, and which of them are stacked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from datagen.core.errors import require
from datagen.core.scene import Relation, SceneObject, as_vector
from datagen.language.description import Phrase
from datagen.language.logic import ordered_pairs, stacks
from datagen.worlds.recipe import Recipe
from datagen.worlds.rejection import Rejected

T = TypeVar("T")


@dataclass(frozen=True)
class Cast:
    objects: list[SceneObject]  # With attributes, design and extent, but no place yet.
    piles: list[list[int]]  # Every object is in one pile, listed from the floor up.
    wanted: list[Relation]  # What --where asks of these objects.
    denied: list[Relation]  # And what it forbids.


def draw_cast(recipe: Recipe, split: str, rng: np.random.Generator) -> Cast:
    named = recipe.wanted.phrases if recipe.wanted else ()
    least, most = recipe.world.objects
    count = int(rng.integers(max(least, len(named)), most + 1))
    kinds = _draw_kinds(recipe, split, [*named, *[Phrase()] * (count - len(named))], rng)
    # Shuffled, so that an object's index says nothing about its part in the scene.
    slots = rng.permutation(count).tolist()
    objects = [_shape_object(recipe, kinds[slots.index(slot)], rng) for slot in range(count)]
    stated = (recipe.wanted.relations, recipe.wanted.denied) if recipe.wanted else ((), ())
    wanted, denied = ([Relation(slots[a], p, slots[b]) for a, p, b in relations] for relations in stated)
    return Cast(objects, _draw_piles(recipe, count, wanted, rng), wanted, denied)


def _pick(options: Sequence[T], rng: np.random.Generator) -> T:
    return options[rng.integers(len(options))]


def _draw_kinds(recipe: Recipe, split: str, phrases: list[Phrase], rng: np.random.Generator) -> list[Phrase]:
    world = recipe.world
    options = [[kind for kind in recipe.kinds[split] if phrase.fits(kind)] for phrase in phrases]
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
            taken = {other.color for other in (*kinds, *phrases[index + 1 :])}
            fitting = [kind for kind in fitting if kind.color not in taken]
        if not fitting:
            raise Rejected("colour taken")
        # The shape comes first, so that one with many finishes is no more common than the others.
        shape = _pick(list(dict.fromkeys(kind.shape for kind in fitting)), rng)
        kinds.append(_pick([kind for kind in fitting if kind.shape == shape], rng))
    return kinds


def _shape_object(recipe: Recipe, kind: Phrase, rng: np.random.Generator) -> SceneObject:
    shape = recipe.world.shapes[str(kind.shape)]
    design = _pick(shape.designs, rng)
    scale = shape.scale * recipe.world.sizes.get(str(kind.size), 1.0) * (1 + shape.stretch * rng.uniform(-1, 1, 3))
    return SceneObject(**kind._asdict(), design=design, extent=as_vector(recipe.mesh(design).extent * scale))


def _draw_piles(recipe: Recipe, count: int, wanted: list[Relation], rng: np.random.Generator) -> list[list[int]]:
    layout = recipe.world.layout
    piles = stacks(count, wanted)
    if rng.random() < layout.stack_share:
        height = rng.integers(layout.stack_height[0], layout.stack_height[1] + 1)
        piles = sorted((piles[index] for index in rng.permutation(len(piles))), key=len, reverse=True)
        apart = {frozenset((a, b)) for a, _, b in wanted}
        for pile in piles[1:]:
            fits = len(piles[0]) + len(pile) <= height
            if fits and not any(frozenset((a, b)) in apart for a in piles[0] for b in pile):
                piles[0].extend(pile)
                piles.remove(pile)
    below = ordered_pairs(wanted, "below")
    return [_from_the_floor_up(pile, below, rng) for pile in piles]


def _from_the_floor_up(pile: list[int], below: list[tuple[int, int]], rng: np.random.Generator) -> list[int]:
    ordered: list[int] = []
    while waiting := [index for index in pile if index not in ordered]:
        ordered.append(_pick([i for i in waiting if not any((other, i) in below for other in waiting)], rng))
    return ordered
