"""Times the batched TreeLSTM beside one that makes a call for each node."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from datagen.core.errors import require_range
from datagen.core.progress import Progress, unwatched
from relmodel.parser.recursion import recursive
from relmodel.parser.tree_lstm import Bidirectional, Levels
from relmodel.parser.trees import binary, grow
from relmodel.training.devices import choose_device
from relmodel.training.randomness import Draws

_SCENES, _OBJECTS = 64, 10
_WIDTHS = {"cpu": 128, "paper": 512}  # By preset.


def bench_treelstm(n: int = 8, device: str = "auto", progress: Progress = unwatched) -> list[dict[str, Any]]:
    """Forward and backward, in float32: the median of `n` turns, after one to warm up."""
    require_range("--n", n, 1, 1000)
    hardware, rows = choose_device(device), list[dict[str, Any]]()
    for preset, width in _WIDTHS.items():
        turn, turns = _turn(width, hardware), []
        for done in range(n + 1):
            progress(len(rows) * (n + 1) + done, len(_WIDTHS) * (n + 1))
            turns.append(turn())
        ours, baseline = map(statistics.median, zip(*turns[1:], strict=True))
        figures = {"ours": ours, "baseline": baseline, "unit": "s/batch", "speedup": baseline / ours}
        rows.append({"name": f"treelstm {preset}", **figures, "width": width, "n": n})
    return rows


def _turn(width: int, device: torch.device) -> Callable[[], tuple[float, float]]:
    draws, present = Draws(0, device), torch.ones(_SCENES, _OBJECTS, dtype=torch.bool, device=device)
    scores = draws.uniform((_SCENES, _OBJECTS, _OBJECTS))
    forest = binary(grow(scores + scores.mT, present), present)
    lstm, inputs = Bidirectional(width, width, True, True).to(device), draws.normal((_SCENES * _OBJECTS, width))

    def seconds(run: Callable[[], Tensor]) -> float:
        started = time.perf_counter()
        torch.autograd.grad(run().square().sum(), list(lstm.parameters()))[0].sum().item()  # Waits for the device.
        return time.perf_counter() - started

    return lambda: (
        seconds(lambda: lstm(inputs, Levels.of(forest, device))),
        seconds(lambda: recursive(lstm, inputs, forest)),
    )
