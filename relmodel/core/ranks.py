"""The processes that torchrun has started for one command, and what they tell each other."""

import os
import signal
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NoReturn

import torch
from torch import Tensor, distributed

from datagen.core.errors import RankFailure, is_out_of_memory, require
from relmodel.core.devices import choose_device

_TIMEOUT = timedelta(hours=12)  # The others wait while the writer renders, trains a judge or draws samples.
_LOST = "Another rank has stopped, or the job was ended."


@dataclass(frozen=True)
class Ranks:
    """This process's place among them. Every rank has to call these methods in the same order."""

    index: int = 0
    count: int = 1

    @property
    def writes(self) -> bool:
        return self.index == 0

    def gathered(self, value: Any) -> list[Any]:
        """Each rank's value, by an all-gather, which is also a barrier."""
        values = [value] * self.count
        if self.count > 1:
            with _reporting_lost_ranks():
                distributed.all_gather_object(values, value)
        return values

    def mean(self, values: Sequence[float]) -> list[float]:
        return (self._summed(torch.tensor(values, dtype=torch.float64)) / self.count).tolist()

    def average_gradients(self, weights: Iterable[Tensor]) -> None:
        """One all-reduce. DistributedDataParallel cannot do this: a step calls a network many times, in parts."""
        if self.count == 1:
            return
        weights = list(weights)
        # A weight that no rank has used keeps no gradient, so that the optimiser leaves it alone.
        uses = self.mean([each.grad is not None for each in weights])
        used = [each for each, use in zip(weights, uses, strict=True) if use]
        if not used:
            return
        gradients = [torch.zeros_like(each) if each.grad is None else each.grad for each in used]
        means = self._summed(torch.cat([each.flatten() for each in gradients])).div_(self.count)
        for weight, gradient, mean in zip(used, gradients, means.split([each.numel() for each in used]), strict=True):
            weight.grad = gradient.copy_(mean.view_as(gradient))

    @contextmanager
    def writer_first(self) -> Iterator[None]:
        """The other ranks enter once rank 0, which writes, has left."""
        if not self.writes:
            self.gathered(None)
        yield
        if self.writes:
            self.gathered(None)

    def _summed(self, tensor: Tensor) -> Tensor:
        if self.count > 1:
            with _reporting_lost_ranks():
                distributed.all_reduce(tensor)
        return tensor


ALONE = _current = Ranks()


def current_ranks() -> Ranks:
    """`ALONE` outside `joined`, so that a user's own torchrun job can call relmodel from any one of its ranks."""
    return _current


@contextmanager
def joined(device: str) -> Iterator[Ranks]:
    """Sets up the process group, if torchrun has started other ranks."""
    global _current
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or not {"RANK", "MASTER_ADDR"} <= os.environ.keys():
        yield ALONE
        return
    # Optimisers and torchvision import this. Imported once the group exists, it keeps it as a default argument. The
    # group's threads then outlive it, and one that frees a tensor while Python shuts down aborts the process.
    import torch.distributed.nn  # noqa: F401

    backend = _claim_device(choose_device(device))
    usual_handler = signal.signal(signal.SIGTERM, _raise_rank_failure)
    with _reporting_lost_ranks():
        distributed.init_process_group(backend, timeout=_TIMEOUT)
    _current, is_finished = Ranks(distributed.get_rank(), distributed.get_world_size()), False
    try:
        yield _current
        _current.gathered(None)
        is_finished = True
    finally:
        if is_finished or backend == "gloo":  # After a failure, NCCL would wait for the other ranks.
            distributed.destroy_process_group()
        _current = ALONE
        signal.signal(signal.SIGTERM, usual_handler)


def _claim_device(device: torch.device) -> str:
    """Returns the backend. Small messages stay on the CPU, where they do not wait for the GPU."""
    require(device.type != "mps", "Apple's GPU cannot be shared among ranks. Leave out torchrun, or use --device cpu.")
    if device.type == "cpu":
        return "gloo"
    slot, gpus = int(os.environ.get("LOCAL_RANK", 0)), torch.cuda.device_count()
    require(slot < gpus, f"This machine has {gpus} GPUs, and more ranks. Use --nproc-per-node {gpus}.")
    torch.cuda.set_device(slot)
    return "cpu:gloo,cuda:nccl"


def _raise_rank_failure(*_: Any) -> NoReturn:
    raise RankFailure(_LOST)


@contextmanager
def _reporting_lost_ranks() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if isinstance(error, RankFailure) or is_out_of_memory(error):
            raise
        raise RankFailure(f"{_LOST} ({str(error).splitlines()[0]})") from error
