"""Tasks in which a model makes pictures, and the judges' controls."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from datagen.core.errors import RelcError
from datagen.core.pictures import read_picture
from datagen.core.scene import SceneObject, as_vector
from datagen.language.description import Description
from datagen.language.logic import require_possible, stacks
from datagen.store.rows import Labels
from relmodel.evaluation.cases import Case
from relmodel.evaluation.evaluated_model import EvaluatedModel
from relmodel.evaluation.judges import Verdict
from relmodel.evaluation.metrics import scenes
from relmodel.evaluation.metrics.failures import by_predicate, count_failures
from relmodel.evaluation.metrics.intervals import Estimate, estimate, mean, mean_share, not_measured, rate
from relmodel.evaluation.metrics.quality import features, frechet_distance, kernel_distance
from relmodel.evaluation.tasks.context import Example, TaskContext, TaskResult
from relmodel.training.places import has_positions, picture_positions, view_positions

_CASES_PER_BATCH = 256
_EXAMPLES = 6  # Of passes, and of failures.
_SPREAD_SAMPLES, _SPREAD_STRIDE = 4, 10  # `layout_spread` takes four samples of every tenth description.
_OTHER_SIZE = (
    "%s draws %d x %d px, and the real scenes have %d x %d. The task 'quality' then measures the difference in "
    "sharpness too. Use data of the same size."
)
_log = logging.getLogger("relc")


def generation(context: TaskContext) -> TaskResult:
    """Whether a generated picture satisfies its description."""
    model, verdicts = context.model, _judge_samples(context)
    metrics = _pass_rates(context, "accuracy", verdicts, model.samples)
    if context.judges.detector:
        metrics["accuracy"]["by_predicate"] = by_predicate(verdicts, model.samples)
        named = np.array([len(each.description.phrases) for each in verdicts])
        found = np.array([len(scenes.match(each.description.phrases, each.objects)) for each in verdicts])
        extra = np.array([len(each.objects) for each in verdicts]) - found
        metrics["objects_found"] = mean_share((found / named).tolist(), model.samples)
        metrics["extra_objects"] = mean(extra.reshape(-1, model.samples).mean(1).tolist()) | {"n": len(extra)}
        if model.max_samples > 1:
            metrics["layout_spread"] = _layout_spread(context)
    first_samples = verdicts[:: model.samples]
    return TaskResult(metrics, _examples(context.cases, first_samples, lambda case: [model.generate(case)]))


def editing(context: TaskContext) -> TaskResult:
    """Whether a real picture, edited to flip the case's relations, satisfies the flipped description."""
    model = context.model
    # Judging waits until all edits are in the cache, since its threads would compete with the workers.
    model.prefetch_edits([(case, case.flipped()) for case in context.cases], context.case_done)
    verdicts = context.judges.judge((query_edit(model, case), case.flipped()) for case in context.cases)
    metrics = _pass_rates(context, "accuracy", verdicts)
    if context.judges.detector:
        metrics["accuracy"]["by_predicate"] = by_predicate(verdicts)
    if context.judges.detector and has_positions(context.cases[0].scene):
        metrics["preserved"] = rate(
            [kept for pair in zip(context.cases, verdicts, strict=True) for kept in _kept(*pair)]
        )
    return TaskResult(metrics, _examples(context.cases, verdicts, lambda c: [c.picture(), query_edit(model, c)]))


def similarity(context: TaskContext) -> TaskResult:
    """Relational similarity (El-Nouby et al., 2018) to the true scene, of generated pictures and of the real ones."""

    def score(verdicts: list[Verdict], samples: int) -> Estimate:
        true = [_as_detected(case.scene) for case in context.cases for _ in range(samples)]
        found = [each.objects for each in verdicts]
        return mean_share(list(map(scenes.relational_similarity, true, found)), samples)

    generated = _judge_samples(context)
    real = context.judges.judge((case.picture(), case.description) for case in context.cases)
    return TaskResult({"rsim": score(generated, context.model.samples), "rsim_real": score(real, 1)})


def quality(context: TaskContext) -> TaskResult:
    """FD and KID between generated pictures and real scenes with as many objects, and between two sets of those."""
    real_by_count: defaultdict[int, list[bytes]] = defaultdict(list)
    for row in context.data[context.split].rows():
        if len(pool := real_by_count[len(row.labels.objects)]) < 2 * len(context.cases):
            pool.append(row.image)
    matched = []
    for case in _each_prefetched(context):
        if len(pool := real_by_count[len(case.description.phrases)]) >= 2:
            context.model.generate(case)  # Here, so that progress covers it.
            matched.append((case, pool.pop(0), pool.pop(0)))
    if len(matched) < 2:
        return TaskResult({"fd_dinov2": not_measured("too few real scenes have that many objects.")})
    cases, *real = zip(*matched, strict=True)
    if (drawn := context.model.generate(cases[0]).shape[1::-1]) != (own := cases[0].picture().shape[1::-1]):
        _log.warning(_OTHER_SIZE, context.model.name, *drawn, *own)
    generated = features(map(context.model.generate, cases), context.device)
    reference, second = (features(map(read_picture, images), context.device) for images in real)
    metrics = {}
    for name, distance in (("fd_dinov2", frechet_distance), ("kid", kernel_distance)):
        metrics[name] = estimate(distance(generated, reference), len(cases))
        metrics[f"{name}_real"] = estimate(distance(second, reference), len(cases))
    return TaskResult(metrics)


