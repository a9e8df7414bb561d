"""From the options of `relc train` to what is trained, and where."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from datagen.core.errors import require, require_range
from datagen.core.progress import Progress, unwatched
from datagen.core.settings import merge, read_toml
from datagen.store.dataset import Dataset, open_dataset
from relmodel.api.launch import launch
from relmodel.api.load import RUNS
from relmodel.api.registry import family
from relmodel.core.devices import choose_device
from relmodel.core.kinds import ANSWERER, EBM, GROUNDED, SENTENCE_GANS
from relmodel.core.randomness import MAX_SEED
from relmodel.core.ranks import current_ranks
from relmodel.core.run_folder import CONFIG_NAME, RunConfig
from relmodel.training import presets
from relmodel.training.corpus import Corpus
from relmodel.training.loop import has_checkpoint
from relmodel.training.places import has_boxes, has_positions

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
    launch(course, Corpus(sets, "train"), folder, seed, hardware, progress, current_ranks())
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
