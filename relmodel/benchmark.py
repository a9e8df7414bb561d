"""Times one picture from the shipped weights beside one from the paper's model."""

import logging
import statistics
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch

from datagen.core.errors import require_range
from datagen.core.progress import Progress, unwatched
from datagen.core.vocabulary import Vocabulary
from relmodel.energy.model import EnergyModel
from relmodel.energy.settings import EnergySettings
from relmodel.kinds import EBM
from relmodel.loading import load
from relmodel.model import Model
from relmodel.training import presets
from relmodel.training.devices import choose_device, describe
from relmodel.training.run_folder import PRETRAINED

_RELATIONS = (
    "a red cube left of a blue sphere",
    "the blue sphere behind a green cylinder",
    "a yellow sphere right of the green cylinder",
    "a gray cube behind the red cube",
    "the red cube in front of the blue sphere",
    "the green cylinder right of the red cube",
    "the yellow sphere in front of the gray cube",
    "the gray cube left of the green cylinder",
)
_DESCRIPTIONS = {count: " and ".join(_RELATIONS[:count]) for count in (3, 1, 8)}  # The headline first.
_TIMED_STEPS = 3
_log = logging.getLogger("relc")


def bench_generate(n: int = 8, device: str = "auto", progress: Progress = unwatched) -> list[dict[str, Any]]:
    """A row for three relations, one and eight. Ours is the median of `n` pictures, each made on its own."""
    require_range("--n", n, 1, 1000)
    model, hardware = load(f"{PRETRAINED}clevr", device), choose_device(device)
    assert model.vocabulary
    _seconds(model, 0)
    # In turns, so that a change in the machine's speed meets all three.
    turns = [_seconds(model, seed) for seed in range(n)]
    ours = {count: statistics.median(turn[count] for turn in turns) for count in _DESCRIPTIONS}

    paper = presets.resolve(EnergySettings, EBM, "paper", "clevr", {}).settings
    steps = paper.sampling.rounds * paper.sampling.round_steps + paper.sampling.final_steps
    _log.info("On %s. The baseline is %d of the paper's %d steps, scaled up.", describe(hardware), _TIMED_STEPS, steps)
    progress(0, 1 + _TIMED_STEPS)
    _seconds(_shortened(paper, 1, model.vocabulary, hardware), 0)
    progress(1, 1 + _TIMED_STEPS)
    theirs = _seconds(_shortened(paper, _TIMED_STEPS, model.vocabulary, hardware), 0)
    return [
        {
            "name": f"generate {count} relation{'s' * (count > 1)}",
            "ours": ours[count],
            "baseline": (baseline := theirs[count] * steps / _TIMED_STEPS),
            "unit": "s/picture",
            "speedup": baseline / ours[count],
            "cost": ours[count] / ours[1],
            "relations": count,
            "n": n,
            "baseline_steps": steps,
            "baseline_steps_timed": _TIMED_STEPS,
            "device": describe(hardware),
        }
        for count in _DESCRIPTIONS
    ]


def _shortened(paper: EnergySettings, steps: int, vocabulary: Vocabulary, device: torch.device) -> Model:
    """Untrained, which costs the same."""
    settings = replace(paper, sampling=replace(paper.sampling, rounds=0, final_steps=steps))
    return EnergyModel(settings, vocabulary, (paper.image_size, paper.image_size), device)


def _seconds(model: Model, seed: int) -> Mapping[int, float]:
    """For one picture of each description."""
    seconds = {}
    for count, text in _DESCRIPTIONS.items():
        started = time.perf_counter()
        model.generate(text, 1, seed)
        seconds[count] = time.perf_counter() - started
    return seconds
