"""The task of reading a scene graph from a picture."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from datagen.store.rows import Labels
from relmodel.core.parsing import PROTOCOLS, SGDET, ScoredGraph, TripletScorer
from relmodel.core.triplets import first_hits, predicate_axes, ranked_triplets
from relmodel.evaluation.cases import Case
from relmodel.evaluation.evaluated_model import EvaluatedModel
from relmodel.evaluation.metrics import graphs
from relmodel.evaluation.metrics.intervals import Estimate, not_measured, ratio
from relmodel.evaluation.tasks.context import TaskContext, TaskResult
from relmodel.training.places import has_boxes

KS = ("20", "50", "100", "true")  # The last is each scene's number of true triplets.
CONSTRAINTS = ("graph", "axis", "none")


def parsing(context: TaskContext) -> TaskResult:
    """Precision and recall of the parsed graph, and for a `TripletScorer` R@K and mR@K under each protocol."""
    manifest = context.data.manifest
    results = [query_graph(context.model, case) for case in context.each_case()]
    metrics = graphs.pooled([each["tally"] for each in results])
    scenes = [case.scene for case in context.cases]
    plotted = ("axis", "true") if manifest.rules else ("graph", "100")
    for protocol in PROTOCOLS if isinstance(context.model.model, TripletScorer) else ():
        if all(protocol in each["ranks"] for each in results):
            ranks = [each["ranks"][protocol] for each in results]
            metrics |= _recalls(protocol, ranks, scenes, manifest.vocabulary.predicates, plotted)
        else:
            metrics[protocol] = not_measured("PredCls and SGCls need true boxes.")
    matching = "box" if all(map(has_boxes, scenes)) else "center"
    return TaskResult({metric: numbers | {"matching": matching} for metric, numbers in metrics.items()})


def query_graph(model: EvaluatedModel, case: Case) -> dict[str, Any]:
    """The scene's `tally`, and for a `TripletScorer` its true triplets' `ranks`, by protocol and constraint."""
    manifest = case.truth.manifest
    # Where labels are incomplete, an attribute that is not stated may still be true.
    attributes = [
        name for name in ATTRIBUTES if name == "shape" or (manifest.rules and manifest.vocabulary.values(name))
    ]
    return model.cached(case, ["parse"], lambda: _compare(model.model, case, attributes))


def is_parsable(case: Case) -> bool:
    return bool(case.scene.objects) and all(thing.box or thing.center for thing in case.scene.objects)


def constraints(vocabulary: Vocabulary) -> dict[str, list[list[int]]]:
    """Under each constraint, the groups of predicates of which an ordered pair offers only its best."""
    every = list(range(len(vocabulary.predicates)))
    return dict(zip(CONSTRAINTS, ([every], predicate_axes(vocabulary), [[index] for index in every]), strict=True))


def _compare(model: Any, case: Case, attributes: Sequence[str]) -> dict[str, Any]:
    scene = case.scene
    if not isinstance(model, TripletScorer):
        objects, relations, *_ = model.parse(case.picture())
        return {"tally": graphs.tally(objects, relations, scene, attributes)}
    scored = model.scored_graphs(case.picture(), scene if has_boxes(scene) else None)
    return {
        "tally": graphs.tally(scored[SGDET].objects, scored[SGDET].relations(), scene, attributes),
        "ranks": {protocol: _ranks(graph, scene, attributes) for protocol, graph in scored.items()},
    }


def _ranks(graph: ScoredGraph, scene: Labels, attributes: Sequence[str]) -> dict[str, list[float]]:
    names, matches = graph.vocabulary.predicates, graphs.matches(graph.objects, scene, attributes)
    true = np.array([(a, names.index(name), b) for a, name, b in scene.relations], int).reshape(-1, 3)
    return {
        constraint: first_hits(ranked_triplets(graph.probabilities, graph.confidences, groups), true, matches).tolist()
        for constraint, groups in constraints(graph.vocabulary).items()
    }


def _recalls(
    protocol: str,
    ranks: Sequence[dict[str, list[float]]],
    scenes: Sequence[Labels],
    predicates: Sequence[str],
    plotted: tuple[str, str],
) -> dict[str, Estimate]:
    """For every constraint and K. The `plotted` pair also gets each predicate's own recall."""
    true = [np.array([predicates.index(each.predicate) for each in scene.relations], int) for scene in scenes]
    counts, metrics = np.array([np.bincount(own, minlength=len(predicates)) for own in true]), {}
    for constraint, k in itertools.product(CONSTRAINTS, KS):
        found = (
            own[np.array(each[constraint]) < (len(own) if k == "true" else int(k))]
            for own, each in zip(true, ranks, strict=True)
        )
        hits = np.array([np.bincount(own, minlength=len(predicates)) for own in found])
        measures = graphs.recalls(hits, counts)
        if (constraint, k) == plotted:
            present = [index for index in np.argsort(-counts.sum(0), kind="stable") if counts[:, index].any()]
            measures["pooled_mR"]["recall_by_predicate"] = {
                predicates[i]: ratio(hits[:, i], counts[:, i]) for i in present
            }
        for measure, numbers in measures.items():
            facts = {"protocol": protocol, "constraint": constraint, "measure": measure, "k": k}
            metrics[f"{protocol}_{constraint}_{measure}@{k}"] = numbers | facts
    return metrics
