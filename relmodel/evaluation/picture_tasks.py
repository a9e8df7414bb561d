"""Tasks in which a model makes pictures, and the controls that go with them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from datagen.core.pictures import read_picture
from datagen.core.scene import SceneObject, as_vector
from datagen.language.description import Description
from datagen.store.rows import Labels
from relmodel.evaluation import scene_metrics
from relmodel.evaluation.cases import Case
from relmodel.evaluation.contestant import Contestant
from relmodel.evaluation.panel import Verdict
from relmodel.evaluation.quality import features, frechet_distance, kernel_distance
from relmodel.evaluation.rates import Figure, figure, mean, rate
from relmodel.evaluation.trial import Example, Scores, Trial
from relmodel.judges.detector import picture_places
from relmodel.training.places import view_positions

_EXAMPLES = 6  # Of passes, and of failures.
_SPREAD_SEEDS, _CASES_PER_SPREAD_CASE = 4, 10


def ask_picture(who: Contestant, case: Case) -> np.ndarray:
    return who.generated(case)


def ask_variants(who: Contestant, case: Case) -> list[np.ndarray]:
    """Of some cases, several seeds."""
    varies = who.can("vary") and case.number % _CASES_PER_SPREAD_CASE == 0
    return [who.generated(case, variant) for variant in range(_SPREAD_SEEDS if varies else 1)]


def ask_edit(who: Contestant, case: Case) -> np.ndarray:
    return who.edited(case, _wish(case))


def _wish(case: Case) -> Description:
    return case.reversing(len(case.relations))


def controls(trial: Trial) -> Scores:
    cases, hear = trial.cases, trial.panel.hear
    true = hear((case.picture(), case.description) for case in trial.each_case())
    others = [*cases[1:], cases[0]] if len(cases) > 1 else []
    foreign = hear((case.picture(), other.description) for case, other in zip(cases, others, strict=False))
    flipped = hear((case.picture(), case.reversing(1)) for case in cases)
    figures = _rates(trial, "ceiling", true) | _rates(trial, "floor_other", foreign)
    return Scores(figures | _rates(trial, "floor_flipped", flipped), _examples(cases, true, lambda c: [c.picture()]))


def generation(trial: Trial) -> Scores:
    generated = trial.contestant.generated
    verdicts = trial.panel.hear((generated(case), case.description) for case in trial.each_case())
    figures = _rates(trial, "accuracy", verdicts)
    if trial.panel.detector:
        figures["accuracy"]["by_predicate"] = _by_predicate(verdicts)
        found = [len(scene_metrics.match(each.description.phrases, each.objects)) for each in verdicts]
        counted = list(zip(verdicts, found, strict=True))
        figures["objects_found"] = mean([count / len(each.description.phrases) for each, count in counted], most=1)
        figures["extra_objects"] = mean([len(each.objects) - count for each, count in counted])
        if trial.contestant.can("vary"):
            figures["layout_spread"] = _spread(trial)
    return Scores(figures, _examples(trial.cases, verdicts, lambda case: [generated(case)]))


def editing(trial: Trial) -> Scores:
    edited = partial(ask_edit, trial.contestant)
    verdicts = trial.panel.hear((edited(case), _wish(case)) for case in trial.each_case())
    figures = _rates(trial, "accuracy", verdicts)
    if trial.panel.detector:
        figures["accuracy"]["by_predicate"] = _by_predicate(verdicts)
        kept = []
        for case, verdict in zip(trial.cases, verdicts, strict=True):
            named = {end for a, _, b in case.relations for end in (a, b)}
            unnamed = [thing for index, thing in enumerate(_as_detected(case.scene)) if index not in named]
            kept += scene_metrics.preserved(unnamed, verdict.objects)
        figures["preserved"] = rate(kept)
    return Scores(figures, _examples(trial.cases, verdicts, lambda case: [case.picture(), edited(case)]))


def similarity(trial: Trial) -> Scores:
    made = trial.panel.hear((trial.contestant.generated(case), case.description) for case in trial.each_case())
    real = trial.panel.hear((case.picture(), case.description) for case in trial.cases)

    def score(verdicts: list[Verdict]) -> Figure:
        pairs = zip(trial.cases, verdicts, strict=True)
        return mean([scene_metrics.relational_similarity(_as_detected(c.scene), v.objects) for c, v in pairs], most=1)

    return Scores({"rsim": score(made), "rsim_real": score(real)})


def quality(trial: Trial) -> Scores:
    """Each picture is set against two real scenes with as many objects as its description names."""
    spare: defaultdict[int, list[bytes]] = defaultdict(list)
    for row in trial.scenes.rows():
        if len(pool := spare[len(row.labels.objects)]) < 2 * len(trial.cases):
            pool.append(row.image)
    matched = []
    for case in trial.each_case():
        if len(pool := spare[len(case.description.phrases)]) >= 2:
            trial.contestant.generated(case)
            matched.append((case, pool.pop(0), pool.pop(0)))
    if len(matched) < 2:
        return Scores({"fd_dinov2": figure(None, 0) | {"reason": "too few real scenes have that many objects."}})
    cases, *real = zip(*matched, strict=True)
    made = features(map(trial.contestant.generated, cases), trial.device)
    reference, second = (features(map(read_picture, images), trial.device) for images in real)
    figures = {}
    for name, distance in (("fd_dinov2", frechet_distance), ("kid", kernel_distance)):
        figures[name] = figure(distance(made, reference), len(cases))
        figures[f"{name}_real"] = figure(distance(second, reference), len(cases))
    return Scores(figures)


def _rates(trial: Trial, metric: str, verdicts: list[Verdict]) -> dict[str, Figure]:
    figures = {}
    if trial.panel.detector:
        figures[metric] = rate([verdict.passed for verdict in verdicts])
    if trial.panel.classifier:
        figures[f"classifier_{metric}"] = rate([bool(verdict.classified) for verdict in verdicts])
    return figures


def _by_predicate(verdicts: list[Verdict]) -> dict[str, Figure]:
    """Each relation is judged on its own here."""
    hits: defaultdict[str, list[bool]] = defaultdict(list)
    for verdict in verdicts:
        assert verdict.reading
        for clause in verdict.description.clauses:
            assert clause.predicate
            hits[clause.predicate].append(verdict.reading.satisfies(clause.alone))
    return {predicate: rate(hits[predicate]) for predicate in sorted(hits)}


def _spread(trial: Trial) -> Figure:
    spreads = []
    for case in trial.cases[::_CASES_PER_SPREAD_CASE]:
        verdicts = trial.panel.hear((picture, case.description) for picture in ask_variants(trial.contestant, case))
        spreads.append(scene_metrics.layout_spread(case.description.phrases, [each.objects for each in verdicts]))
    return mean([spread for spread in spreads if spread is not None])


def _examples(
    cases: Sequence[Case], verdicts: Sequence[Verdict], pictures: Callable[[Case], list[np.ndarray]]
) -> list[Example]:
    """The first passes and the first failures."""
    heard = list(zip(cases, verdicts, strict=True))
    passes, failures = ([pair for pair in heard if pair[1].passed == passed][:_EXAMPLES] for passed in (True, False))
    return [Example(pictures(case), verdict) for case, verdict in passes + failures]


def _as_detected(scene: Labels) -> list[SceneObject]:
    """A scene's objects in the detector's coordinates."""
    return [
        replace(thing, position=as_vector(position), center=as_vector(place))
        for thing, position, place in zip(scene.objects, view_positions(scene), picture_places(scene), strict=True)
    ]
