"""From a run folder to a model."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import torch

from datagen.core.errors import RelcError, require
from datagen.core.settings import from_plain, merge, to_plain
from relmodel.api.picture_checks import picture_check
from relmodel.api.registry import UnavailableModel, abilities, model_spec, stored_spec
from relmodel.core.calls import public_call
from relmodel.core.devices import choose_device
from relmodel.core.model import Model, TrainedModel
from relmodel.core.run_folder import (
    PRETRAINED,
    TRAIN_AGAIN,
    WEIGHTS_NAME,
    LoadedRun,
    RunConfig,
    load_weights,
    locate,
    shipped_runs,
    steps_trained,
)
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
    return load_any(choose_run(None, run, model, device), device, config)


@public_call
def load_any(run: str | Path, device: str, config: Config | None = None) -> TrainedModel:
    """A model or a judge."""
    folder = locate(run)
    stored = RunConfig.read(folder)
    settings = _settings_in_use(stored, config)
    with torch.random.fork_rng(devices=[]):  # Building a network draws weights; the caller's generator stays as it is.
        model = stored_spec(stored).model(settings, stored.vocabulary, stored.data.picture_size, choose_device(device))
    if load_weights(folder, model.network) == 0:
        _log.warning("%s stopped at step 0 and has learned nothing. Repeat its 'relc train' command.", run)
    if reader := reader_of(model.network):
        text_model = stored.find_text_model(folder, reader.settings.model)
        reader.bank = TextBank.read(replace(reader.settings, model=text_model), folder)
    in_use = replace(stored, settings=to_plain(settings))
    model.loaded_run = LoadedRun(str(run), in_use, choose_device(device).type)
    model.picture_check = picture_check(str(run), folder, stored)
    return model


def _settings_in_use(stored: RunConfig, config: Config | None = None) -> Any:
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


def choose_run(
    ability: Ability | None, run: str | Path | None = None, model: str | None = None, device: str = "auto"
) -> str | Path:
    """`run`, or else the usual one, checked to have the ability. The other arguments are those of `load`."""
    choose_device(device)
    if model:
        model_spec(model)
    run = usual_run(ability, model) if run is None else run
    stored = RunConfig.read(locate(run))
    require(not model or model == stored.model, f"{run} is a run of {stored.model}, not of {model}.")
    can = abilities(stored)
    require("judge" not in can, f"{run} is a judge, not a model. Give it to 'relc eval --judge'.")
    if ability and ability not in can:
        fault, shipped, trainable = _ADVICE[ability]
        raise RelcError(f"{run} {fault}. Use {shipped}, or train --model {trainable}.")
    return run


def shipped_samplers() -> dict[str, RunConfig]:
    configs = {name: RunConfig.read(folder) for name, folder in shipped_runs().items()}
    return {name: each for name, each in configs.items() if "generate" in abilities(each)}


def usual_run(ability: Ability | None = None, model: str | None = None) -> str:
    """The newest trained run under runs/ that has the ability, or else shipped weights. None is any but judging."""
    wanted = {ability} if ability else _ADVICE.keys()
    for weights in sorted(RUNS.glob(f"*/{WEIGHTS_NAME}"), key=lambda path: -path.stat().st_mtime_ns):
        folder, stored = weights.parent, RunConfig.read(weights.parent)
        try:
            if (model and model != stored.model) or not wanted & set(abilities(stored)):
                continue
        except UnavailableModel as error:
            _log.warning("Passing over %s. %s", folder, error)
            continue
        if steps_trained(folder, TRAIN_AGAIN):
            _log.info("Using the newest run, %s.", folder)
            return str(folder)
        _log.warning("Passing over %s, which stopped at step 0.", folder)
    shipped = _ADVICE[ability or "generate"].shipped_run
    _log.info("There is no suitable run under %s/, so this uses the shipped weights %s.", RUNS, shipped)
    return shipped
