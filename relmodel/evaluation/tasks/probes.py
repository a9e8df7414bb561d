"""The task of telling true captions from false ones, and of answering questions with given choices."""

import itertools
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from datagen.core.errors import RelcError
from datagen.core.vocabulary import ATTRIBUTES
from datagen.probes.contrasts import KINDS
from datagen.probes.probe_set import Probe, ProbeSet, scene_of
from datagen.store.dataset import Dataset
from relmodel.core.not_found import ignoring_not_found
from relmodel.evaluation.cases import Case
from relmodel.evaluation.evaluated_model import EvaluatedModel
from relmodel.evaluation.ground_truth import GroundTruth
from relmodel.evaluation.metrics.intervals import Estimate, not_measured, ratio
from relmodel.evaluation.metrics.text_only import text_only_credits
from relmodel.evaluation.replies import prompt, read_reply
from relmodel.evaluation.tasks.context import TaskContext, TaskResult

_MAX_BIAS = 0.03  # How far above chance the text alone may get, before the results say so.


@dataclass(frozen=True)
class ProbeCase(Case):
    probes: list[Probe]
    source: ProbeSet


class Response(NamedTuple):
    choice: int | None  # None: a tie, or a reply that names no choice.
    energies: list[float] | None = None  # Of each caption, if the model gives energies.


class _Outcome(NamedTuple):
    scene: int
    probe: Probe
    credit: float


def probe_cases(data: Dataset, split: str, most: int) -> list[Case]:
    """The pictures of the first `most` scenes that have probes."""
    source = ProbeSet(data, split)
    scenes = itertools.islice(itertools.groupby(source, lambda each: scene_of(each[0].labels)), most)
    pictures = (picture for _, group in scenes for picture in group)
    return [
        ProbeCase(number, GroundTruth(row.labels, data.manifest), row.image, [], ATTRIBUTES, found, source)
        for number, (row, found) in enumerate(pictures)
    ]


def probes(context: TaskContext) -> TaskResult:
    """Accuracy over all probes and over each kind, and Winoground's scores on twins. Intervals resample scenes."""
    answered = [
        (scene_of(case.scene), probe, response)
        for case in context.each_case()
        for probe, response in query_responses(context.model, case)
    ]
    outcomes = [_Outcome(scene, probe, response.choice == probe.answer) for scene, probe, response in answered]
    by_kind = _accuracies("accuracy", outcomes)
    overall = by_kind.pop("accuracy", not_measured("every probe has a caption with 'not'."))
    if left_out := sum(len(probes_of(case)) for case in context.cases) - len(answered):
        overall.update(left_out=left_out, note="the model refuses descriptions with 'not', so n leaves those out.")
    metrics = {"accuracy": overall} | _pair_scores([each for each in answered if each[1].is_paired]) | by_kind
    if not context.model.can("rank"):
        metrics["unreadable"] = _share([(scene, response.choice is None) for scene, _, response in answered])
    return TaskResult(metrics)


def text_only(context: TaskContext) -> TaskResult:
    """The control. It needs no picture, so it takes the whole split's probes, however few scenes the models get."""
    first, *_ = context.each_case()
    assert isinstance(first, ProbeCase)
    sample, outcomes = list(first.source.sample()), []
    for kind in KINDS:
        if own := [each for each in sample if each[1].kind == kind]:
            credits = text_only_credits([probe for _, probe in own], [scene for scene, _ in own])
            outcomes += [_Outcome(*each, credit) for each, credit in zip(own, credits, strict=True)]
    metrics = _accuracies("text_only", outcomes)
    for name, numbers in metrics.items():
        if numbers["low"] > numbers["chance"] and numbers["value"] > numbers["chance"] + _MAX_BIAS:
            numbers["note"] = f"{name} is above chance, so a model can gain there without looking at the picture."
    return TaskResult(metrics)


def query_responses(model: EvaluatedModel, case: Case) -> list[tuple[Probe, Response]]:
    """By energy if the model gives one, and otherwise by its replies."""
    asked = probes_of(case)
    if not model.can("rank"):
        replies = model.replies(case, list(map(prompt, asked)))
        return [(probe, Response(read_reply(reply, probe))) for probe, reply in zip(asked, replies, strict=True)]
    try:
        return _by_energy(model, case, asked)
    except RelcError:
        affirmative = [probe for probe in asked if not any(each.denied for each in probe.captions)]
        if len(affirmative) == len(asked):
            raise
        return _by_energy(model, case, affirmative) if affirmative else []


def probes_of(case: Case) -> list[Probe]:
    assert isinstance(case, ProbeCase)
    return case.probes


@ignoring_not_found()  # False captions name objects that are not there.
def _by_energy(model: EvaluatedModel, case: Case, asked: Sequence[Probe]) -> list[tuple[Probe, Response]]:
    captions = list(dict.fromkeys(caption for probe in asked for caption in probe.captions))
    energy_of = dict(zip(captions, model.energies(case, captions), strict=True))
    responses = []
    for probe in asked:
        energies = [energy_of[each] for each in probe.captions]
        is_tie = energies.count(min(energies)) > 1
        responses.append((probe, Response(None if is_tie else energies.index(min(energies)), energies)))
    return responses


def _pair_scores(paired: Sequence[tuple[int, Probe, Response]]) -> dict[str, Estimate]:
    """The text score and the group score of Winoground (Thrush et al., 2022). A twin follows its original."""
    if not paired:
        return {"pair_accuracy": not_measured("pair_accuracy needs twins with a clear relation. Render with --pairs.")}
    text_scores, group_scores = [], []
    for (scene, probe, first), (_, twin_probe, second) in zip(paired[::2], paired[1::2], strict=True):
        own, other = probe.answer, twin_probe.answer
        has_captions = (first.choice, second.choice) == (own, other)
        text_scores.append((scene, has_captions))
        if first.energies and second.energies:
            has_pictures = first.energies[own] < second.energies[own] and second.energies[other] < first.energies[other]
            group_scores.append((scene, has_captions and has_pictures))
    scores = {"pair_accuracy": _share(text_scores) | {"chance": 1 / 4}}
    return scores | ({"group_accuracy": _share(group_scores) | {"chance": 1 / 6}} if group_scores else {})


def _accuracies(metric: str, outcomes: Sequence[_Outcome]) -> dict[str, Estimate]:
    groups = {f"{metric}_{kind}": [each for each in outcomes if each.probe.kind == kind] for kind in KINDS}
    return {
        name: _share([(each.scene, each.credit) for each in own])
        | {"chance": statistics.fmean(1 / len(each.probe.captions) for each in own)}
        for name, own in ({metric: outcomes} | groups).items()
        if own
    }


def _share(credits: Sequence[tuple[int, float]]) -> Estimate:
    """The mean of credits, each with its scene."""
    by_scene = defaultdict(list)
    for scene, credit in credits:
        by_scene[scene].append(credit)
    sums, counts = (np.array(list(map(total, by_scene.values()))) for total in (sum, len))
    return ratio(sums, counts) | {"scenes": len(by_scene)}
