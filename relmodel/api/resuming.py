"""Decides whether a command goes on with the run that is in its folder."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from datagen.core.settings import from_plain, merge, require_same, to_plain
from relmodel.api.registry import model_spec
from relmodel.core.run_folder import CONFIG_NAME, RunConfig
from relmodel.training.checkpoint import has_checkpoint
from relmodel.training.corpus import Corpus
from relmodel.training.presets import TrainingPlan, flatten, unflatten

_log = logging.getLogger("relc")


def begun_run(folder: Path) -> RunConfig | None:
    return RunConfig.read(folder) if (folder / CONFIG_NAME).is_file() and has_checkpoint(folder) else None


def scenes_trained_on(stored: RunConfig, corpus: Corpus) -> Corpus:
    """A run keeps to the scenes that it began with, so that its fingerprint and the order of its batches stay true."""
    earlier = corpus.as_of(stored.data.fingerprint)
    if corpus.fingerprint != earlier.fingerprint == stored.data.fingerprint:
        _log.info(
            "The data has been extended. This run keeps to the %s scenes that it began with; another --out takes all.",
            f"{sum(len(each[earlier.split]) for each in earlier.sets):,}",
        )
    return earlier


def resumed_config(folder: Path, stored: RunConfig, plan: TrainingPlan, corpus: Corpus, seed: int) -> RunConfig:
    """The stored config with the command's sampler settings. It refuses a command that asks for anything else.

    The stored settings take the preset's place, so the run goes on as it was made even if the preset has changed.
    """
    require_same(
        folder,
        _identity(stored.model, stored.preset, stored.seed, stored.data.fingerprint),
        _identity(plan.model, plan.preset, seed, corpus.fingerprint),
    )
    spec = model_spec(plan.model)
    made: Any = from_plain(spec.settings, stored.settings)
    changes = merge(_withdrawn_changes(stored, plan), plan.changes)
    asked = replace(plan, base=to_plain(made), changes=changes).settings
    sampler = {key: value for key, value in flatten(to_plain(asked)).items() if spec.is_sampler_key(key)}
    made = from_plain(spec.settings, merge(to_plain(made), unflatten(sampler)))
    if asked != made:  # Fitting to the data may still make them the same.
        require_same(folder, to_plain(spec.fitted(made, corpus)), to_plain(spec.fitted(asked, corpus)))
    return replace(stored, settings=to_plain(made))


def _identity(model: str, preset: str, seed: int, fingerprint: str) -> dict[str, Any]:
    return {"model": model, "preset": preset, "seed": seed, "the data's fingerprint": fingerprint}


def _withdrawn_changes(stored: RunConfig, plan: TrainingPlan) -> dict[str, Any]:
    """The preset's value of each setting that the first command changed and this one does not."""
    spec, repeated = model_spec(plan.model), flatten(plan.changes)
    withdrawn = {key for key in stored.changed if key not in repeated and not spec.is_sampler_key(key)}
    usual = flatten(to_plain(replace(plan, changes={}).settings)) if withdrawn else {}
    return unflatten({key: value for key, value in usual.items() if key in withdrawn})
