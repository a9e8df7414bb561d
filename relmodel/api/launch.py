"""Sets up a run's folder and its loop, and runs it."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from datagen.core.errors import RelcError, is_out_of_memory, require
from datagen.core.files import claim_folder
from datagen.core.machine import versions
from datagen.core.progress import Progress
from datagen.core.settings import from_plain, require_same, to_plain
from relmodel.api.picture_checks import STATISTICS_NAME, checks_pictures, write_statistics
from relmodel.api.registry import model_spec
from relmodel.api.resuming import begun_run, resumed_config, scenes_trained_on
from relmodel.core.calls import public_call
from relmodel.core.devices import describe
from relmodel.core.ranks import ALONE, Ranks
from relmodel.core.run_folder import CONFIG_NAME, DataCard, RunConfig
from relmodel.core.text.bank import TextBank
from relmodel.core.text.readers import reader_of
from relmodel.training.batches import Batches
from relmodel.training.checkpoint import has_checkpoint
from relmodel.training.corpus import Corpus
from relmodel.training.learner import Learner
from relmodel.training.loop import Loop
from relmodel.training.monitor import Previews
from relmodel.training.presets import TrainingPlan, flatten
from relmodel.training.spec import Annotation
from relmodel.training.warm_start import copy_weights, initial_weights

_log = logging.getLogger("relc")


@public_call
def launch(
    plan: TrainingPlan,
    corpus: Corpus,
    folder: Path,
    seed: int,
    device: torch.device,
    progress: Progress,
    ranks: Ranks = ALONE,
    init: str | None = None,
) -> None:
    """Trains in `folder` until the plan's schedule ends, from its checkpoint if it has one."""
    spec = model_spec(plan.model)
    # Before the folder is made, so that a mistake leaves nothing behind.
    new_run = None if begun_run(folder) else replace(_new_config(plan, corpus, seed), init=init)
    weights = initial_weights(init, new_run) if init and new_run else None
    with _explaining_out_of_memory(spec.costly, folder), ExitStack() as stack:
        with ranks.writer_first():
            if ranks.writes:
                stack.enter_context(claim_folder(folder, CONFIG_NAME))
            require(
                ranks.writes or has_checkpoint(folder),
                f"Rank {ranks.index} cannot see {folder}. Put --out on a disk that all hosts share.",
            )
            if stored := begun_run(folder):
                require_same(folder, {"init": stored.init}, {"init": init or stored.init})
                corpus = scenes_trained_on(stored, corpus)
            run = resumed_config(folder, stored, plan, corpus, seed) if stored else new_run
            assert run
            loop = _new_loop(run, corpus, folder, device)
            loop.learner.ranks = ranks
            if weights and not stored:
                _warm_start(loop.learner, weights)
            if ranks.writes and run != stored:
                run.write(folder)
            if ranks.writes and checks_pictures(run) and not (stored and (folder / STATISTICS_NAME).exists()):
                write_statistics(folder, corpus.sets, corpus.split)
            _attach_text(loop, device, progress)
            hardware = describe(device, spec.in_float32) + (f", in {ranks.count} ranks" if ranks.count > 1 else "")
            _log.info(
                "Training %s into %s: the %s preset on %s, for %s.",
                plan.model,
                folder,
                plan.preset,
                hardware,
                plan.schedule,
            )
            state = loop.begin()
        state = loop.run(state, plan.schedule, progress)
    _log.info("%s has trained for %s steps in %.1f minutes.", folder, f"{state.step:,}", state.seconds / 60)


def _new_config(plan: TrainingPlan, corpus: Corpus, seed: int) -> RunConfig:
    spec, data, first = model_spec(plan.model), corpus.sets[0], corpus.first_scenes[0]
    _require_annotations(spec.annotations(plan.settings), corpus)
    return RunConfig(
        model=plan.model,
        preset=plan.preset,
        seed=seed,
        settings=to_plain(spec.fitted(plan.settings, corpus)),
        changed=tuple(flatten(plan.changes)),
        vocabulary=corpus.vocabulary,
        data=DataCard(
            path=str(data.path),
            absolute_path=str(data.path.resolve()),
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


def _require_annotations(usable: tuple[Annotation, ...], corpus: Corpus) -> None:
    for scene in corpus.first_scenes:
        if scene.objects:
            is_usable = {"objects", "text"} & set(usable) or scene.questions
            require(is_usable, "This model learns from questions, and this data has none.")
        elif scene.questions:
            require("questions" in usable, "This data has questions, and no objects. Use --model vctree-vqa.")
        else:
            require("text" in usable, "This data has free text, and no objects. Use --encoder clip-sentence.")


def _new_loop(run: RunConfig, corpus: Corpus, folder: Path, device: torch.device) -> Loop:
    spec = model_spec(run.model)
    settings = from_plain(spec.settings, run.settings)  # type: ignore[var-annotated]
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(run.seed)
        learner = spec.learner(settings, run.vocabulary, device)
        return Loop(
            folder=folder,
            learner=learner,
            model=spec.model(settings, run.vocabulary, run.data.picture_size, device),
            batches=Batches(corpus, settings.image_size, run.seed, learner.reads_masks, device),
            batch_size=settings.batch_size,
            average_decay=settings.average_decay,
            seed=run.seed,
            previews=Previews.of(corpus) if "generate" in spec.abilities(settings) else None,
        )


def _warm_start(learner: Learner, weights: dict[str, Tensor]) -> None:
    learner.is_warm_started = True
    if unfilled := copy_weights(weights, learner.network):
        _log.info("%s of the network's tensors are new or have another shape, such as %s.", len(unfilled), unfilled[0])


@contextmanager
def _explaining_out_of_memory(costly: str, folder: Path) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        advice = f"Training ran out of memory. Lower {costly} in --config"
        if has_checkpoint(folder):
            advice += f", with another --out. Or free some and repeat the command: {folder} keeps its last checkpoint"
        raise RelcError(f"{advice}.") from None


def _attach_text(loop: Loop, device: torch.device, progress: Progress) -> None:
    """A run that has begun has all the text features that it trains on, and so needs no text model."""
    readers = [reader for network in (loop.learner.network, loop.model.network) if (reader := reader_of(network))]
    if not readers:
        return
    if has_checkpoint(loop.folder):
        bank = TextBank.read(readers[0].settings, loop.folder)
    else:
        _log.info("Computing text features with %s.", readers[0].settings.model)
        texts = readers[0].needs(loop.batches.all_labels(), loop.previews.descriptions if loop.previews else [])
        (bank := TextBank.computed(readers[0].settings, texts, readers[0].whitens, device, progress)).write(loop.folder)
    for reader in readers:
        reader.bank = bank
