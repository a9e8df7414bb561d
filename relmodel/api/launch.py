"""Sets up a run's folder and its loop, and runs it."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from datagen.core.errors import RelcError, is_out_of_memory, require
from datagen.core.files import claim_folder
from datagen.core.machine import versions
from datagen.core.progress import Progress
from datagen.core.settings import from_plain, require_same, to_plain
from relmodel.api.registry import family
from relmodel.core.devices import describe
from relmodel.core.kinds import ANSWERER, SAMPLERS, SENTENCE_GANS
from relmodel.core.ranks import ALONE, Ranks
from relmodel.core.run_folder import CONFIG_NAME, DataCard, RunConfig
from relmodel.core.text.bank import TextBank
from relmodel.core.text.readers import reader_of
from relmodel.training.batches import Batches
from relmodel.training.corpus import Corpus
from relmodel.training.loop import Loop, has_checkpoint
from relmodel.training.monitor import preview_descriptions
from relmodel.training.presets import TrainingPlan

_log = logging.getLogger("relc")


def launch(
    course: TrainingPlan,
    corpus: Corpus,
    folder: Path,
    seed: int,
    device: torch.device,
    progress: Progress,
    ranks: Ranks = ALONE,
) -> None:
    kind = family(course.model)
    _require_suitable(course, corpus)
    settings = kind.fitted(course.settings, corpus)
    asked = _config(course, settings, corpus, seed)
    with _minding_memory(kind.costly, folder), ExitStack() as stack:
        loop = _new_loop(asked, settings, corpus, folder, device)
        loop.learner.ranks = ranks
        with ranks.writer_first():
            if ranks.writes:
                stack.enter_context(claim_folder(folder, CONFIG_NAME))
            require(
                ranks.writes or has_checkpoint(folder),
                f"Rank {ranks.index} cannot see {folder}. Put --out on a disk that all hosts share.",
            )
            _adopt(folder, asked)
            _attach_text(loop, device, progress)
            hardware = describe(device, kind.in_float32) + f", in {ranks.count} ranks" * (ranks.count > 1)
            _log.info(
                "Training %s into %s: the %s preset on %s, for %s.",
                course.model,
                folder,
                course.preset,
                hardware,
                course.schedule,
            )
            position = loop.begin()
        position = loop.run(position, course.schedule, progress)
    _log.info("%s has trained for %s steps in %.1f minutes.", folder, f"{position.step:,}", position.seconds / 60)


def _config(course: TrainingPlan, settings: Any, corpus: Corpus, seed: int) -> RunConfig:
    data, first = corpus.sets[0], corpus.first_scenes[0]
    return RunConfig(
        model=course.model,
        preset=course.preset,
        seed=seed,
        settings=to_plain(settings),
        vocabulary=corpus.vocabulary,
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


def _new_loop(run: RunConfig, settings: Any, corpus: Corpus, folder: Path, device: torch.device) -> Loop:
    kind, data = family(run.model), corpus.sets[0]
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(run.seed)
        learner = kind.learner(settings, run.vocabulary, device)
        return Loop(
            folder=folder,
            learner=learner,
            model=kind.model(settings, run.vocabulary, run.data.picture_size, device),
            batches=Batches(corpus, settings.image_size, run.seed, learner.reads_masks, device),
            batch_size=settings.batch_size,
            average_decay=settings.average_decay,
            seed=run.seed,
            previews=preview_descriptions(data.get("val") or data[corpus.split]) if run.model in SAMPLERS else [],
        )


@contextmanager
def _minding_memory(costly: str, folder: Path) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        advice = f"Training ran out of memory. Lower {costly} in --config"
        if has_checkpoint(folder):
            advice += f", with another --out. Or free some and repeat the command: {folder} keeps its last checkpoint"
        raise RelcError(f"{advice}.") from None


def _require_suitable(course: TrainingPlan, corpus: Corpus) -> None:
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
