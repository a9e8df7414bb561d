"""Places all of a scene's stacks together, by a penalty method. For layouts that random placement rarely finds."""

import numpy as np
from scipy.optimize import minimize
from scipy.spatial import ConvexHull

from datagen.core.geometry import heading, position_lead
from datagen.core.scene import Camera, SceneObject
from datagen.worlds.placement import FRAME_BORDER, Stack, build_stack
from datagen.worlds.recipe import Recipe
from datagen.worlds.rejection import Rejected
from datagen.worlds.selection import Selection

_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1)
_SLACK = 0.03  # Each constraint is aimed past by this much, so that a finite penalty meets it.
_FRAME_WEIGHT = 5  # Shares of the picture, as lengths.
_OCCLUSION_WEIGHT = 0.1
_ITERATIONS = 80
_STEP = 1e-6  # Of the finite differences.


def place_by_relaxation(
    recipe: Recipe, selection: Selection, camera: Camera, rng: np.random.Generator
) -> list[SceneObject]:
    """As `placement.place`. From random spots, L-BFGS minimises the squared violations of all constraints."""
    stacks = [build_stack(recipe, selection, indices, rng) for indices in selection.stacks]
    area = np.array(recipe.world.layout.area)
    widest = max(np.ptp(stack.points[:, :2], axis=0).max() for stack in stacks)
    if sum(ConvexHull(stack.points[:, :2]).volume for stack in stacks) > np.prod(2 * (area + widest / 2)) * 1.01:
        raise Rejected("no room")
    penalty = _Penalty(recipe, selection, stacks, camera)
    limits = np.tile(area, len(stacks))
    result = minimize(
        penalty.with_gradient,
        rng.uniform(-limits, limits),
        jac=True,
        method="L-BFGS-B",
        bounds=list(zip(-limits, limits, strict=True)),
        options={"maxfun": _ITERATIONS, "ftol": 1e-6},
    )
    spots = result.x.reshape(-1, 2)
    for reason, violations in penalty.violations(spots[None]).items():
        if (violations > 0).any():
            raise Rejected(reason)
    placed = {i: thing for stack, spot in zip(stacks, spots, strict=True) for i, thing in stack.at(spot).items()}
    return [placed[index] for index in range(len(placed))]


class _Penalty:
    """Its methods take a batch of layouts, as spots (batch, stacks, 2)."""

    def __init__(self, recipe: Recipe, selection: Selection, stacks: list[Stack], camera: Camera) -> None:
        self._world, self._camera = recipe.world, camera
        members = {index: (number, thing) for number, s in enumerate(stacks) for index, thing in s.members.items()}
        stack_of, objects = zip(*(members[index] for index in range(len(members))), strict=True)
        self._stack_of = np.array(stack_of)
        self._centers = np.array([thing.position for thing in objects])
        self._headings = [heading(thing, recipe.world.relation_rules) for thing in objects]
        self._radii = np.array([self._radius(recipe.mesh(thing.design).hull_of(thing)) for thing in objects])
        self._constraints = [
            each
            for each in selection.constraints
            if "position" in each.rule.needs
            and each.rule.kind != "upward"
            and stack_of[each.subject] != stack_of[each.object]
        ]
        self._pairs = np.triu_indices(len(stacks), 1)
        along = [stack.points[:, :2] @ _DIRECTIONS.T for stack in stacks]
        most, least = np.array([each.max(0) for each in along]), np.array([each.min(0) for each in along])
        self._reach = most[self._pairs[1]] - least[self._pairs[0]]  # (pairs, directions)
        normals = self._frame_normals()
        self._extremes = np.array([stack.shown[(stack.shown @ normals.T).argmax(0)] for stack in stacks])

    def with_gradient(self, flat: np.ndarray) -> tuple[float, np.ndarray]:
        spots = np.vstack([flat, flat + _STEP * np.eye(len(flat))]).reshape(len(flat) + 1, -1, 2)
        costs = _OCCLUSION_WEIGHT * (np.maximum(self._occlusion(spots), 0) ** 2).sum(1)
        for violations in self.violations(spots).values():
            costs += (np.maximum(violations + _SLACK, 0) ** 2).sum(1)
        return costs[0], (costs[1:] - costs[0]) / _STEP

    def violations(self, spots: np.ndarray) -> dict[str, np.ndarray]:
        """By the reason for rejection, (batch, n): how far each constraint is from being met. Met ones are negative."""
        layout, rules, directions = self._world.layout, self._world.rules, self._camera.directions
        shifts = spots[:, self._pairs[0]] - spots[:, self._pairs[1]]
        gaps = (shifts @ _DIRECTIONS.T - self._reach).max(-1)  # By separating axes, so never more than the true gap.
        crowding = [layout.gap - gaps, rules.stack_radius - np.linalg.norm(shifts, axis=-1)]
        if layout.clearance:
            axes = np.array([directions.right, directions.behind])[:, :2]
            crowding.append(layout.clearance - np.abs(shifts @ axes.T).min(-1))

        seen = self._camera.project(self._extremes + _in_space(spots)[:, :, None], self._world.size)
        outside = np.abs(seen[..., :2] / self._world.size - 0.5).max(-1) - (0.5 - FRAME_BORDER)

        centers = self._centers + _in_space(spots)[:, self._stack_of]
        unmet = np.empty((len(spots), len(self._constraints)))
        for column, (a, rule, b, holds) in enumerate(self._constraints):
            lead = position_lead(rule, centers[:, a] - centers[:, b], self._headings[a], directions, rules)
            unmet[:, column] = rules.margin - lead if holds else lead - rules.margin
        return {
            "where fails": unmet,
            "no room": np.concatenate(crowding, 1),
            "out of frame": _FRAME_WEIGHT * outside.reshape(len(spots), -1),
        }

    def _occlusion(self, spots: np.ndarray) -> np.ndarray:
        """(batch, objects): how much more of each object is covered than may be, if all are taken for discs."""
        seen = self._camera.project(self._centers + _in_space(spots)[:, self._stack_of], self._world.size)
        x, y, depth = np.moveaxis(seen, -1, 0)
        radii = self._radii * self._camera.focal / depth
        distances = np.hypot(x[:, :, None] - x[:, None], y[:, :, None] - y[:, None])
        overlaps = np.clip((radii[:, :, None] + radii[:, None] - distances) / (2 * radii[:, :, None]), 0, None)
        is_nearer = (depth[:, None] < depth[:, :, None]) & (self._stack_of[:, None] != self._stack_of)
        return (overlaps**1.5 * is_nearer).sum(-1) - 0.8 * (1 - self._world.layout.min_visible)

    def _radius(self, hull: np.ndarray) -> float:
        """Of the disc that looks as large as the hull."""
        outline = ConvexHull(hull @ np.array([self._camera.right, self._camera.up]).T)
        return float(np.sqrt(outline.volume / np.pi))

    def _frame_normals(self) -> np.ndarray:
        """(4, 3): the outward normals of the planes through the picture's edges."""
        camera = self._camera
        slopes = (0.5 - FRAME_BORDER) * np.array(self._world.size) / camera.focal
        sides = zip((camera.right, camera.up), slopes, strict=True)
        return np.array(
            [s * np.array(side) - slope * np.array(camera.forward) for side, slope in sides for s in (1, -1)]
        )


def _in_space(spots: np.ndarray) -> np.ndarray:
    return np.concatenate([spots, np.zeros_like(spots[..., :1])], -1)
