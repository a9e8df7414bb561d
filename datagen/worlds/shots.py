"""The pictures to take of one layout: each view of the scene and of its twin, with its caption."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from datagen.core.scene import Camera, Scene
from datagen.language.description import caption
from datagen.worlds.cameras import direction_of, draw_camera
from datagen.worlds.recipe import Recipe
from datagen.worlds.rejection import Rejected
from datagen.worlds.sampling import require_in_view, seen_by
from datagen.worlds.selection import Selection
from datagen.worlds.twins import are_true, described, find_twin, plain_claims, tells_apart

_TRIES_IN_SECTOR, _TRIES_ANYWHERE = 10, 30
_RETREAT = 0.03  # Each try that fails steps back by this share, so that a wide layout fits in the frame.
_DIRECTIONS_IN_A_ROOM = (-40.0, 40.0)


class Shot(NamedTuple):
    scene: Scene  # With the view's camera, and the relations that hold for it.
    caption: str
    view: int = 0
    twin: bool = False


class ShotPlanner:
    """Raises `Rejected` if the recipe asks for a twin and the layout has none."""

    def __init__(self, recipe: Recipe, scene: Scene, selection: Selection) -> None:
        self._recipe, self._scene, self._asked = recipe, scene, selection.asked
        self._rng = np.random.default_rng([1, scene.seed])
        self._twin = find_twin(recipe, scene, selection, self._rng) if recipe.output.pairs else None

    def candidates(self, view: int) -> Iterator[list[Shot]]:
        """For each camera that could serve as that view: the scene's shot, followed by the twin's if it has one."""
        for camera in self._further_cameras(view) if view else [self._scene.camera]:
            with suppress(Rejected):
                yield self._shots(view, camera)

    def _shots(self, view: int, camera: Camera) -> list[Shot]:
        recipe, vocabulary = self._recipe, self._recipe.world.vocabulary
        scenes = [self._scene, self._twin[0]] if self._twin else [self._scene]
        if view:
            scenes = [seen_by(recipe, replace(scene, camera=camera)) for scene in scenes]
            if not are_true(self._asked, scenes[0]):
                raise Rejected("where fails")
            for scene in scenes:
                require_in_view(recipe, scene)
        scene = scenes[0]
        if not self._twin:
            if recipe.output.states_where:
                return [Shot(scene, str(described(scene, self._asked, vocabulary)), view)]
            return [Shot(scene, caption(scene.objects, scene.relations, scene.seed + view, vocabulary), view)]

        twin, claim = scenes[1], self._twin[1]
        if view:
            claims = [each for each in plain_claims(recipe, scene, self._asked) if each.pair == claim.pair]
            if not (claims := [each for each in claims if tells_apart(recipe, each, scene, twin)]):
                raise Rejected("no twin")
            claim = claims[self._rng.integers(len(claims))]
        return [
            Shot(scene, str(described(scene, claim.statements, vocabulary)), view),
            Shot(twin, str(described(twin, claim.reversed.statements, vocabulary)), view, twin=True),
        ]

    def _further_cameras(self, view: int) -> Iterator[Camera]:
        """The views are spread evenly over the range of directions, where the layout and --where allow it."""
        world, rng = self._recipe.world, self._rng
        least, most = world.camera.direction or self._open_directions()
        first = (direction_of(self._scene.camera, world.camera) - least) % 360
        sector = (most - least) / self._recipe.output.views
        for attempt in range(_TRIES_IN_SECTOR + _TRIES_ANYWHERE):
            turn = rng.uniform(0, most - least)
            if attempt < _TRIES_IN_SECTOR and sector:
                turn = (first + sector * (view + rng.uniform(-0.25, 0.25))) % (most - least)
            yield draw_camera(world.camera, world.size, rng, least + turn, 1 + _RETREAT * (attempt % _TRIES_IN_SECTOR))

    def _open_directions(self) -> tuple[float, float]:
        """All around, unless a prop rises from the floor, as a wall does."""
        tops = (self._recipe.mesh(prop.design).vertices[:, 2].max() for prop in self._recipe.world.props.values())
        return _DIRECTIONS_IN_A_ROOM if max(tops, default=0) > 1e-6 else (-180.0, 180.0)
