"""From a run folder to a model."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch

from datagen.core.errors import RelcError, require
from datagen.core.settings import from_plain, merge
from datagen.language.parser import known_words
from relmodel.api.registry import UnavailableModel, abilities, model_spec, stored_spec
from relmodel.core.devices import choose_device
from relmodel.core.model import Model, TrainedModel
from relmodel.core.run_folder import PRETRAINED, WEIGHTS_NAME, RunConfig, load_weights, locate, shipped_runs
from relmodel.core.text.bank import TextBank
from relmodel.core.text.readers import reader_of
from relmodel.training.presets import Config, flatten, read_config
from relmodel.training.spec import Ability

RUNS = Path("runs")


class _Advice(NamedTuple):
    """For a user whose run lacks an ability."""

    fault: str
    shipped_run: str
    model: str


_ADVICE: dict[Ability, _Advice] = {
    "generate": _Advice("reads pictures and makes none", f"{PRETRAINED}clevr", "grounded"),
    "edit": _Advice("cannot edit pictures", f"{PRETRAINED}clevr", "grounded"),
    "retrieve": _Advice("cannot score pictures", f"{PRETRAINED}clevr", "grounded"),
    "parse": _Advice("cannot parse pictures", f"{PRETRAINED}parser", "vctree"),
    "ask": _Advice("cannot answer questions", f"{PRETRAINED}parser", "vctree-vqa"),
}
_log = logging.getLogger("relc")


def load(
    run: str | Path | None = None, device: str = "auto", *, config: Config | None = None, model: str | None = None
) -> Model:
    """The averaged weights of a run: by default the newest under runs/, or else pretrained:clevr.

    `config` is a TOML file or a dict of sampler settings, which replace the run's in this model only.
    `model` is the "package.module:NAME" that the run was trained with; naming it allows importing it.
    """
    choose_device(device)
    if model:
        model_spec(model)
    run = usual_run() if run is None else run
    stored = RunConfig.read(locate(run))
    require(model in (None, stored.model), f"{run} is a run of {stored.model}, not of {model}.")
    require("judge" not in abilities(stored), f"{run} is a judge, not a model. Give it to 'relc eval --judge'.")
    return load_any(run, device, config)


def load_any(run: str | Path, device: str, config: Config | None = None) -> TrainedModel:
    """A model or a judge."""
    folder = locate(run)
    stored = RunConfig.read(folder)
    settings = settings_in_use(stored, config)
    with torch.random.fork_rng(devices=[]):  # Building a network draws weights; the caller's generator stays as it is.
        model = stored_spec(stored).model(settings, stored.vocabulary, stored.data.picture_size, choose_device(device))
    load_weights(folder, model.network)
    if reader := reader_of(model.network):
        reader.bank = TextBank.read(reader.settings, folder)
    return model


def settings_in_use(stored: RunConfig, config: Config | None = None) -> Any:
    """A run's settings, with the sampler settings that `config` has."""
    spec, changes = stored_spec(stored), read_config(config)
    source = "config" if isinstance(config, Mapping) else config
    known = [key for key in flatten(stored.settings) if spec.is_sampler_key(key)]
    offer = f"Those of {stored.model} are {', '.join(known)}." if known else f"{stored.model} has none."
    for key in flatten(changes):
        require(spec.is_sampler_key(key), f"{source}: only sampler settings can change, and '{key}' is none. {offer}")
    try:
        return from_plain(spec.settings, merge(stored.settings, changes))
    except RelcError as error:
        raise RelcError(f"{source}: {error}" if changes else str(error)) from None


def require_ability(run: str | Path, ability: Ability) -> None:
    fault, shipped, model = _ADVICE[ability]
    can = abilities(RunConfig.read(locate(run)))
    require("judge" not in can, f"{run} is a judge, not a model. Give it to 'relc eval --judge'.")
    require(ability in can, f"{run} {fault}. Use {shipped}, or train --model {model}.")


def shipped_samplers() -> dict[str, RunConfig]:
    configs = {name: RunConfig.read(folder) for name, folder in shipped_runs().items()}
    return {name: each for name, each in configs.items() if "generate" in abilities(each)}


def shipped_models_that_know(word: str) -> list[str]:
    return [name for name, each in shipped_samplers().items() if word in known_words(each.vocabulary)]


def usual_run(ability: Ability | None = None) -> str:
    """The newest run under runs/ that has the ability, or else shipped weights. None stands for any but judging."""
    wanted = {ability} if ability else _ADVICE.keys()
    for weights in sorted(RUNS.glob(f"*/{WEIGHTS_NAME}"), key=lambda path: -path.stat().st_mtime_ns):
        try:
            can = abilities(RunConfig.read(weights.parent))
        except UnavailableModel as error:
            _log.warning("Passing over %s. %s", weights.parent, error)
            continue
        if wanted & set(can):
            _log.info("Using the newest run, %s.", weights.parent)
            return str(weights.parent)
    shipped = _ADVICE[ability or "generate"].shipped_run
    _log.info("There is no suitable run under %s/, so this uses the shipped weights %s.", RUNS, shipped)
    return shipped
