"""The batched TreeLSTM, beside one that makes a call for each node."""

import torch
from torch import Tensor

from relmodel.benchmarks.timing import Row, Timer, Workload
from relmodel.core.randomness import RandomGenerator
from relmodel.models.vctree.recursion import recursive
from relmodel.models.vctree.tree_lstm import BiTreeLSTM, Levels
from relmodel.models.vctree.trees import left_child_right_sibling, prim

_SCENES, _OBJECTS = 64, 10
_WIDTHS = {"cpu": 128, "paper": 512}  # By preset.


def bench_treelstm(timer: Timer) -> list[Row]:
    """Forward and backward."""
    return [
        timer.compare(f"treelstm {preset}", "s/batch", *_workloads(width, timer.device), in_float32=True)
        | {"width": width}
        for preset, width in _WIDTHS.items()
    ]


def _workloads(width: int, device: torch.device) -> tuple[Workload, Workload]:
    rng, present = RandomGenerator(0, device), torch.ones(_SCENES, _OBJECTS, dtype=torch.bool, device=device)
    scores = rng.uniform((_SCENES, _OBJECTS, _OBJECTS))
    forest = left_child_right_sibling(prim(scores + scores.mT, present), present)
    lstm, inputs = BiTreeLSTM(width, width, True, True).to(device), rng.normal((_SCENES * _OBJECTS, width))

    def differentiate(outputs: Tensor) -> None:
        torch.autograd.grad(outputs.square().sum(), list(lstm.parameters()))

    return (
        Workload(lambda: differentiate(lstm(inputs, Levels.of(forest, device)))),
        Workload(lambda: differentiate(recursive(lstm, inputs, forest))),
    )
