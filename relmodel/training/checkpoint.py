"""Saving and restoring all that a run needs to go on: weights, their EMA, the optimisers and the step."""

from pathlib import Path
from typing import NamedTuple

from torch import Tensor, nn

from relmodel.core.run_folder import STATE_NAME, WEIGHTS_NAME, load_state
from relmodel.core.tensor_files import read_tensors, write_tensors
from relmodel.training.learner import Learner


class TrainState(NamedTuple):
    """How far training has come."""

    step: int = 0
    seconds: float = 0.0
    scenes: int = 0  # That all ranks together have taken.


def has_checkpoint(folder: Path) -> bool:
    return (folder / STATE_NAME).exists() or (folder / WEIGHTS_NAME).exists()


def save_checkpoint(folder: Path, learner: Learner, ema: nn.Module, state: TrainState) -> None:
    """The state file holds the EMA too, so a kill between the two files costs nothing."""
    tensors = _prefixed("learner", learner.state_dict()) | _prefixed("average", ema.state_dict())
    for number, optimizer in enumerate(learner.optimizers):
        for index, moments in optimizer.state_dict()["state"].items():
            tensors |= _prefixed(f"optimizer{number}.{index}", moments)
    write_tensors(folder / STATE_NAME, tensors, state._asdict())
    write_tensors(folder / WEIGHTS_NAME, ema.state_dict(), state._asdict())


def restore_checkpoint(folder: Path, learner: Learner, ema: nn.Module, batch_size: int) -> TrainState:
    tensors, facts = read_tensors(folder / STATE_NAME, "Restore it from a copy, or train anew with another --out.")
    load_state(learner, _under("learner", tensors), folder)
    load_state(ema, _under("average", tensors), folder)
    for number, optimizer in enumerate(learner.optimizers):
        moments: dict[int, dict[str, Tensor]] = {}
        for key, tensor in _under(f"optimizer{number}", tensors).items():
            index, name = key.split(".")
            moments.setdefault(int(index), {})[name] = tensor.clone()
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
    return TrainState(int(facts["step"]), facts["seconds"], int(facts.get("scenes", facts["step"] * batch_size)))


def _prefixed(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {f"{prefix}.{name}": tensor for name, tensor in tensors.items()}


def _under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {
        name.removeprefix(f"{prefix}."): tensor for name, tensor in tensors.items() if name.startswith(f"{prefix}.")
    }
