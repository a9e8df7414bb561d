"""From a run folder to a model."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import torch

from datagen.core.errors import require
from datagen.core.settings import from_plain
from datagen.language.parser import known_words
from relmodel.api.registry import family
from relmodel.core.devices import choose_device
from relmodel.core.kinds import ANSWERER, GROUNDED, JUDGES, PARSERS, SAMPLERS
from relmodel.core.model import Model
from relmodel.core.run_folder import PRETRAINED, WEIGHTS_NAME, RunConfig, load_weights, locate, shipped_runs
from relmodel.core.text.bank import TextBank
from relmodel.core.text.readers import reader_of
from relmodel.training.learner import TrainedModel

RUNS = Path("runs")
_SHIPPED_RUNS = {GROUNDED: f"{PRETRAINED}clevr", ANSWERER: f"{PRETRAINED}parser"}
_log = logging.getLogger("relc")


def load(run: str | Path | None = None, device: str = "auto") -> Model:
    """The averaged weights of a run: by default the newest under runs/, or else pretrained:clevr."""
    choose_device(device)
    folder = locate(usual_run() if run is None else run)
    require(
        RunConfig.read(folder).model not in JUDGES, f"{run} is a judge, not a model. Give it to 'relc eval --judge'."
    )
    return load_any(folder, device)


def load_any(run: str | Path, device: str) -> TrainedModel:
    """A model or a judge."""
    folder = locate(run)
    config = RunConfig.read(folder)
    kind = family(config.model)
    with torch.random.fork_rng(devices=[]):  # Building a network draws weights; the caller's generator stays as it is.
        settings: object = from_plain(kind.settings, config.settings)
        model = kind.model(settings, config.vocabulary, config.data.picture_size, choose_device(device))
    load_weights(folder, model.network)
    if reader := reader_of(model.network):
        reader.bank = TextBank.read(reader.settings, folder)
    return model


def shipped_samplers() -> dict[str, RunConfig]:
    configs = {name: RunConfig.read(folder) for name, folder in shipped_runs().items()}
    return {name: each for name, each in configs.items() if each.model in SAMPLERS}


def shipped_models_that_know(word: str) -> list[str]:
    return [name for name, each in shipped_samplers().items() if word in known_words(each.vocabulary)]


def usual_run(kinds: Sequence[str] = (*SAMPLERS, *PARSERS), suits: Callable[[RunConfig], bool] = bool) -> str:
    """The newest of these kinds under runs/, or else shipped weights."""
    for weights in sorted(RUNS.glob(f"*/{WEIGHTS_NAME}"), key=lambda path: -path.stat().st_mtime_ns):
        if (config := RunConfig.read(weights.parent)).model in kinds and suits(config):
            _log.info("Using the newest run, %s.", weights.parent)
            return str(weights.parent)
    shipped = shipped_run(kinds)
    _log.info("There is no suitable run under %s/, so this uses the shipped weights %s.", RUNS, shipped)
    return shipped


def shipped_run(kinds: Sequence[str]) -> str:
    return next(name for kind, name in _SHIPPED_RUNS.items() if kind in kinds)
