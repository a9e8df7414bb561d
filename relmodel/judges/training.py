"""What training the two judges has in common."""

import math
import random
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from datagen.core.errors import require, require_range
from datagen.core.vocabulary import PREDICATES, Vocabulary
from datagen.store.rows import Labels
from relmodel.core.devices import fast_precision
from relmodel.core.randomness import RandomGenerator
from relmodel.judges.distortion import Distorted, Distortion
from relmodel.training.batches import Batch
from relmodel.training.learner import Learner, as_figures

_WARM_UP_STEPS, _LAST_RATE = 50, 0.01


@dataclass(frozen=True, kw_only=True)
class JudgeSettings:
    image_size: int = 64
    width: int = 64
    batch_size: int = 32
    learning_rate: float = 3e-3
    decay_steps: int = 20_000  # The rate falls along a cosine for this long.
    weight_decay: float = 0.05
    average_decay: float = 0.995
    distortion: Distortion = Distortion()

    def __post_init__(self) -> None:
        require_range("image_size", self.image_size, 16, 512)
        require(self.image_size % 8 == 0, "image_size must be a multiple of 8.")
        require_range("width", self.width, 4, 1024)
        require_range("batch_size", self.batch_size, 2, 4096)
        require_range("decay_steps", self.decay_steps, 1, 10**9)
        require_range("weight_decay", self.weight_decay, 0, 1)
        require_range("average_decay", self.average_decay, 0, 0.999999)
        require(self.learning_rate > 0, "learning_rate must be above 0.")


class JudgeLearner(Learner):
    steps_taken: Tensor

    def __init__(self, network: nn.Module, settings: JudgeSettings, words: Vocabulary, device: torch.device) -> None:
        super().__init__()
        self.network, self._settings, self._vocabulary, self._device = network, settings, words, device
        self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.register_buffer("steps_taken", torch.zeros((), dtype=torch.int64))
        self.optimizers = [
            torch.optim.AdamW(network.parameters(), betas=(0.9, 0.99), weight_decay=settings.weight_decay)
        ]

    def terms(self, seen: Distorted, scenes: list[Labels], rng: random.Random) -> dict[str, Tensor]:
        """The parts of the loss."""
        raise NotImplementedError

    def learn(self, batch: Batch, seed: int) -> dict[str, float]:
        # What a mirror does to a predicate is known only for our own.
        may_mirror = set(self._vocabulary.predicates) <= set(PREDICATES)
        seen = self._settings.distortion(batch.images(self._device), RandomGenerator(seed, self._device), may_mirror)
        with fast_precision(self._device):
            terms = self.terms(seen, batch.scenes, random.Random(seed))
        loss = torch.stack(list(terms.values())).sum()

        (optimizer,) = self.optimizers
        self.steps_taken += 1
        optimizer.param_groups[0]["lr"] = self._rate(int(self.steps_taken))
        optimizer.zero_grad()
        loss.backward()
        self.ranks.average_gradients(self.network.parameters())
        nn.utils.clip_grad_norm_(self.network.parameters(), 2.0)
        optimizer.step()
        return as_figures({"loss": loss, **terms})

    def _rate(self, step: int) -> float:
        falling = 0.5 + 0.5 * math.cos(math.pi * min(1, step / self._settings.decay_steps))
        return self._settings.learning_rate * min(1, step / _WARM_UP_STEPS) * max(_LAST_RATE, falling)
