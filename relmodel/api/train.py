"""From the options of `relc train` to what is trained, and where."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from datagen.core.errors import require, require_range
from datagen.core.progress import Progress, unwatched
from datagen.core.settings import merge
from datagen.store.dataset import Dataset, open_dataset
from relmodel.api.launch import launch
from relmodel.api.load import RUNS
from relmodel.api.registry import model_spec, stored_spec
from relmodel.api.resuming import begun_run
from relmodel.core.calls import public_call
from relmodel.core.devices import choose_device
from relmodel.core.randomness import MAX_SEED
from relmodel.core.ranks import current_ranks
from relmodel.core.run_folder import locate
from relmodel.training import presets
from relmodel.training.corpus import Corpus
from relmodel.training.places import has_boxes, has_positions

_USUAL_MODEL, _PAPERS_MODEL, _ANSWERING_MODEL = "grounded", "ebm", "vctree-vqa"
_LEARNED = "learned"
_log = logging.getLogger("relc")


@public_call
def train(
    data: str | Path | Dataset | Sequence[str | Path | Dataset] = "data/clevr",
    out: str | Path | None = None,
    *,
    model: str | None = None,
    supervision: str | None = None,
    encoder: str | None = None,
    text_model: str | None = None,
    preset: str | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    device: str = "auto",
    config: presets.Config | None = None,
    init: str | Path | None = None,
    progress: Progress = unwatched,
) -> Path:
    """Trains a model, or goes on training it, and returns its folder. The arguments are the options of `relc train`."""
    require_range("--seed", seed, 0, MAX_SEED)
    require(data, "Name a data set to train on.")
    hardware = choose_device(device)
    sets = list(map(open_dataset, data if isinstance(data, list | tuple) else [data]))  # type: ignore[arg-type]
    dataset = sets[0]
    preset = preset or ("gpu" if hardware.type == "cuda" else "cpu")
    options = [
        ("--supervision", "supervision", supervision),
        ("--encoder", "encoder", encoder),
        ("--text-model", "text", {"model": str(text_model)} if text_model else None),
    ]
    changes = merge(presets.read_config(config), {key: value for _, key, value in options if value})
    model = model or _usual_model(dataset, locate(init) if init else out, preset, changes)
    spec = model_spec(model)
    for option, key, value in options:
        require(not value or spec.has_setting(key), f"{option} does not apply to --model {model}.")
    require(
        not (text_model and spec.has_setting("encoder") and _choice(changes, "encoder") in ("", _LEARNED)),
        "--text-model needs --encoder clip or clip-sentence.",
    )
    source = None if isinstance(config, Mapping) else config
    plan = presets.resolve(spec.settings, model, preset, dataset.manifest.world, changes, source, spec.presets)
    if minutes is not None or steps is not None:
        plan = replace(plan, schedule=replace(plan.schedule, minutes=minutes, steps=steps))
    folder = Path(out or RUNS / _run_name(dataset, model, changes))
    launch(plan, Corpus(sets, "train"), folder, seed, hardware, progress, current_ranks(), str(init) if init else None)
    return folder


def _choice(changes: Mapping[str, Any], key: str) -> str:
    return str(changes.get(key, "")).lower()


def _run_name(data: Dataset, model: str, changes: Mapping[str, Any]) -> str:
    parts = [data.path.resolve().name, model.rpartition(":")[2].lower()]
    if _choice(changes, "supervision") == "captions":
        parts.append("captions")
    if (encoder := _choice(changes, "encoder")) not in ("", _LEARNED):
        parts.append(encoder)
    return "-".join(parts)


def _usual_model(data: Dataset, run: str | Path | None, preset: str, changes: Mapping[str, Any]) -> str:
    """The grounded model, unless `run` holds another, or the rest of the command can only mean another."""
    if run and (stored := begun_run(Path(run))):
        stored_spec(stored)  # Refuses a module that the user has not named.
        return stored.model
    if "supervision" in changes:
        return _USUAL_MODEL
    scene = data.split("train")[0]
    if scene.questions and not scene.objects:
        _log.info("%s has questions, and no objects, so this trains --model %s.", data.path, _ANSWERING_MODEL)
        return _ANSWERING_MODEL
    if not (has_positions(scene) or has_boxes(scene)):
        _log.info("%s has neither positions nor boxes, so this trains --model %s.", data.path, _PAPERS_MODEL)
        if scene.objects:
            _log.info("--model %s learns from the captions alone, and draws far better pictures.", _USUAL_MODEL)
        return _PAPERS_MODEL
    if reason := _reason_for_papers_model(preset, changes):
        _log.info("%s, so this trains --model %s.", reason, _PAPERS_MODEL)
        return _PAPERS_MODEL
    return _USUAL_MODEL


def _reason_for_papers_model(preset: str, changes: Mapping[str, Any]) -> str | None:
    if preset == "paper":
        return "The paper preset is the paper's model's"
    if _choice(changes, "encoder") == "clip-sentence":
        return "Only the paper's model reads whole sentences"
    for key in changes:
        if not model_spec(_USUAL_MODEL).has_setting(key) and model_spec(_PAPERS_MODEL).has_setting(key):
            return f"Only the paper's model has the setting '{key}'"
    return None
