"""Relations from positions: the one definition that generating, verifying and judging share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from datagen.core.errors import require
from datagen.core.predicates import Rule
from datagen.core.scene import Directions, Relation, SceneObject
from datagen.core.vocabulary import Vocabulary

_FRONTS = {"-y": (0, -1, 0), "+y": (0, 1, 0), "-x": (-1, 0, 0), "+x": (1, 0, 0)}
_ROUNDING = 1e-9  # Sizes of 0.5 and 0.75 meet a ratio of 1.5, however their logarithms round.


@dataclass(frozen=True)
class RelationRules:
    margin: float = 0.2  # Centres must lie more than this far apart along an axis.
    stack_radius: float = 0.45  # Centres this close along the floor are in one stack.
    # For the rule "facing": the side of a design that is its front, where that is not -y.
    fronts: dict[str, Literal["-y", "+y", "-x", "+x"]] = field(default_factory=dict, hash=False)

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
        if rule and all(getattr(thing, name) for thing in objects for name in rule.needs):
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


def size_lead(
    rule: Rule, subjects: Sequence[SceneObject], others: Sequence[SceneObject], rules: RelationRules
) -> np.ndarray:
    """The lead (subjects, others) of a rule that needs no position. It ignores `rule.converse`."""
    if rule.kind == "size":
        rank = {size: number for number, size in enumerate(rule.order)}
        first, second = ([rank.get(str(thing.size), np.nan) for thing in things] for things in (subjects, others))
        return rules.margin + np.subtract.outer(first, second) - 0.5
    own, theirs = (np.array([each.extent for each in side], float).reshape(-1, 3) for side in (subjects, others))
    factors = np.log(own)[:, None] - np.log(theirs)
    log_ratio = factors.sum(-1) if rule.kind == "volume" else factors[..., 2]
    # With a ratio of 1, neither of two equal objects is the larger.
    return rules.margin + log_ratio - max(np.log(rule.ratio or 1) - _ROUNDING, _ROUNDING)


def position_lead(
    rule: Rule, offsets: np.ndarray, headings: np.ndarray | float, directions: Directions, rules: RelationRules
) -> np.ndarray:
    """The lead (...) of a rule on positions. It ignores stacks and `rule.converse`.

    `offsets` (..., 3) are the subjects' centres less the objects', and `headings` (...) are the subjects'.
    """
    if rule.kind == "distance":
        distances = np.hypot(offsets[..., 0], offsets[..., 1])
        at_most = np.inf if rule.at_most is None else rule.at_most
        at_least = -np.inf if rule.at_least is None else rule.at_least
        return rules.margin + _ROUNDING + np.minimum(at_most - distances, distances - at_least)
    if rule.kind == "facing":
        turns = np.arctan2(-offsets[..., 1], -offsets[..., 0]) - headings
        return rules.margin + _ROUNDING + np.radians(rule.within or 0) - np.abs((turns + np.pi) % (2 * np.pi) - np.pi)
    if rule.kind == "upward":
        return offsets[..., 2]
    return offsets @ (directions.right if rule.kind == "rightward" else directions.behind)


def heading(thing: SceneObject, rules: RelationRules) -> float:
    """Where the object's front points along the floor, in radians from +x toward +y."""
    quaternion, front = np.array(thing.rotation), np.array(_FRONTS[rules.fronts.get(thing.design or "", "-y")])
    axis, real = quaternion[:3], quaternion[3]
    x, y, _ = front + 2 * np.cross(axis, np.cross(axis, front) + real * front)
    return float(np.arctan2(y, x))


def stacked_pairs(centers: np.ndarray, rules: RelationRules) -> np.ndarray:
    """(n, n) bool: which of the objects at `centers` (n, 3) are in one stack."""
    offsets = centers[:, None] - centers[None]
    stacked = np.hypot(offsets[..., 0], offsets[..., 1]) <= rules.stack_radius
    for _ in range(len(centers).bit_length()):  # A leaning tower is one stack, though its ends are far apart.
        stacked = stacked @ stacked
    return stacked


def _lead(rule: Rule, objects: Sequence[SceneObject], directions: Directions, rules: RelationRules) -> np.ndarray:
    if "position" not in rule.needs:
        return size_lead(rule, objects, objects, rules)
    centers = np.array([thing.position for thing in objects], float).reshape(-1, 3)
    offsets = centers[:, None] - centers[None]
    headings = np.array([heading(thing, rules) for thing in objects])[:, None] if rule.kind == "facing" else 0.0
    lead = position_lead(rule, offsets, headings, directions, rules)
    if rule.kind == "distance":
        return lead
    stacked = stacked_pairs(centers, rules)
    return np.where(stacked if rule.kind == "upward" else ~stacked, lead, -np.inf)
