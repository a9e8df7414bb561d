"""From runs and loaded models to what an evaluation scores, and to the data that it scores them on."""

import hashlib
import inspect
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from datagen.core.errors import require
from datagen.core.machine import versions
from datagen.core.settings import to_plain
from datagen.store.dataset import Dataset
from relmodel.api.load import load
from relmodel.api.provenance import SceneSource, training_sources
from relmodel.core.devices import choose_device
from relmodel.core.model import TrainedModel
from relmodel.core.run_folder import PRETRAINED, LoadedRun, RunConfig, locate
from relmodel.core.tensor_files import checksum
from relmodel.core.text.bank import BANK_NAME
from relmodel.core.text.readers import reader_of
from relmodel.evaluation.evaluated_model import ABILITIES, EvaluatedModel
from relmodel.models.hub.loading import HUB_PREFIX, load_hub_model
from relmodel.training.presets import Config, read_config

_DEFAULT_DATA = Path("data/clevr")
_METHODS = {"generate", "edit", "energy", "retrieve", "parse", "ask"}
_log = logging.getLogger("relc")


def open_models(given: Sequence[Any], device: str, config: Config | None) -> list[EvaluatedModel]:
    """Each is a run, which is loaded with the sampler settings `config`, or an object that is taken as it is."""
    models: dict[str, EvaluatedModel] = {}
    for each in given:
        if is_hub_name(each):
            require(config is None, f"--config sets a run's sampler, and {each} has none.")
            models[str(each)] = _hub_model(str(each), device)
            continue
        if isinstance(each, str | Path):
            facts = {"config": changes} if (changes := read_config(config)) else {}
            models[str(each)] = evaluated(str(each), load(each, device, config=config), facts)
            continue
        require(config is None, "config applies to runs. For a loaded model, give it to relmodel.load.")
        name = type(each).__name__
        model = evaluated(f"{name} {len(models) + 1}" if name in models else name, each)
        is_able = any(map(model.can, ABILITIES))
        require(is_able, f"{each!r} is no model: it has none of generate, edit, energy, retrieve, parse and ask.")
        models[model.name] = model
    return list(models.values())


def is_hub_name(run: Any) -> bool:
    return isinstance(run, str | Path) and str(run).startswith(HUB_PREFIX)


def evaluated(name: str, model: Any, facts: dict[str, Any] | None = None) -> EvaluatedModel:
    facts = facts or {}
    if isinstance(model, TrainedModel) and (reader := reader_of(model.network)):
        facts["text_model"] = reader.settings.model
    return EvaluatedModel(name, model, _identity(model), facts)


def runs_of(models: Sequence[EvaluatedModel]) -> list[LoadedRun]:
    """Of those that `load` made."""
    return [run for each in models if (run := _loaded_run(each.model))]


def default_data(runs: Sequence[str | Path]) -> Path:
    """What the first run was trained on."""
    paths = [RunConfig.read(locate(run)).find_data(locate(run)) for run in runs if not is_hub_name(run)]
    if len({path.resolve() for path in paths}) > 1:
        _log.info("The runs were trained on different data. All are scored on %s; --data names another.", paths[0])
    return paths[0] if paths else _DEFAULT_DATA


def check_data(run: LoadedRun, data: Dataset, split: str) -> None:
    """Warns if `data` has taken the place of what the run trained on, or if `split` holds its training scenes."""
    card, is_shipped = run.config.data, run.name.startswith(PRETRAINED)
    fingerprints = card.fingerprint.split("+")
    if not any(data.manifest.rows_with_fingerprint(card.split, each) for each in fingerprints):
        if not is_shipped and run.config.find_data(locate(run.name)).resolve() == data.path.resolve():
            message = "%s has changed since %s trained on it: its fingerprint is %s, and was %s."
            _log.warning(message, data.path, run.name, data.manifest.fingerprint(card.split), fingerprints[0])
        elif card.look and data.manifest.look and card.look != data.manifest.look and not card.others:
            _log.warning("%s was trained on scenes that look different from those of %s.", run.name, data.path)
        elif not is_shipped:
            _log.info("%s was trained on %s, and is scored on %s.", run.name, card.path, data.path)
    scored = SceneSource.of(data, split)
    if any(source.overlaps(scored) for source in training_sources(run.name, run.config)):
        _log.warning(
            "%s has trained on scenes of the %s split of %s, which it is scored on.", run.name, split, data.path
        )


def _hub_model(run: str, device: str) -> EvaluatedModel:
    model = load_hub_model(run, chosen := choose_device(device))
    source, folder = Path(inspect.getfile(type(model))), Path(run.removeprefix(HUB_PREFIX))
    identity = {
        "weights": checksum(model.network.state_dict()),
        "model": run,
        "device": chosen.type,
        "versions": versions("relc", "torch", "transformers", "open_clip_torch"),
        "files": _digests([*sorted(source.parent.glob("*.py")), *sorted(folder.glob("*.j*"))]),  # JSON and Jinja.
    }
    return EvaluatedModel(run, model, identity)


def _digests(files: Sequence[Path]) -> list[str]:
    return [hashlib.sha256(path.read_bytes()).hexdigest() for path in files if path.is_file()]


def _loaded_run(model: Any) -> LoadedRun | None:
    run = getattr(model, "loaded_run", None)
    return run if isinstance(model, TrainedModel) and isinstance(run, LoadedRun) else None


def _identity(model: Any) -> dict[str, Any] | None:
    """All that decides a loaded run's answers. Of any other object we cannot tell whether it has changed."""
    run = _loaded_run(model)
    if not run or _METHODS & vars(model).keys():
        return None
    source = Path(inspect.getsourcefile(type(model)) or "")
    files = [*sorted(source.parent.glob("*.py")), locate(run.name) / BANK_NAME]
    return {
        "weights": checksum(model.network.state_dict()),
        "model": run.config.model,
        "settings": run.config.settings,
        "vocabulary": to_plain(run.config.vocabulary),
        "picture_size": run.config.data.picture_size,
        "device": run.device,
        "versions": versions("relc", "torch"),
        "files": _digests(files),
    }
