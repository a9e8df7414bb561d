"""The task of reading a scene graph from a picture."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from datagen.core.vocabulary import ATTRIBUTES
from datagen.store.rows import Labels
from relmodel.evaluation import graph_metrics
from relmodel.evaluation.cases import Case
from relmodel.evaluation.contestant import Contestant
from relmodel.evaluation.rates import Figure, figure, ratio
from relmodel.evaluation.trial import Scores, Trial
from relmodel.models.vctree.codes import axes
from relmodel.models.vctree.model import Parser
from relmodel.models.vctree.reading import PROTOCOLS, SGDET, Reading
from relmodel.models.vctree.recall import first_hits, ranked_triplets
from relmodel.training.places import has_boxes

KS = ("20", "50", "100", "true")  # The last is each scene's number of true triplets.
CONSTRAINTS = ("graph", "axis", "none")


def is_parsable(case: Case) -> bool:
    return bool(case.scene.objects) and all(thing.box or thing.center for thing in case.scene.objects)


def ask_graph(who: Contestant, case: Case) -> dict[str, Any]:
    manifest = case.truth.manifest
    # Where labels are incomplete, an attribute that is not stated may still be true.
    attributes = [
        name for name in ATTRIBUTES if name == "shape" or (manifest.rules and manifest.vocabulary.values(name))
    ]
    return who.remembered(["parse", case.id], lambda: _measured(who.model, case, attributes))


def parsing(trial: Trial) -> Scores:
    manifest, who = trial.data.manifest, trial.contestant
    results = [ask_graph(who, case) for case in trial.each_case()]
    figures = graph_metrics.pooled([each["tally"] for each in results])
    scenes = [case.scene for case in trial.cases]
    plotted = ("axis", "true") if manifest.rules else ("graph", "100")
    for protocol in PROTOCOLS if isinstance(who.model, Parser) else ():
        if all(protocol in each["ranks"] for each in results):
            ranks = [each["ranks"][protocol] for each in results]
            figures |= _recall_figures(protocol, ranks, scenes, manifest.vocabulary.predicates, plotted)
        else:
            figures[protocol] = figure(None, 0) | {"reason": "PredCls and SGCls need true boxes."}
    matching = "box" if all(map(has_boxes, scenes)) else "center"
    return Scores({metric: numbers | {"matching": matching} for metric, numbers in figures.items()})


def _measured(model: Any, case: Case, attributes: Sequence[str]) -> dict[str, Any]:
    """Only our own parsers say how likely each triplet is, and so only they have ranks."""
    scene = case.scene
    if not isinstance(model, Parser):
        objects, relations, *_ = model.parse(case.picture())
        return {"tally": graph_metrics.tally(objects, relations, scene, attributes)}
    readings = model.readings(case.picture(), scene if has_boxes(scene) else None)
    return {
        "tally": graph_metrics.tally(readings[SGDET].objects, readings[SGDET].relations(), scene, attributes),
        "ranks": {protocol: _ranks(reading, scene, attributes) for protocol, reading in readings.items()},
    }


def _ranks(reading: Reading, scene: Labels, attributes: Sequence[str]) -> dict[str, list[float]]:
    names, fits = reading.codes.vocabulary.predicates, graph_metrics.matches(reading.objects, scene, attributes)
    true = np.array([(a, names.index(name), b) for a, name, b in scene.relations], int).reshape(-1, 3)
    return {
        constraint: first_hits(ranked_triplets(reading.chances, reading.confidences, groups), true, fits).tolist()
        for constraint, groups in constraints(names).items()
    }


def constraints(predicates: Sequence[str]) -> dict[str, list[list[int]]]:
    """Under each, the groups of predicates of which a pair offers only its best."""
    every = list(range(len(predicates)))
    return dict(zip(CONSTRAINTS, ([every], axes(predicates), [[index] for index in every]), strict=True))


def _recall_figures(
    protocol: str,
    ranks: Sequence[dict[str, list[float]]],
    scenes: Sequence[Labels],
    predicates: Sequence[str],
    plotted: tuple[str, str],
) -> dict[str, Figure]:
    kinds = [np.array([predicates.index(each.predicate) for each in scene.relations], int) for scene in scenes]
    counts, figures = np.array([np.bincount(own, minlength=len(predicates)) for own in kinds]), {}
    for constraint, k in itertools.product(CONSTRAINTS, KS):
        found = (
            own[np.array(each[constraint]) < (len(own) if k == "true" else int(k))]
            for own, each in zip(kinds, ranks, strict=True)
        )
        hits = np.array([np.bincount(own, minlength=len(predicates)) for own in found])
        measures = graph_metrics.recalls(hits, counts)
        if (constraint, k) == plotted:
            present = [index for index in np.argsort(-counts.sum(0), kind="stable") if counts[:, index].any()]
            measures["pooled_mR"]["recall_by_predicate"] = {
                predicates[i]: ratio(hits[:, i], counts[:, i]) for i in present
            }
        for measure, numbers in measures.items():
            facts = {"protocol": protocol, "constraint": constraint, "measure": measure, "k": k}
            figures[f"{protocol}_{constraint}_{measure}@{k}"] = numbers | facts
    return figures
