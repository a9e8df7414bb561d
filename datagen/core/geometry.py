"""Relations from positions: the one definition that generating, verifying and judging share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from datagen.core.errors import require
from datagen.core.predicates import Rule
from datagen.core.scene import Directions, Relation, SceneObject
from datagen.core.vocabulary import Vocabulary


@dataclass(frozen=True)
class RelationRules:
    margin: float = 0.2  # Centres must lie more than this far apart along an axis.
    stack_radius: float = 0.45  # Centres this close along the floor are in one stack.

    def __post_init__(self) -> None:
        require(self.margin >= 0, "margin cannot be negative.")
        require(self.stack_radius >= 0, "stack_radius cannot be negative.")


def leads(
    objects: Sequence[SceneObject], directions: Directions, rules: RelationRules, vocabulary: Vocabulary
) -> dict[str, np.ndarray]:
    """For each predicate, (n, n): how strongly it holds of subject i and object j. It is true above `rules.margin`.

    The entry is -inf where the predicate does not apply. A predicate is left out if it has no rule, or if the
    objects lack a field that its rule needs.
    """
    found = {}
    for predicate in vocabulary.records:
        rule = predicate.rule
        if rule and all(getattr(thing, field) for thing in objects for field in rule.needs):
            lead = _lead(rule, objects, directions, rules)
            np.fill_diagonal(lead, -np.inf)
            found[predicate.name] = lead.T if rule.converse else lead
    return found


def derive_relations(
    objects: Sequence[SceneObject], directions: Directions, rules: RelationRules, vocabulary: Vocabulary
) -> tuple[Relation, ...]:
    """Every true relation that `leads` can tell, sorted."""
    return tuple(
        sorted(
            Relation(subject, predicate, other)
            for predicate, lead in leads(objects, directions, rules, vocabulary).items()
            for subject, other in np.argwhere(lead > rules.margin).tolist()
        )
    )


def _lead(rule: Rule, objects: Sequence[SceneObject], directions: Directions, rules: RelationRules) -> np.ndarray:
    if rule.kind in ("volume", "height"):
        extents = np.array([thing.extent for thing in objects], float).reshape(-1, 3)
        amounts = np.log(extents.prod(1) if rule.kind == "volume" else extents[:, 2])
        return rules.margin + amounts[:, None] - amounts[None] - np.log(rule.ratio or 1)
    centers = np.array([thing.position for thing in objects], float).reshape(-1, 3)
    offsets = centers[:, None] - centers[None]
    distances = np.hypot(offsets[..., 0], offsets[..., 1])
    if rule.kind == "distance":
        at_most = np.inf if rule.at_most is None else rule.at_most
        at_least = -np.inf if rule.at_least is None else rule.at_least
        return rules.margin + np.minimum(at_most - distances, distances - at_least)
    stacked = distances <= rules.stack_radius
    for _ in range(len(centers).bit_length()):  # A leaning tower is one stack, though its ends are far apart.
        stacked = stacked @ stacked
    if rule.kind == "upward":
        return np.where(stacked, offsets[..., 2], -np.inf)
    if rule.kind == "facing":
        return np.where(stacked, -np.inf, rules.margin + np.radians(rule.within or 0) - _bearings(objects, offsets))
    return np.where(stacked, -np.inf, offsets @ (directions.right if rule.kind == "rightward" else directions.behind))


def _bearings(objects: Sequence[SceneObject], offsets: np.ndarray) -> np.ndarray:
    """(n, n): the angle, along the floor, between the front of i and the way to j. A design's front is -y."""
    x, y, z, w = np.array([thing.rotation for thing in objects], float).reshape(-1, 4).T
    fronts = np.arctan2(2 * (x * x + z * z) - 1, 2 * (z * w - x * y))
    turns = np.arctan2(-offsets[..., 1], -offsets[..., 0]) - fronts[:, None]
    return np.abs((turns + np.pi) % (2 * np.pi) - np.pi)
