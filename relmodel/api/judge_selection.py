"""Finds the judges for a data set: named ones, shipped ones, or ones trained for it and kept."""

import itertools
import logging
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from datagen.core.errors import require
from datagen.core.geometry import RelationRules
from datagen.core.progress import Progress, unwatched
from datagen.core.scene import Vector
from datagen.core.vocabulary import ATTRIBUTES
from datagen.language.description import Phrase
from datagen.store.dataset import Dataset, open_dataset
from relmodel.api.launch import launch
from relmodel.api.load import RUNS, load_any
from relmodel.api.provenance import SceneSource, first_overlap, judge_version, training_sources
from relmodel.api.registry import model_spec
from relmodel.api.scenes import PASS_A_RENDERER, Renderer, stored_manifest
from relmodel.api.stages import stage
from relmodel.core.calls import public_call
from relmodel.core.devices import choose_device
from relmodel.core.familiarity import unchecked
from relmodel.core.judging import Extents, ObjectDetector
from relmodel.core.run_folder import RunConfig, locate, shipped_runs, steps_trained
from relmodel.evaluation.judges import Judges
from relmodel.evaluation.metrics.scenes import match
from relmodel.judges.spec import CLASSIFIER, DETECTOR, JUDGES
from relmodel.training import presets
from relmodel.training.corpus import Corpus
from relmodel.training.places import has_positions

MIN_SIDE = 64
_ENOUGH_VAL_SCENES, _MAX_RENDERED_SCENES = 1000, 10_000
_STEPS_PER_SCENE, _MAX_STEPS = 1.5, {DETECTOR: 12_000, CLASSIFIER: 5000}
_SCENES_FOR_EXTENTS, _SCENES_FOR_RECALL = 1000, 40
# More is asked for a rendered set, since new scenes of it would train good judges of its own.
_MIN_RECALL, _MIN_RECALL_IF_RENDERED = 0.5, 0.85
_log = logging.getLogger("relc")


@public_call
def select_judges(
    data: Dataset,
    named: Sequence[str | Path] = (),
    device: str = "auto",
    off_limits: Sequence[SceneSource] = (),
    renderer: Renderer | None = None,
    progress: Progress = unwatched,
) -> Judges:
    """The judges count as independent if neither trained on a scene of `off_limits`."""
    first, rules = next(iter(data.values()))[0], data.manifest.rules
    kinds = JUDGES if rules and has_positions(first) else (CLASSIFIER,)
    names = list(map(str, named))
    if not names and min(first.width, first.height) >= MIN_SIDE:
        names = shipped_judges(data.manifest.look) or _shipped_detector_that_reads(data, device)
    if not names and DETECTOR not in kinds:
        _log.info("%s has no positions, so only the classifier judges.", data.path)
    names = names or _train_judges(data, kinds, device, renderer, progress)

    configs = {name: RunConfig.read(locate(name)) for name in names}
    for name, config in configs.items():
        _require_suitable(name, config, data, kinds)
    loaded = {config.model: load_any(name, device) for name, config in configs.items()}
    require(len(loaded) == len(names), "--judge takes one detector and one classifier at most.")
    _log.info("Judging with %s.", " and ".join(names))
    overlaps = [_warn_of_overlap(name, config, off_limits) for name, config in configs.items()]
    judges = Judges(
        vocabulary=data.vocabulary,
        detector=loaded.get(DETECTOR),  # type: ignore[arg-type]
        classifier=loaded.get(CLASSIFIER),  # type: ignore[arg-type]
        rules=rules or RelationRules(),
        extents=fixed_extents(data),
        names=names,
        versions=list(map(judge_version, names)),
        independent=not any(overlaps),
        min_side=min(MIN_SIDE, first.width, first.height) if rules or DETECTOR in loaded else 1,
        aspect=first.width / first.height if rules else None,
        detects_any_shape=any(map(_is_for_any_camera, configs.values())),
    )
    _warn_of_unknown_predicates(judges, data)
    return judges


def shipped_judges(look: str | None) -> list[str]:
    configs = {name: RunConfig.read(folder) for name, folder in shipped_runs().items()}
    fitting = [name for name, each in configs.items() if each.model in JUDGES and each.data.look == look]
    return sorted(fitting, key=lambda name: JUDGES.index(configs[name].model))


def _shipped_detector_that_reads(data: Dataset, device: str) -> list[str]:
    """A detector for any camera that has the data's words, and finds the labelled objects of its first scenes."""
    words = replace(data.vocabulary, predicates=())
    for name, folder in shipped_runs().items():
        config = RunConfig.read(folder)
        if not _is_for_any_camera(config) or config.vocabulary.lacks(words) or not all(map(words.values, ATTRIBUTES)):
            continue
        recall = _object_recall(load_any(name, device), data)  # type: ignore[arg-type]
        _log.info("%s finds %.0f%% of the objects in the first scenes of %s.", name, 100 * recall, data.path)
        if recall >= (_MIN_RECALL_IF_RENDERED if data.manifest.look else _MIN_RECALL):
            return [name]
    return []


