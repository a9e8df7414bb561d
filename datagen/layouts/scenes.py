"""From a layout to a scene that can stand."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from datagen.core.errors import RelcError
from datagen.core.geometry import derive_relations
from datagen.core.scene import Light, Relation, Scene, SceneObject, as_vector
from datagen.language.description import Phrase
from datagen.language.logic import holds
from datagen.layouts.files import LayoutObject, SceneLayout
from datagen.layouts.posing import choose_object, fit_to_box
from datagen.layouts.resting import intersect, set_on, spread_out
from datagen.layouts.supports import Supports, possible_supports
from datagen.layouts.viewing import Viewpoint, moved_to
from datagen.layouts.wording import read_description, read_phrases
from datagen.worlds.recipe import Recipe

_SAME_PLACE = 0.015  # As shares of the picture.
_NOTICEABLE = 0.05


@dataclass(frozen=True)
class StagedLayout:
    scene: Scene
    is_displaced: bool  # Whether an object shows noticeably far from where the layout has it.


def stage_layout(layout: SceneLayout, recipe: Recipe, rng: np.random.Generator) -> StagedLayout:
    """Where the layout leaves open what stands on what, the description decides."""
    world = recipe.world
    viewpoint, phrases = Viewpoint(recipe, layout.camera or world.camera), read_phrases(layout, world.vocabulary)
    try:
        loose = [choose_object(*each, recipe, viewpoint, rng) for each in zip(layout.objects, phrases, strict=True)]
    except RelcError as error:
        raise RelcError(f"{layout.place}: {error}") from None
    arranger = _Arranger(layout.objects, phrases, loose, recipe, viewpoint)

    def relations_of(objects: Sequence[SceneObject]) -> tuple[Relation, ...]:
        return derive_relations(objects, viewpoint.camera.directions, world.relation_rules, world.vocabulary)

    readings = map(arranger.arrange, possible_supports(layout.objects, loose, viewpoint, world.layout.stack_share > 0))
    objects = next(readings)
    description = read_description(layout, world.vocabulary)
    if description and not holds(description, objects, relations_of(objects)):
        objects = next((each for each in readings if holds(description, each, relations_of(each))), objects)

    centers = viewpoint.camera.project(np.array([thing.position for thing in objects]), world.size)
    lights = [Light(name, lamp.position) for name, lamp in world.lights.items()]
    if layout.light and lights:
        lights[0] = replace(lights[0], position=layout.light)
    scene = Scene(
        objects=tuple(replace(thing, center=as_vector(center)) for thing, center in zip(objects, centers, strict=True)),
        relations=relations_of(objects),
        camera=viewpoint.camera,
        lights=tuple(lights),
        seed=int(rng.integers(2**31)),
    )
    return StagedLayout(scene, max(map(arranger.displacement, range(len(objects)), objects)) > _NOTICEABLE)


@dataclass(frozen=True)
class _Arranger:
    given: Sequence[LayoutObject]
    phrases: Sequence[Phrase]
    loose: Sequence[SceneObject]  # Each posed as if it were alone.
    recipe: Recipe
    viewpoint: Viewpoint

    def arrange(self, supports: Supports) -> list[SceneObject]:
        stacks: list[dict[int, SceneObject]] = []
        # Those on the floor come first. Any that are left after them support each other in a circle.
        for base in sorted(range(len(self.loose)), key=lambda index: index in supports):
            if not any(base in stack for stack in stacks):
                stacks.append(self._aligned(self._stack(base, supports)))
        pinned = [any(self.given[index].pinned for index in stack) for stack in stacks]
        shifts = spread_out([list(stack.values()) for stack in stacks], pinned, self.recipe, self.viewpoint)
        placed = {
            index: moved_to(thing, shift + thing.position)
            for stack, shift in zip(stacks, shifts, strict=True)
            for index, thing in stack.items()
        }
        return [placed[index] for index in range(len(placed))]

    def displacement(self, index: int, thing: SceneObject) -> float:
        """How far it shows from its box, or without one from above its position, as a share of the picture."""
        given = self.given[index]
        if given.box:
            return float(np.linalg.norm(self._miss(index, thing)))
        asked = np.append(np.array(given.position)[:2], np.array(thing.position)[2])
        return float(np.linalg.norm(self.viewpoint.project(asked) - self.viewpoint.project(np.array(thing.position))))

    def _stack(self, base: int, supports: Supports) -> dict[int, SceneObject]:
        """`base` on the floor, and all that it carries."""
        thing = self.loose[base]
        stack = {base: moved_to(thing, np.append(np.array(thing.position)[:2], np.array(thing.extent)[2]))}
        while waiting := [upper for upper, lower in supports.items() if lower in stack and upper not in stack]:
            index = waiting[0]
            thing = self._above(index, stack[supports[index]])
            while blocking := [other for other in stack.values() if intersect(thing, other, self.recipe)]:
                thing = set_on(thing, blocking[-1], self.recipe)
            stack[index] = thing
        return stack

    def _above(self, index: int, support: SceneObject) -> SceneObject:
        thing, given = self.loose[index], self.given[index]

        def locate(point: np.ndarray, _: SceneObject) -> np.ndarray:
            return self.viewpoint.as_far_back_as(point, np.array(support.position))

        if not given.position:
            thing = fit_to_box(thing, given, self.phrases[index], locate, self.recipe, self.viewpoint)
        return set_on(thing, support, self.recipe)

    def _aligned(self, stack: dict[int, SceneObject]) -> dict[int, SceneObject]:
        """Slides the stack along the floor until it shows where the layout has it, as resting may have moved it."""
        if not all(self.given[index].box for index in stack):
            return stack
        leading = {index: thing for index, thing in stack.items() if self.given[index].pinned} or stack
        miss = np.mean([self._drop(index, thing) for index, thing in leading.items()], 0)
        if np.linalg.norm(miss) < _SAME_PLACE:
            return stack
        middle = np.mean([np.array(thing.position) for thing in leading.values()], 0)
        shift = self.viewpoint.at_height(self.viewpoint.project(middle) + miss, middle[2]) - middle
        return {index: moved_to(thing, shift + thing.position) for index, thing in stack.items()}

    def _drop(self, index: int, thing: SceneObject) -> np.ndarray:
        """In the picture, from the object to its given position, or without one to its box."""
        if position := self.given[index].position:
            if position[2] < np.array(thing.extent)[2] / 2:  # That is no centre, but a place on the floor.
                return np.zeros(2)
            return self.viewpoint.project(np.array(position)) - self.viewpoint.project(np.array(thing.position))
        return self._miss(index, thing)

    def _miss(self, index: int, thing: SceneObject) -> np.ndarray:
        """In the picture, from the centre of the object's outline to that of its box."""
        box = np.array(self.given[index].box).reshape(2, 2)
        return box.clip(0, 1).mean(0) - self.viewpoint.box(thing).clip(0, 1).mean(0)
