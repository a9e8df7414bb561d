"""From a run folder to a model."""

import logging
from pathlib import Path

import torch

from datagen.core.errors import require
from datagen.core.settings import from_plain
from relmodel.families import family
from relmodel.model import Model
from relmodel.training.devices import choose_device
from relmodel.training.run_folder import WEIGHTS_NAME, RunConfig, load_weights

RUNS = Path("runs")
_log = logging.getLogger("relc")


def load(run: str | Path | None = None, device: str = "auto") -> Model:
    """The averaged weights of a run: by default the newest under runs/."""
    hardware, folder = choose_device(device), find_run(run)
    config = RunConfig.read(folder)
    kind = family(config.model)
    with torch.random.fork_rng(devices=[]):  # Building a network draws weights; the caller's generator stays as it is.
        model = kind.model(
            from_plain(kind.settings, config.settings), config.vocabulary, config.data.picture_size, hardware
        )
    load_weights(folder, model.network)
    return model


def find_run(run: str | Path | None) -> Path:
    if run is not None:
        require(not str(run).startswith("pretrained:"), "This version ships no weights. Make a run with 'relc train'.")
        return Path(run)
    found = list(RUNS.glob(f"*/{WEIGHTS_NAME}"))
    require(found, f"There is no run under {RUNS}/. Make one with 'relc train', or name one with --run.")
    newest = max(found, key=lambda path: path.stat().st_mtime_ns).parent
    _log.info("Using the newest run, %s.", newest)
    return newest
