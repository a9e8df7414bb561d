"""From the options of `relc train` to a running loop."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import torch

from datagen.core.errors import require, require_range
from datagen.core.files import claim_folder
from datagen.core.machine import versions
from datagen.core.progress import Progress, unwatched
from datagen.core.settings import from_plain, merge, read_toml, require_same, to_plain
from datagen.store.dataset import Dataset, open_dataset
from relmodel.families import family
from relmodel.kinds import ANSWERER, EBM, GROUNDED, SAMPLERS, SENTENCE_GANS
from relmodel.loading import RUNS
from relmodel.text.bank import TextBank
from relmodel.text.readers import reader_of
from relmodel.training import presets
from relmodel.training.batches import Batches
from relmodel.training.corpus import Corpus
from relmodel.training.devices import choose_device, describe
from relmodel.training.loop import Loop, has_checkpoint
from relmodel.training.monitor import preview_descriptions
from relmodel.training.places import has_boxes, has_positions
from relmodel.training.presets import Course
from relmodel.training.randomness import MAX_SEED
from relmodel.training.run_folder import CONFIG_NAME, DataCard, RunConfig

_LEARNED = "learned"
_log = logging.getLogger("relc")


def train(
    data: str | Path | Dataset | Sequence[str | Path | Dataset] = "data/clevr",
    out: str | Path | None = None,
    *,
    model: str | None = None,
    encoder: str | None = None,
    text_model: str | None = None,
    preset: str | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    device: str = "auto",
    config: str | Path | None = None,
    progress: Progress = unwatched,
) -> Path:
    """Trains a model, or goes on training it, and returns its folder. The arguments are the options of `relc train`."""
    require_range("--seed", seed, 0, MAX_SEED)
    require(data, "Name a data set to train on.")
    hardware = choose_device(device)
    sets = list(map(open_dataset, data if isinstance(data, list | tuple) else [data]))  # type: ignore[arg-type]
    dataset = sets[0]
    preset = preset or ("gpu" if hardware.type == "cuda" else "cpu")
    changes: dict[str, Any] = read_toml(Path(config)) if config else {}
    changes |= {"encoder": encoder} if encoder else {}
    changes = merge(changes, {"text": {"model": str(text_model)}} if text_model else {})
    model = model or _usual_model(dataset, out, preset, changes)
    kind = family(model)
    for option, key, value in (("--encoder", "encoder", encoder), ("--text-model", "text", text_model)):
        require(not value or key in _keys(model), f"{option} does not apply to --model {model}.")
    course = presets.resolve(kind.settings, model, preset, dataset.manifest.world, changes, config, kind.presets)
    if minutes is not None or steps is not None:
        course = replace(course, schedule=replace(course.schedule, minutes=minutes, steps=steps))
    encoder = getattr(course.settings, "encoder", _LEARNED)
    require(
        not text_model or encoder != _LEARNED or model in SENTENCE_GANS,
        "--text-model needs --encoder clip or clip-sentence.",
    )
    folder = Path(out or RUNS / (f"{dataset.path.resolve().name}-{model}" + f"-{encoder}" * (encoder != _LEARNED)))
    launch(course, Corpus(sets, "train"), folder, seed, hardware, progress)
    return folder


def _usual_model(data: Dataset, out: str | Path | None, preset: str, changes: Mapping[str, Any]) -> str:
    """The grounded model, unless the rest of the command can only mean another."""
    if out and (Path(out) / CONFIG_NAME).is_file() and has_checkpoint(Path(out)):
        return RunConfig.read(Path(out)).model
    if not (scene := data.split("train")[0]).objects and scene.questions:
        _log.info("%s has questions, and no objects, so this trains --model %s.", data.path, ANSWERER)
        return ANSWERER
    own, papers = _keys(GROUNDED), _keys(EBM)
    reasons = [
        *[f"{data.path} has neither positions nor boxes"] * (not (has_positions(scene) or has_boxes(scene))),
        *["The paper preset is the paper's model's"] * (preset == "paper"),
        *["Only the paper's model reads whole sentences"] * (str(changes.get("encoder")).lower() == "clip-sentence"),
        *(f"Only the paper's model has the setting '{key}'" for key in changes if key in papers - own),
    ]
    if reasons:
        _log.info("%s, so this trains --model %s.", reasons[0], EBM)
    return EBM if reasons else GROUNDED


def _keys(model: str) -> set[str]:
    return {field.name for field in fields(family(model).settings)}


def launch(course: Course, corpus: Corpus, folder: Path, seed: int, device: torch.device, progress: Progress) -> None:
    kind, data, first, vocabulary = family(course.model), corpus.sets[0], corpus.first_scenes[0], corpus.vocabulary
    _require_suitable(course, corpus)
    settings = kind.fitted(course.settings, corpus)
    asked = RunConfig(
        model=course.model,
        preset=course.preset,
        seed=seed,
        settings=to_plain(settings),
        vocabulary=vocabulary,
        data=DataCard(
            path=str(data.path),
            world=data.manifest.world,
            split=corpus.split,
            fingerprint=corpus.fingerprint,
            picture_size=(first.width, first.height),
            seed=data.manifest.seed,
            look=data.manifest.look,
            others=tuple(str(each.path) for each in corpus.sets[1:]),
        ),
        versions=versions("relc", "torch"),
    )
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        learner = kind.learner(settings, vocabulary, device)
        loop = Loop(
            folder=folder,
            learner=learner,
            model=kind.model(settings, vocabulary, asked.data.picture_size, device),
            batches=Batches(corpus, settings.image_size, seed, learner.reads_masks),
            batch_size=settings.batch_size,
            average_decay=settings.average_decay,
            seed=seed,
            previews=preview_descriptions(data.get("val") or data[corpus.split]) if course.model in SAMPLERS else [],
        )
    with claim_folder(folder, CONFIG_NAME):
        _adopt(folder, asked)
        _attach_text(loop, device, progress)
        plan = f"the {course.preset} preset on {describe(device)}, for {course.schedule}"
        _log.info("Training %s into %s: %s.", course.model, folder, plan)
        position = loop.run(course.schedule, progress)
    _log.info("%s has trained for %s steps in %.1f minutes.", folder, f"{position.step:,}", position.seconds / 60)


def _require_suitable(course: Course, corpus: Corpus) -> None:
    for scene in (scene for scene in corpus.first_scenes if not scene.objects):
        if scene.questions:
            require(course.model == ANSWERER, f"This data has questions, and no objects. Use --model {ANSWERER}.")
        else:
            reads_it = course.model in SENTENCE_GANS or getattr(course.settings, "encoder", None) == "clip-sentence"
            require(reads_it, "This data has free text, and no objects. Use --encoder clip-sentence.")


def _attach_text(loop: Loop, device: torch.device, progress: Progress) -> None:
    """A run that has begun has all the text features that it trains on, and so needs no text model."""
    readers = [reader for network in (loop.learner.network, loop.model.network) if (reader := reader_of(network))]
    if not readers:
        return
    if has_checkpoint(loop.folder):
        bank = TextBank.read(readers[0].settings, loop.folder)
    else:
        _log.info("Computing text features with %s.", readers[0].settings.model)
        texts = readers[0].needs(loop.batches.all_labels(), loop.previews)
        (bank := TextBank.computed(readers[0].settings, texts, readers[0].whitens, device, progress)).write(loop.folder)
    for reader in readers:
        reader.bank = bank


def _adopt(folder: Path, asked: RunConfig) -> None:
    """Makes the folder this run's, unless another run has trained in it."""
    stored = RunConfig.read(folder) if (folder / CONFIG_NAME).exists() else None
    if stored and has_checkpoint(folder):
        stored = replace(stored, settings=to_plain(from_plain(family(stored.model).settings, stored.settings)))
        require_same(folder, stored.identity, asked.identity)
    else:
        asked.write(folder)
