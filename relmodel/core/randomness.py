"""Random tensors from generators that the caller names. Nothing draws from global state."""

import copy
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from relmodel.core.devices import upload
from relmodel.core.ranks import Ranks

MAX_SEED = 2**63 - 1


def mixed_seed(*numbers: int) -> int:
    """A seed that is a hash of these numbers."""
    return int(np.random.SeedSequence(numbers).generate_state(1, np.uint64)[0] >> np.uint64(1))


class RandomGenerator:
    """One generator for a whole batch, on the device."""

    def __init__(self, seed: int, device: torch.device) -> None:
        self._device = device
        self._generator = torch.Generator(device).manual_seed(seed)

    def normal(self, shape: Sequence[int]) -> Tensor:
        return self._draw(torch.randn, shape)

    def uniform(self, shape: Sequence[int]) -> Tensor:
        return self._draw(torch.rand, shape)

    def gumbel(self, shape: Sequence[int]) -> Tensor:
        """Gumbel noise. Added to logits, it makes their argmax a sample of their softmax."""
        return -(-self.uniform(shape).clamp(min=1e-20).log()).log()

    def dropout(self, shape: Sequence[int], share: float) -> Tensor:
        """An inverted dropout mask, which is 0 with the probability `share`."""
        return (self.uniform(shape) >= share) / (1 - share)

    def _draw(self, kind: Callable[..., Tensor], shape: Sequence[int]) -> Tensor:
        return kind(tuple(shape), generator=self._generator, device=self._device)


class RankGenerator(RandomGenerator):
    """This rank's rows of what one process would draw for the batches of all."""

    def __init__(self, seed: int, device: torch.device, ranks: Ranks) -> None:
        super().__init__(seed, device)
        self._ranks = ranks

    def _draw(self, kind: Callable[..., Tensor], shape: Sequence[int]) -> Tensor:
        return super()._draw(kind, (self._ranks.count, *shape))[self._ranks.index]


class PerSampleGenerator(RandomGenerator):
    """One generator for each row, on the CPU, so that a sample's noise depends on neither its batch nor the device."""

    def __init__(self, seeds: Sequence[int], device: torch.device) -> None:
        self._device = device
        self._generators = [torch.Generator().manual_seed(mixed_seed(seed)) for seed in seeds]

    def __getitem__(self, rows: slice) -> "PerSampleGenerator":
        """The generators of some rows, which go on where they are."""
        part = copy.copy(self)
        part._generators = self._generators[rows]
        return part

    def _draw(self, kind: Callable[..., Tensor], shape: Sequence[int]) -> Tensor:
        return upload(torch.stack([kind(tuple(shape[1:]), generator=row) for row in self._generators]), self._device)