def controls(context: TaskContext) -> TaskResult:
    """The judges on real scenes: with the true description, with the next scene's, and with one relation flipped."""
    cases = context.cases

    def pairs() -> Iterator[tuple[np.ndarray, Description]]:
        for case, other in zip(context.each_case(), [*cases[1:], cases[0]], strict=True):
            picture = case.picture()  # The judges look once at a picture that comes several times in a row.
            yield from ((picture, each) for each in (case.description, other.description, case.flipped(1)))

    verdicts = context.judges.judge(pairs())
    true, foreign, flipped = verdicts[::3], verdicts[1::3] if len(cases) > 1 else [], verdicts[2::3]
    metrics = _pass_rates(context, "ceiling", true)
    metrics |= _pass_rates(context, "floor_other", foreign) | _pass_rates(context, "floor_flipped", flipped)
    return TaskResult(metrics, _examples(cases, true, lambda case: [case.picture()]))


def query_picture(model: EvaluatedModel, case: Case) -> np.ndarray:
    return model.generate(case)


def query_samples(model: EvaluatedModel, case: Case) -> list[np.ndarray]:
    """Several pictures for the cases that `layout_spread` takes, and one for the others."""
    count = min(_SPREAD_SAMPLES, model.max_samples) if case.number % _SPREAD_STRIDE == 0 else 1
    return [model.generate(case, sample) for sample in range(count)]


def query_edit(model: EvaluatedModel, case: Case) -> np.ndarray:
    return model.edit(case, case.flipped())


def is_editable(case: Case) -> bool:
    try:
        require_possible(case.flipped())
    except RelcError:
        return False
    return True


def _kept(case: Case, verdict: Verdict) -> list[bool]:
    """For each unnamed object, whether it is in place and in no new stack. A new stack of named ones is one more loss.

    Flipping a relation only reorders a stack, so one that joins objects which stood apart was never asked for.
    """
    true, found, vocabulary = _as_detected(case.scene), verdict.objects, case.truth.vocabulary
    named = {end for a, _, b in case.relations for end in (a, b)}
    unnamed = [index for index in range(len(true)) if index not in named]
    old = stacks(len(true), case.scene.relations, vocabulary)
    true = verdict.detections.relocated(true, old) if verdict.detections else true
    new = stacks(len(found), verdict.detections.relations if verdict.detections else (), vocabulary)
    built = scenes.new_stacks(true, old, found, new)
    in_place = scenes.preserved([true[index] for index in unnamed], found)
    kept = [
        stays and not any(index in stack for stack in built) for index, stays in zip(unnamed, in_place, strict=True)
    ]
    return kept + [False for stack in built if stack <= named]


def _judge_samples(context: TaskContext) -> list[Verdict]:
    """(cases x samples) verdicts, with the samples of a case next to each other."""
    model = context.model
    return context.judges.judge(
        (model.generate(case, sample), case.description)
        for case in _each_prefetched(context)
        for sample in range(model.samples)
    )


def _each_prefetched(context: TaskContext) -> Iterator[Case]:
    """`context.each_case()`, with the pictures made in batches."""
    for index, case in enumerate(context.each_case()):
        if index % _CASES_PER_BATCH == 0:
            context.model.prefetch([(each, 0) for each in context.cases[index : index + _CASES_PER_BATCH]])
        yield case


def _pass_rates(context: TaskContext, metric: str, verdicts: list[Verdict], samples: int = 1) -> dict[str, Estimate]:
    judges, rates = context.judges, {}
    if judges.detector:
        answers = [each.detected for each in verdicts]
        rates[metric] = _pass_rate(answers, samples, "detector", judges.unknown_to_detector)
        if rates[metric]["n"] and not metric.startswith("floor"):
            rates[metric]["failures"] = count_failures(verdicts)
    if judges.classifier:
        answers = [each.classified for each in verdicts]
        rates[f"classifier_{metric}"] = _pass_rate(answers, samples, "classifier", judges.unknown_to_classifier)
    return rates


def _pass_rate(answers: Sequence[bool | None], samples: int, judge: str, unknown: Iterable[str]) -> Estimate:
    """Over the descriptions that the judge could answer for. The estimate says how many it could not, and why."""
    given = [answer for answer in answers if answer is not None]
    if len(given) == len(answers):
        return rate(given, samples)
    why = f"the {judge} cannot judge {', '.join(map(repr, unknown)) or 'pictures of another shape than the data has'}"
    if not given:
        return not_measured(f"{why}.")
    return rate(given, samples) | {"left_out": len(answers) - len(given), "note": f"{why}, so n leaves those out."}


def _layout_spread(context: TaskContext) -> Estimate:
    spreads, cases = [], context.cases[::_SPREAD_STRIDE]
    context.model.prefetch([(case, sample) for case in cases for sample in range(_SPREAD_SAMPLES)])
    for case in cases:
        verdicts = context.judges.judge((picture, case.description) for picture in query_samples(context.model, case))
        spreads.append(scenes.layout_spread(case.description.phrases, [each.objects for each in verdicts]))
    return mean([spread for spread in spreads if spread is not None], most=1)


def _examples(
    cases: Sequence[Case], verdicts: Sequence[Verdict], pictures: Callable[[Case], list[np.ndarray]]
) -> list[Example]:
    """The first passes and the first failures."""
    judged = list(zip(cases, verdicts, strict=True))
    passes, failures = ([pair for pair in judged if pair[1].passed == passed][:_EXAMPLES] for passed in (True, False))
    return [Example(pictures(case), verdict) for case, verdict in passes + failures]


def _as_detected(scene: Labels) -> list[SceneObject]:
    """A scene's objects in the coordinates of `Detections`."""
    positions = zip(scene.objects, view_positions(scene), picture_positions(scene), strict=True)
    return [replace(thing, position=as_vector(view), center=as_vector(seen)) for thing, view, seen in positions]
