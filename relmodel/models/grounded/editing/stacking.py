"""Lets the objects of planned layouts come to rest: on the floor, or in a stack that was there or was asked for."""

from typing import NamedTuple

import numpy as np

from relmodel.models.grounded.editing.staging import Stage
from relmodel.models.grounded.layouts import Layouts
from relmodel.models.grounded.spaces import PictureSpace, PositionSpace, Space

FLOOR = -1  # As a support.
_SHOWN_RISE = 0.85  # The centres of two stacked objects show about this share of their half heights apart.
_REACH = 0.7  # Objects are in one column when their centres are nearer than this share of their two radii.
_OVERHANG = 0.25  # The most that a moved object stands off its column's axis, in its radii.
_TOLERANCE = 0.15  # An object stays if a new support would lift or lower it by less than this, in its half heights.


class Settled(NamedTuple):
    """Every array is (candidates, objects, ...)."""

    places: np.ndarray
    supports: np.ndarray  # What each object stands on.
    moved: np.ndarray
    columns: np.ndarray  # The first object of its stack, which is itself where it stands alone.


class Gravity:
    """A place's third number is its level. Boxes have none, so they stay where they are planned."""

    def __init__(self, stage: Stage, space: Space) -> None:
        self.has_levels = isinstance(space, PositionSpace | PictureSpace)
        self._is_metric = isinstance(space, PositionSpace)
        # In the picture, a higher level is also further up, and how far one object lifts another is only roughly known.
        self._slant = np.array([0.0, 0.0 if self._is_metric else -1.0])
        self._rises = (1.0, 1.0) if self._is_metric else (0.85, 1.1)
        self._space, self.start = space, stage.wanted.places[0].cpu().numpy()
        self.is_new = np.array([source is None for source in stage.sources], bool)
        count, found_count = len(stage.sources), len(stage.hypotheses)
        self.found_supports, self.asked = np.full(found_count, FLOOR), np.eye(count, dtype=bool)
        if not self.has_levels:
            return
        self._radii, self._heights = self._sizes(stage.wanted)
        self.found_supports = self._perceived_supports(stage.found)

        # An index past the found objects stands for none.
        sources = np.array([found_count if source is None else source for source in stage.sources], int)
        touching = np.pad(self.found_supports[:, None] == np.arange(found_count), (0, 1))
        self._stacked = _connected(touching)[np.ix_(sources, sources)] & ~self.is_new | np.eye(count, dtype=bool)
        slots = {FLOOR: FLOOR} | {source: slot for slot, source in enumerate(stage.sources)}
        self._old_supports = np.array([slots.get(each, count) for each in (*self.found_supports, FLOOR)])[sources]
        growth = (self._heights - np.append(self._sizes(stage.found)[1], 0)[sources]) * ~self.is_new
        self._is_resized = growth != 0
        usual = self._heights * self._is_metric
        stands = (self._old_supports == FLOOR) & ~self.is_new & (self.start[:, 2] < usual + self._heights)
        self.floor_levels = np.where(stands, self.start[:, 2] + growth * self._is_metric, usual)
        for a, name, b in stage.description.relations:
            rule = stage.description.predicate(name).rule
            self.asked[a, b] |= rule is None or rule.kind == "upward"  # A predicate without a rule may mean anything.
        self.asked = _connected(self.asked)
        self._allowed = _connected(self.asked | self._stacked)

    def measure(self, half_heights: np.ndarray) -> None:
        """Takes the objects' half heights (objects,) in the picture, where places are in the picture too."""
        if self.has_levels and not self._is_metric:
            self._heights = _SHOWN_RISE * half_heights

    def restacked(self, pairs: list[tuple[int, int]]) -> tuple[np.ndarray, np.ndarray]:
        """Places and free objects (candidates, objects, ...), with each pair swapped, or one of it on the other."""
        places, free = np.tile(self.start, (3, 1, 1)), np.tile(self.is_new, (3, 1))
        for a, b in pairs:
            if self.has_levels and self.asked[a, b]:
                places[0, [a, b]], free[0, [a, b]] = places[0, [b, a]], True
                for row, upper, lower in ((1, a, b), (2, b, a)):
                    level = places[row, lower, 2] + 0.1 * self._heights[lower]
                    places[row, upper], free[row, upper] = self._places(self._ground(places[row, lower]), level), True
        return places, free

    def bearing(self, chosen: np.ndarray) -> np.ndarray:
        """(objects,): those that are under one of the `chosen`, in its stack."""
        if not self.has_levels:
            return np.zeros_like(chosen)
        return (self._stacked & (self.start[:, None, 2] < self.start[:, 2]) & chosen).any(1)

    def on_floor(self, places: np.ndarray) -> np.ndarray:
        """`places` (..., objects, 3), lowered straight to the floor."""
        return self._places(self._ground(places), np.broadcast_to(self.floor_levels, places.shape[:-1]))

    def settle(self, places: np.ndarray, free: np.ndarray) -> Settled:
        """Objects that are not `free` (candidates, objects) only rise or fall, as what is under them changes."""
        rows, count = np.arange(len(places)), places.shape[1]
        places, supports = np.where(free[..., None], places, self.start), np.full(free.shape, FLOOR)
        if not self.has_levels or not count:
            return Settled(places, supports, free, np.broadcast_to(np.arange(count), free.shape))
        ground, planned = self._ground(places), places[..., 2]
        meets = self._meeting(ground, self._radii) & self._allowed
        joined = _connected(np.where(free[:, :, None] | free[:, None], meets, self._stacked))

        # A column's axis is that of an object that stays, or else of the lowest one.
        ranks = np.where(joined, (planned + 1e3 * free)[:, None], np.inf)
        axes = np.take_along_axis(ground, ranks.argmin(-1)[..., None], 1)
        most = _OVERHANG * self._radii[:, None]
        ground = np.where(free[..., None], axes + (ground - axes).clip(-most, most), ground)

        levels, moved = np.full(free.shape, -np.inf), free | self._is_resized
        for index in planned.argsort(1).T:
            lower = np.where(joined[rows, index], levels, -np.inf)
            support, is_held = lower.argmax(1), lower.max(1) > -np.inf
            step, own = self._heights[index] + self._heights[support], planned[rows, index]
            rise = (own - planned[rows, support]).clip(self._rises[0] * step, self._rises[1] * step)
            level = np.where(is_held, levels[rows, support] + rise, self.floor_levels[index])
            supports[rows, index] = np.where(is_held, support, FLOOR)
            is_undisturbed = (supports[rows, index] == self._old_supports[index]) & ~(is_held & moved[rows, support])
            is_level = np.abs(level - own) < _TOLERANCE * self._heights[index]
            moved[rows, index] |= ~(is_undisturbed | is_level)
            levels[rows, index] = np.where(moved[rows, index], level, own)
        return Settled(self._places(ground, levels), supports, moved, joined.argmax(-1))

    def _perceived_supports(self, layout: Layouts) -> np.ndarray:
        places, (radii, heights) = layout.places[0].cpu().numpy(), self._sizes(layout)
        rises = places[:, None, 2] - places[:, 2]
        is_over = self._meeting(self._ground(places), 1.3 * radii) & (
            rises > (0.5 if self._is_metric else 0.3) * (heights[:, None] + heights)
        )
        nearest = np.pad(np.where(is_over, rises, np.inf), ((0, 0), (1, 0)), constant_values=1e9)
        return nearest.argmin(1) + FLOOR

    def _sizes(self, layout: Layouts) -> tuple[np.ndarray, np.ndarray]:
        """Each object's radius and half its height."""
        half_sizes = self._space.half_sizes(layout)[0].cpu().numpy()
        return (
            (half_sizes[:, :2].mean(1), half_sizes[:, 2]) if self._is_metric else (half_sizes[:, 0], half_sizes[:, 1])
        )

    def _ground(self, places: np.ndarray) -> np.ndarray:
        return places[..., :2] - places[..., 2:] * self._slant

    def _places(self, ground: np.ndarray, levels: np.ndarray) -> np.ndarray:
        return np.concatenate([ground + levels[..., None] * self._slant, levels[..., None]], -1)

    @staticmethod
    def _meeting(ground: np.ndarray, radii: np.ndarray) -> np.ndarray:
        gaps = np.linalg.norm(ground[..., None, :] - ground[..., None, :, :], axis=-1)
        return gaps < _REACH * (radii[:, None] + radii)


def _connected(pairs: np.ndarray) -> np.ndarray:
    """(..., objects, objects): whether a chain of `pairs`, in either direction, joins two objects."""
    joined = pairs | pairs.swapaxes(-1, -2) | np.eye(pairs.shape[-1], dtype=bool)
    for _ in range(pairs.shape[-1].bit_length()):
        joined = joined @ joined
    return joined
