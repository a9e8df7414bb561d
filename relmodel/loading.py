"""From a run folder to a model."""

import logging
from pathlib import Path

import torch

from datagen.core.errors import require, require_choice
from datagen.core.parser import known_words
from datagen.core.settings import from_plain
from relc_assets import ASSETS
from relmodel.families import JUDGES, family
from relmodel.model import Model
from relmodel.training.devices import choose_device
from relmodel.training.learner import TrainedModel
from relmodel.training.run_folder import CONFIG_NAME, WEIGHTS_NAME, RunConfig, load_weights

RUNS, SHIPPED = Path("runs"), ASSETS / "pretrained"
PRETRAINED = "pretrained:"
_USUAL_RUN = f"{PRETRAINED}clevr"
_log = logging.getLogger("relc")


def load(run: str | Path | None = None, device: str = "auto") -> Model:
    """The averaged weights of a run: by default the newest under runs/, or else pretrained:clevr."""
    choose_device(device)
    folder = find_run(run)
    require(not _is_judge(folder), f"{run} is a judge, not a model. Give it to 'relc eval --judge'.")
    return load_any(folder, device)


def load_any(run: str | Path, device: str) -> TrainedModel:
    """A model or a judge."""
    folder = find_run(run)
    config = RunConfig.read(folder)
    kind = family(config.model)
    with torch.random.fork_rng(devices=[]):  # Building a network draws weights; the caller's generator stays as it is.
        settings: object = from_plain(kind.settings, config.settings)
        model = kind.model(settings, config.vocabulary, config.data.picture_size, choose_device(device))
    load_weights(folder, model.network)
    return model


def shipped_runs() -> dict[str, Path]:
    """By the name that --run and --judge take."""
    return {f"{PRETRAINED}{path.parent.name}": path.parent for path in sorted(SHIPPED.glob(f"*/{CONFIG_NAME}"))}


def shipped_models_that_know(word: str) -> list[str]:
    configs = {name: RunConfig.read(folder) for name, folder in shipped_runs().items()}
    return [name for name, each in configs.items() if each.model not in JUDGES and word in known_words(each.vocabulary)]


def find_run(run: str | Path | None) -> Path:
    run = usual_run() if run is None else run
    if str(run).startswith(PRETRAINED):
        require_choice("shipped run", str(run), shipped_runs())
        return shipped_runs()[str(run)]
    return Path(run)


def usual_run() -> str:
    """The newest under runs/, or else the shipped weights of clevr."""
    for weights in sorted(RUNS.glob(f"*/{WEIGHTS_NAME}"), key=lambda path: -path.stat().st_mtime_ns):
        if not _is_judge(weights.parent):
            _log.info("Using the newest run, %s.", weights.parent)
            return str(weights.parent)
    _log.info("There is no run under %s/, so this uses the shipped weights %s.", RUNS, _USUAL_RUN)
    return _USUAL_RUN


def _is_judge(folder: Path) -> bool:
    return RunConfig.read(folder).model in JUDGES
