"""Tasks that need no judge: they compare the energies of descriptions of a real picture."""

import itertools
import statistics
from collections.abc import Callable

from datagen.core.scene import Relation
from datagen.language.description import Description
from relmodel.evaluation.cases import Case
from relmodel.evaluation.evaluated_model import EvaluatedModel
from relmodel.evaluation.metrics.intervals import rate
from relmodel.evaluation.tasks.context import TaskContext, TaskResult


def retrieval(context: TaskContext) -> TaskResult:
    """Whether the true description has a lower energy than all of `false_descriptions`."""
    return _lowest_energy(context, "top1", query_replacements)


def flipped(context: TaskContext) -> TaskResult:
    """Whether the true description has a lower energy than the one with a relation flipped."""
    return _lowest_energy(context, "accuracy", query_flipped)


def equivalence(context: TaskContext) -> TaskResult:
    """Whether the true description's energy lies closer to its converse's than to that of the flipped one."""
    hits = []
    for case in context.each_case():
        true, converse, false = query_converse(context.model, case)
        hits.append(abs(true - converse) < abs(true - false))
    return TaskResult({"accuracy": rate(hits) | {"chance": 0.5}})


def query_replacements(model: EvaluatedModel, case: Case) -> list[float]:
    return model.energies(case, [case.description, *false_descriptions(case)])


def query_flipped(model: EvaluatedModel, case: Case) -> list[float]:
    return model.energies(case, [case.description, case.flipped(1)])


def query_converse(model: EvaluatedModel, case: Case) -> list[float]:
    inverse = case.truth.vocabulary.inverse
    converse = case.describe([Relation(b, str(inverse(name)), a) for a, name, b in case.relations])
    return model.energies(case, [case.description, converse, case.flipped(1)])


def false_descriptions(case: Case) -> list[Description]:
    """Every replacement of the predicates that makes at least one relation clearly false."""
    false = [case.truth.false_predicates(a, b) for a, _, b in case.relations]
    return [
        case.describe([Relation(a, name, b) for (a, _, b), name in zip(case.relations, names, strict=True)])
        for names in itertools.product(case.truth.vocabulary.predicates, repeat=len(case.relations))
        if any(name in wrong for name, wrong in zip(names, false, strict=True))
    ]


def has_false_description(case: Case) -> bool:
    return any(case.truth.false_predicates(a, b) for a, _, b in case.relations)


def is_flippable(case: Case) -> bool:
    """Whether the flip of each relation is known to be false: its opposite clearly is, or geometry decides it."""
    truth = case.truth
    for a, name, b in case.relations:
        opposites = truth.vocabulary.opposites(name)
        if not (truth.is_false(Relation(a, opposites[0], b)) if opposites else truth.is_derived(name)):
            return False
    return True


def has_converse(case: Case) -> bool:
    return is_flippable(case) and all(case.truth.vocabulary.inverse(name) for _, name, _ in case.relations)


def _lowest_energy(
    context: TaskContext, metric: str, query: Callable[[EvaluatedModel, Case], list[float]]
) -> TaskResult:
    hits, chance_levels = [], []
    for case in context.each_case():
        true, *false = query(context.model, case)
        hits.append(true < min(false))  # A tie is a miss.
        chance_levels.append(1 / (1 + len(false)))
    return TaskResult({metric: rate(hits) | {"chance": statistics.fmean(chance_levels)}})
