"""Tasks that need no judge: they compare the energies of descriptions of a real picture."""

import itertools
import statistics
from collections.abc import Callable

from datagen.core.scene import Relation
from datagen.core.vocabulary import INVERSE
from datagen.language.description import Description
from relmodel.evaluation.cases import Case
from relmodel.evaluation.contestant import Contestant
from relmodel.evaluation.rates import rate
from relmodel.evaluation.trial import Scores, Trial


def retrieval(trial: Trial) -> Scores:
    return _lowest_energy(trial, "top1", ask_replacements)


def flipped(trial: Trial) -> Scores:
    return _lowest_energy(trial, "accuracy", ask_flipped)


def equivalence(trial: Trial) -> Scores:
    """ "A left of B" should lie closer to "B right of A" than to "A right of B"."""
    hits = []
    for case in trial.each_case():
        true, same, false = ask_converse(trial.contestant, case)
        hits.append(abs(true - same) < abs(true - false))
    return Scores({"accuracy": rate(hits) | {"chance": 0.5}})


def ask_replacements(who: Contestant, case: Case) -> list[float]:
    return who.energies(case, [case.description, *false_descriptions(case)])


def ask_flipped(who: Contestant, case: Case) -> list[float]:
    return who.energies(case, [case.description, case.reversing(1)])


def ask_converse(who: Contestant, case: Case) -> list[float]:
    converse = case.stating([Relation(b, INVERSE[name], a) for a, name, b in case.relations])
    return who.energies(case, [case.description, converse, case.reversing(1)])


def false_descriptions(case: Case) -> list[Description]:
    """Every replacement of the predicates that makes at least one relation clearly false."""
    false = [case.truth.false_predicates(a, b) for a, _, b in case.relations]
    return [
        case.stating([Relation(a, name, b) for (a, _, b), name in zip(case.relations, names, strict=True)])
        for names in itertools.product(case.truth.predicates, repeat=len(case.relations))
        if any(name in wrong for name, wrong in zip(names, false, strict=True))
    ]


def has_false_description(case: Case) -> bool:
    return any(case.truth.false_predicates(a, b) for a, _, b in case.relations)


def has_inverses(case: Case) -> bool:
    return all(INVERSE.get(name) in case.truth.false_predicates(a, b) for a, name, b in case.relations)


def _lowest_energy(trial: Trial, metric: str, ask: Callable[[Contestant, Case], list[float]]) -> Scores:
    hits, chances = [], []
    for case in trial.each_case():
        true, *false = ask(trial.contestant, case)
        hits.append(true < min(false))  # A tie is a miss.
        chances.append(1 / (1 + len(false)))
    return Scores({metric: rate(hits) | {"chance": statistics.fmean(chances)}})
