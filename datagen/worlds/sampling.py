"""(recipe, split, index) to candidate scenes."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from datagen.core.errors import RelcError
from datagen.core.geometry import derive_relations
from datagen.core.scene import Camera, Light, Scene, SceneObject, as_vector
from datagen.core.vocabulary import SPLITS
from datagen.worlds import settling
from datagen.worlds.cameras import draw_camera
from datagen.worlds.outlines import visible_shares
from datagen.worlds.placement import is_in_frame, place
from datagen.worlds.recipe import Recipe
from datagen.worlds.rejection import REMEDIES, Rejected
from datagen.worlds.relaxation import place_by_relaxation
from datagen.worlds.selection import Selection, select_objects

# A selection of objects gets many layouts before it is replaced, so that crowded scenes are not rarer than sparse ones.
_RANDOM_TRIES, _RANDOM_TRIES_PER_SELECTION = 720, 60
_RELAXED_TRIES, _RELAXED_TRIES_PER_SELECTION = 100, 2
_CROWD = 12  # A try with more objects than this costs more, so there are fewer.
# Failures that cost a search, a simulation or a render get a smaller budget.
_COSTLY_REASONS = ("no such sizes", "not at rest", "toppled", "too few pixels", "no further view")
_COSTLY_BUDGET = 40
_PATIENCE = 100  # The factor on the budget of a scene once another has shown that the request can be met.

Placer = Callable[[Recipe, Selection, Camera, np.random.Generator], list[SceneObject]]


def candidate_scenes(
    recipe: Recipe, split: str, index: int, rejected: Counter[str], on_try: Callable[[], None] = lambda: None
) -> Iterator[Scene]:
    """The scenes of `candidate_layouts`."""
    return (scene for scene, _ in candidate_layouts(recipe, split, index, rejected, on_try))


def candidate_layouts(
    recipe: Recipe, split: str, index: int, rejected: Counter[str], on_try: Callable[[], None] = lambda: None
) -> Iterator[tuple[Scene, Selection]]:
    """Valid layouts for one scene, in a fixed order. The renderer takes the first in which every object shows.

    `rejected` counts what was thrown away; the caller adds to it. Raises when the budget is spent.
    """
    rng = np.random.default_rng([SPLITS.index(split), index, recipe.output.seed])
    patience = 1 if _is_first_of_its_kind(recipe, split, index) else _PATIENCE
    selection = None
    for placer, is_new_selection in _tries(recipe, rejected, patience):
        on_try()
        try:
            if selection is None or is_new_selection:
                selection = select_objects(recipe, split, rng, keep_apart=placer is place_by_relaxation)
            yield lay_out(recipe, selection, rng, placer), selection
        except Rejected as rejection:
            rejected[rejection.reason] += 1
    reason, count = rejected.most_common(1)[0]
    raise RelcError(
        f"Found no valid layout for {split} scene {index} of {recipe.world.name}: "
        f"{count} of {rejected.total()} tries ended in '{reason}'. {REMEDIES[reason]}"
    )


def _tries(recipe: Recipe, rejected: Counter[str], patience: int) -> Iterator[tuple[Placer, bool]]:
    """How each try places its objects, and whether it selects new ones."""

    def costly() -> int:
        return sum(rejected[reason] for reason in _COSTLY_REASONS)

    for attempt in range(_RANDOM_TRIES):
        if costly() >= _COSTLY_BUDGET:
            break
        yield place, attempt % _RANDOM_TRIES_PER_SELECTION == 0
    for attempt in range(_RELAXED_TRIES * patience * _CROWD // max(_CROWD, recipe.world.objects[0])):
        if costly() >= _COSTLY_BUDGET * (1 + patience):
            break
        yield place_by_relaxation, attempt % _RELAXED_TRIES_PER_SELECTION == 0


def _is_first_of_its_kind(recipe: Recipe, split: str, index: int) -> bool:
    """Scenes are stored in order, so an impossible request ends at such a scene, whatever later ones are doing."""
    earlier = (other for other in SPLITS[: SPLITS.index(split)] if other in recipe.kinds)
    return index == 0 and all(recipe.kinds[other] != recipe.kinds[split] for other in earlier)


def lay_out(recipe: Recipe, selection: Selection, rng: np.random.Generator, placer: Placer = place) -> Scene:
    """One try at a scene with these objects. Raises `Rejected` if it fails."""
    world, layout = recipe.world, recipe.world.layout
    camera = draw_camera(world.camera, world.size, rng)
    objects = placer(recipe, selection, camera, rng)
    _require_unhidden(recipe, objects, camera)
    if layout.physics == "balance":
        settling.require_balanced(recipe, objects)
    elif layout.physics == "drop":
        objects = settling.drop(recipe, objects, rng)
        hulls = np.concatenate([recipe.mesh(thing.design).hull_of(thing) for thing in objects])
        if layout.in_frame and not is_in_frame(hulls, camera, world.size):
            raise Rejected("out of frame")

    scene = seen_by(recipe, Scene(tuple(objects), (), camera, (), seed=0))
    if not set(selection.wanted) <= set(scene.relations) or set(selection.denied) & set(scene.relations):
        raise Rejected("where fails")
    lights = tuple(
        Light(name, as_vector(lamp.jitter * rng.uniform(-1, 1, 3) + lamp.position))
        for name, lamp in world.lights.items()
    )
    seed = int(rng.integers(2**31))
    surroundings = world.surroundings.draw(seed) if world.surroundings else None
    return replace(scene, lights=lights, seed=seed, surroundings=surroundings)


def seen_by(recipe: Recipe, scene: Scene) -> Scene:
    """The scene with the relations, and the objects' centres in the picture, that follow from its camera."""
    world, camera = recipe.world, scene.camera
    centers = camera.project(np.array([thing.position for thing in scene.objects]), world.size)
    return replace(
        scene,
        objects=tuple(replace(thing, center=as_vector(at)) for thing, at in zip(scene.objects, centers, strict=True)),
        relations=derive_relations(scene.objects, camera.directions, world.relation_rules, world.vocabulary),
    )


def require_in_view(recipe: Recipe, scene: Scene) -> None:
    """Rejects a scene whose camera would not show each object as the world's `layout` demands."""
    points = np.array([thing.position for thing in scene.objects])
    if recipe.world.layout.in_frame:
        points = np.concatenate([recipe.mesh(thing.design).hull_of(thing) for thing in scene.objects])
    if not is_in_frame(points, scene.camera, recipe.world.size):
        raise Rejected("out of frame")
    _require_unhidden(recipe, scene.objects, scene.camera)


def _require_unhidden(recipe: Recipe, objects: Sequence[SceneObject], camera: Camera) -> None:
    size = recipe.world.size
    projected = [camera.project(recipe.mesh(thing.design).hull_of(thing), size) for thing in objects]
    if visible_shares(projected, size).min() < recipe.world.layout.min_visible:
        raise Rejected("hidden")
