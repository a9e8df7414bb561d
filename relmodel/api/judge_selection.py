"""Finds the judges for a data set: named ones, shipped ones, or ones trained for it and kept."""

import logging
import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from datagen.core.errors import require
from datagen.core.progress import Progress, unwatched
from datagen.store.dataset import Dataset
from relmodel.api.launch import launch
from relmodel.api.load import RUNS, load_any
from relmodel.api.registry import model_spec
from relmodel.core.devices import choose_device
from relmodel.core.run_folder import RunConfig, locate, shipped_runs, steps_trained
from relmodel.evaluation.panel import Panel
from relmodel.judges.classifier import Classifier
from relmodel.judges.detector import Detector
from relmodel.judges.spec import CLASSIFIER, DETECTOR, JUDGES
from relmodel.training import presets
from relmodel.training.corpus import Corpus
from relmodel.training.places import has_positions

LEAST_SIDE = 64
_ENOUGH_VAL_SCENES = 1000
_STEPS_PER_SCENE, _MOST_STEPS = 1.5, {DETECTOR: 12_000, CLASSIFIER: 5000}
_log = logging.getLogger("relc")


@dataclass(frozen=True)
class Workshop:
    """What a caller can lend for making judges."""

    # Renders scenes like a data set's into a folder, from another seed; or gives None where it cannot.
    own_scenes: Callable[[Dataset, Path], Dataset | None] = lambda data, folder: None
    watching: Callable[[str], AbstractContextManager[Progress]] = lambda title: nullcontext(unwatched)


def seat(data: Dataset, named: Sequence[str | Path], device: str, workshop: Workshop) -> Panel:
    first = next(iter(data.values()))[0]
    kinds = JUDGES if data.manifest.rules and has_positions(first) else (CLASSIFIER,)
    if DETECTOR not in kinds:
        _log.info("%s has no positions, so only the classifier judges.", data.path)
    names = list(map(str, named)) or shipped_judges(data.manifest.look) * (min(first.width, first.height) >= LEAST_SIDE)
    names = names or _trained(data, kinds, device, workshop)

    configs = {name: RunConfig.read(locate(name)) for name in names}
    for name, config in configs.items():
        require(config.model in JUDGES, f"{name} is no judge. Train one with 'relc train --model judge'.")
        require(config.model in kinds, f"{name} is a detector, and {data.path} has no positions. Name a classifier.")
        unknown = config.vocabulary.lacks(data.vocabulary)
        require(not unknown, f"The judge {name} does not know {unknown}. Leave out --judge to get one that does.")
    judges = {type(judge): judge for judge in (load_any(name, device) for name in names)}
    require(len(judges) == len(names), "--judge takes one detector and one classifier at most.")

    independent = not any(_shares_scenes(config, data) for config in configs.values())
    _log.info("Judging with %s.", " and ".join(names))
    if not independent:
        _log.info("They are not independent: they trained on the train split of %s too.", data.path)
    return Panel(
        detector=judges.get(Detector),  # type: ignore[arg-type]
        classifier=judges.get(Classifier),  # type: ignore[arg-type]
        rules=data.manifest.rules or Panel.rules,
        names=names,
        independent=independent,
        least_side=min(LEAST_SIDE, first.width, first.height) if data.manifest.rules else 1,
        aspect=first.width / first.height if data.manifest.rules else None,
    )


def _shares_scenes(judge: RunConfig, data: Dataset) -> bool:
    same_draw = data.manifest.look and (judge.data.look, judge.data.seed) == (data.manifest.look, data.manifest.seed)
    return judge.data.fingerprint == data.manifest.fingerprint("train") or bool(
        same_draw and judge.data.split == "train"
    )


def shipped_judges(look: str | None) -> list[str]:
    configs = {name: RunConfig.read(folder) for name, folder in shipped_runs().items()}
    fitting = [name for name, each in configs.items() if each.model in JUDGES and each.data.look == look]
    return sorted(fitting, key=lambda name: JUDGES.index(configs[name].model))


def _trained(data: Dataset, kinds: Sequence[str], device: str, workshop: Workshop) -> list[str]:
    home = RUNS / "judges" / f"{data.path.resolve().name}-{data.manifest.fingerprint(*data)[:8]}"
    _log.info("No shipped judge fits %s, so it has its own in %s.", data.path, home)
    source = workshop.own_scenes(data, home / "scenes") or data
    split = "val" if source is data and len(data.get("val", ())) >= _ENOUGH_VAL_SCENES else "train"
    require(split in source, f"{data.path} has no train split to train a judge on. Name a judge with --judge.")
    folders = [home / (f"{kind}-of-{split}" if source is data else kind) for kind in kinds]
    for kind, folder in zip(kinds, folders, strict=True):
        steps = min(_MOST_STEPS[kind], math.ceil(_STEPS_PER_SCENE * len(source[split])))
        if steps_trained(folder) < steps:
            changes = {"schedule": {"steps": steps}, "decay_steps": steps}
            course = presets.resolve(model_spec(kind).settings, kind, "cpu", data.manifest.world, changes)
            with workshop.watching(f"Training the {kind}") as progress:
                launch(course, Corpus([source], split), folder, 0, choose_device(device), progress)
    return list(map(str, folders))
