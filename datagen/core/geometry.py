"""Relations from positions: the one definition that generating, verifying and judging share."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from datagen.core.errors import require
from datagen.core.scene import Directions, Relation
from datagen.core.vocabulary import PREDICATES


@dataclass(frozen=True)
class RelationRules:
    margin: float = 0.2  # Centres must lie more than this far apart along an axis.
    stack_radius: float = 0.45  # Centres this close along the floor are in one stack.

    def __post_init__(self) -> None:
        require(self.margin >= 0, "margin cannot be negative.")
        require(self.stack_radius >= 0, "stack_radius cannot be negative.")


def leads(positions: ArrayLike, directions: Directions, rules: RelationRules) -> dict[str, np.ndarray]:
    """For each predicate, how far object i is that way of object j: (n, n).

    The entry is -inf where the predicate does not apply: along the floor within a stack, and upward between stacks.
    """
    centres = np.asarray(positions, dtype=float).reshape(-1, 3)
    offsets = centres[:, None] - centres[None]
    stacked = np.hypot(offsets[..., 0], offsets[..., 1]) <= rules.stack_radius
    for _ in range(len(centres).bit_length()):  # A leaning tower is one stack, though its ends are far apart.
        stacked = stacked @ stacked
    right = np.where(stacked, -np.inf, offsets @ directions.right)
    behind = np.where(stacked, -np.inf, offsets @ directions.behind)
    above = np.where(stacked, offsets[..., 2], -np.inf)
    return {"left": right.T, "right": right, "front": behind.T, "behind": behind, "above": above, "below": above.T}


def derive_relations(
    positions: ArrayLike, directions: Directions, rules: RelationRules, predicates: tuple[str, ...] = PREDICATES
) -> tuple[Relation, ...]:
    """Every true relation among objects at `positions` (n, 3), sorted."""
    lead = leads(positions, directions, rules)
    return tuple(
        sorted(
            Relation(subject, predicate, other)
            for predicate in predicates
            for subject, other in np.argwhere(lead[predicate] > rules.margin).tolist()
        )
    )