def _object_recall(detector: ObjectDetector, data: Dataset) -> float:
    rows = (row for split in data.values() for row in split.rows())
    scenes = [row.decoded() for row in itertools.islice(rows, _SCENES_FOR_RECALL)]
    with unchecked():
        detections = detector.read([scene.image for scene in scenes], RelationRules())
    found = sum(
        len(match([Phrase.of(thing) for thing in scene.objects], seen.objects))
        for scene, seen in zip(scenes, detections, strict=True)
    )
    return found / max(1, sum(len(scene.objects) for scene in scenes))


def _is_for_any_camera(judge: RunConfig) -> bool:
    return judge.model == DETECTOR and judge.settings.get("any_camera", False)


def fixed_extents(data: Dataset) -> Extents | None:
    """The extent of each shape at each size, if a predicate needs it and the data shows exactly one for each."""
    vocabulary = data.vocabulary
    if not any(each.rule and "extent" in each.rule.needs for each in vocabulary.records):
        return None
    seen: defaultdict[tuple[str | None, str | None], list[Vector]] = defaultdict(list)
    for row in itertools.islice((row for split in data.values() for row in split.rows()), _SCENES_FOR_EXTENTS):
        for thing in row.labels.objects:
            if thing.extent:
                seen[thing.shape, thing.size].append(thing.extent)
    kinds = list(itertools.product(vocabulary.shapes, vocabulary.sizes or [None]))
    if not all(seen[kind] and np.allclose(seen[kind], seen[kind][0], rtol=1e-3) for kind in kinds):
        return None
    return {kind: seen[kind][0] for kind in kinds}


def _require_suitable(name: str, judge: RunConfig, data: Dataset, kinds: Sequence[str]) -> None:
    require(judge.model in JUDGES, f"{name} is no judge. Train one with 'relc train --model judge'.")
    is_usable = judge.model in kinds or _is_for_any_camera(judge)
    require(is_usable, f"{name} is a detector for one camera, and {data.path} has no positions. Name a classifier.")
    unknown = judge.vocabulary.lacks(replace(data.vocabulary, predicates=()))
    require(not unknown, f"The judge {name} does not know {unknown}. Leave out --judge to get one that does.")


def _warn_of_overlap(name: str, judge: RunConfig, off_limits: Sequence[SceneSource]) -> bool:
    if shared := first_overlap(training_sources(name, judge), off_limits):
        message = "The judge %s is not independent: it trained on scenes of the %s split of %s."
        _log.warning(message, name, shared.split, shared.name)
    return bool(shared)


def _warn_of_unknown_predicates(judges: Judges, data: Dataset) -> None:
    message = "The %s cannot judge %s: %s. Its scores leave out the descriptions that have those."
    if unknown := judges.unknown_to_detector:
        _log.warning(message, "detector", ", ".join(map(repr, unknown)), "it finds only attributes and positions")
    if unknown := judges.unknown_to_classifier:
        why = f"it has not learned that. Train one on another seed of {data.path}, and name it with --judge"
        _log.warning(message, "classifier", ", ".join(map(repr, unknown)), why)


def _train_judges(
    data: Dataset, kinds: Sequence[str], device: str, renderer: Renderer | None, progress: Progress
) -> list[str]:
    """Trains what is missing under runs/judges, and returns the runs."""
    home = RUNS / "judges" / f"{data.path.resolve().name}-{data.manifest.fingerprint(*data)[:8]}"
    _log.info("No shipped judge fits %s, so it has its own in %s.", data.path, home)
    source = _unseen_scenes(data, home / "scenes", renderer, progress) or data
    split = "val" if source is data and len(data.get("val", ())) >= _ENOUGH_VAL_SCENES else "train"
    require(split in source, f"{data.path} has no train split to train a judge on. Name a judge with --judge.")
    folders = [home / (f"{kind}-of-{split}" if source is data else kind) for kind in kinds]
    for kind, folder in zip(kinds, folders, strict=True):
        steps = min(_MAX_STEPS[kind], math.ceil(_STEPS_PER_SCENE * len(source[split])))
        if steps_trained(folder) < steps:
            changes = {"schedule": {"steps": steps}, "decay_steps": steps}
            plan = presets.resolve(model_spec(kind).settings, kind, "cpu", data.manifest.world, changes)
            with stage(progress, f"Training the {kind}") as report:
                launch(plan, Corpus([source], split), folder, 0, choose_device(device), report)
    return list(map(str, folders))


def _unseen_scenes(data: Dataset, folder: Path, renderer: Renderer | None, progress: Progress) -> Dataset | None:
    """Scenes of the data's world from another seed: rendered now, or kept from an earlier evaluation."""
    if renderer and renderer.can_render(data.manifest):
        count = min(_MAX_RENDERED_SCENES, max(data.manifest.counts.values()))
        with stage(progress, "Rendering") as report:
            return renderer.render_unseen(data, folder, count, MIN_SIDE, report)
    if (kept := stored_manifest(folder)) and kept.finished:
        return open_dataset(folder)
    if not renderer and data.manifest.seed is not None:
        _log.warning("The judges train on %s itself, and not on new scenes. %s", data.path, PASS_A_RENDERER)
    return None
