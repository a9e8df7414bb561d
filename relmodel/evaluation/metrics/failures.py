"""Why a picture fails its description: an object is missing, an attribute is wrong, or a relation is false."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from datagen.core.scene import SceneObject
from datagen.core.vocabulary import ATTRIBUTES
from datagen.language.description import Clause, Phrase
from relmodel.evaluation.judges import Verdict
from relmodel.evaluation.metrics.intervals import Estimate, rate
from relmodel.evaluation.metrics.scenes import match

REASONS = MISSING_OBJECT, WRONG_ATTRIBUTE, FALSE_RELATION = "missing_object", "wrong_attribute", "false_relation"
_UNLIKE = 1e6


class Fault(NamedTuple):
    reason: str
    text: str
    objects: tuple[int, ...] = ()  # The detected ones that it is about.


def faults(verdict: Verdict) -> list[Fault]:
    """In the order of `REASONS`. There is at least one if the detector fails the picture, and otherwise none."""
    if verdict.detected is not False:
        return []
    description, objects = verdict.description, verdict.objects
    found = _object_faults(description.phrases, objects)
    for clause in description.clauses:
        if _holds(clause, verdict) is False:
            ends = tuple(match(clause.alone.phrases, objects).values())
            found.append(Fault(FALSE_RELATION, str(clause.described(description.vocabulary)), ends))
    return found or [Fault(FALSE_RELATION, "each relation holds, but not between the same objects")]


def count_failures(verdicts: Iterable[Verdict]) -> dict[str, int]:
    """The failed pictures by reason. Each counts once, under its first."""
    counts = Counter(found[0].reason for found in map(faults, verdicts) if found)
    return {reason: counts[reason] for reason in REASONS}


def by_predicate(verdicts: Iterable[Verdict], samples: int = 1) -> dict[str, Estimate]:
    """The share of stated relations that hold, among those whose two objects are there with all their attributes."""
    hits: defaultdict[str, list[bool]] = defaultdict(list)
    for verdict in verdicts:
        for clause in verdict.description.clauses:
            if (holds := _holds(clause, verdict)) is not None:
                hits[str(clause.predicate)].append(holds)
    return {predicate: rate(hits[predicate], samples) for predicate in sorted(hits)}


def _holds(clause: Clause, verdict: Verdict) -> bool | None:
    """None unless it is a relation that the detector can judge, between two objects that it has found."""
    has_both = len(match(clause.alone.phrases, verdict.objects)) == 2
    return verdict.detector_passes(clause.alone) if has_both else None


def _object_faults(phrases: Sequence[Phrase], objects: Sequence[SceneObject]) -> list[Fault]:
    """A phrase that no object fits takes the closest one left, if that has at least half of the stated attributes."""
    fitting = match(phrases, objects)
    unmet = [phrase for index, phrase in enumerate(phrases) if index not in fitting]
    spare = [index for index in range(len(objects)) if index not in fitting.values()]
    costs = np.array([[_cost(phrase, objects[index]) for index in spare] for phrase in unmet])
    costs = costs.reshape(len(unmet), len(spare))
    closest = {
        row: spare[column]
        for row, column in zip(*linear_sum_assignment(costs), strict=True)
        if costs[row, column] < _UNLIKE
    }
    found = [Fault(MISSING_OBJECT, f"no {phrase}") for row, phrase in enumerate(unmet) if row not in closest]
    for row, index in closest.items():
        phrase, thing = unmet[row], objects[index]
        wrong = "; ".join(
            f"{getattr(thing, name)}, not {getattr(phrase, name)}" for name in _differences(phrase, thing)
        )
        found.append(Fault(WRONG_ATTRIBUTE, wrong, (index,)))
    return found


def _differences(phrase: Phrase, thing: SceneObject) -> list[str]:
    return [name for name in ATTRIBUTES if getattr(phrase, name) not in (None, getattr(thing, name))]


def _cost(phrase: Phrase, thing: SceneObject) -> float:
    wrong = len(_differences(phrase, thing))
    return wrong if 2 * wrong <= sum(value is not None for value in phrase) else _UNLIKE
