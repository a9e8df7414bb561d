"""The training step that the two judges share: augmentation, AdamW and a cosine schedule."""

import math
import random

import torch
from torch import Tensor, nn

from datagen.core.vocabulary import Vocabulary
from datagen.store.rows import Labels
from relmodel.core.devices import fast_precision
from relmodel.core.randomness import RandomGenerator
from relmodel.judges.augmentation import AugmentedBatch
from relmodel.judges.settings import JudgeSettings
from relmodel.training.batches import Batch
from relmodel.training.learner import Learner, as_metrics

_WARM_UP_STEPS, _MIN_RATE_FACTOR = 50, 0.01


class JudgeLearner(Learner):
    steps_taken: Tensor
    may_mirror = True  # Whether it can label a mirrored picture.

    def __init__(self, network: nn.Module, settings: JudgeSettings, words: Vocabulary, device: torch.device) -> None:
        super().__init__()
        self.network, self._settings, self._vocabulary, self._device = network, settings, words, device
        self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.register_buffer("steps_taken", torch.zeros((), dtype=torch.int64))
        self.optimizers = [
            torch.optim.AdamW(network.parameters(), betas=(0.9, 0.99), weight_decay=settings.weight_decay)
        ]

    def losses(self, augmented: AugmentedBatch, scenes: list[Labels], rng: random.Random) -> dict[str, Tensor]:
        """Scalar losses by name, which are summed."""
        raise NotImplementedError

    def _augmented_losses(self, batch: Batch, seed: int) -> dict[str, Tensor]:
        rng = RandomGenerator(seed, self._device)
        augmented = self._settings.distortion(batch.images(self._device), rng, self.may_mirror)
        with fast_precision(self._device):
            return self.losses(augmented, batch.scenes, random.Random(seed))

    def learn(self, batch: Batch, seed: int) -> dict[str, float]:
        losses = self._augmented_losses(batch, seed)
        loss = torch.stack(list(losses.values())).sum()

        (optimizer,) = self.optimizers
        self.steps_taken += 1
        optimizer.param_groups[0]["lr"] = self._learning_rate(int(self.steps_taken))
        optimizer.zero_grad()
        loss.backward()
        self.ranks.average_gradients(self.network.parameters())
        nn.utils.clip_grad_norm_(self.network.parameters(), 2.0)
        optimizer.step()
        return as_metrics({"loss": loss, **losses})

    def _learning_rate(self, step: int) -> float:
        cosine = 0.5 + 0.5 * math.cos(math.pi * min(1, step / self._settings.decay_steps))
        return self._settings.learning_rate * min(1, step / _WARM_UP_STEPS) * max(_MIN_RATE_FACTOR, cosine)
