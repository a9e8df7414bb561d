"""What a kind of model supplies so that it can be trained, saved and loaded like every other."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from datagen.core.vocabulary import Vocabulary
from relmodel.core.model import Model
from relmodel.core.ranks import ALONE, Ranks
from relmodel.training.batches import Batch, Batches
from relmodel.training.corpus import Corpus


class Learner(nn.Module):
    """A model in training. Its `state_dict` and its optimisers are all that a resumed run gets back."""

    network: nn.Module
    optimizers: list[torch.optim.Optimizer]
    ranks: Ranks = ALONE  # It averages its gradients over them.
    reads_masks = False
    draws_by_row = False  # If so, all ranks get the same seed, and each takes its own rows of every draw.

    def prepare(self, batches: Batches) -> None:
        """Looks at the data before the first step."""

    def learn(self, batch: Batch, seed: int) -> dict[str, float]:
        """Takes one step, with all randomness drawn from `seed`. Returns figures to log, "loss" among them."""
        raise NotImplementedError


def as_figures(terms: Mapping[str, Tensor]) -> dict[str, float]:
    """It waits for the device once, for all of them."""
    return dict(zip(terms, torch.stack([term.detach().float() for term in terms.values()]).tolist(), strict=True))


class TrainedModel(Model):
    """A model in use. Its network takes the average of the learner's weights."""

    network: nn.Module


@dataclass(frozen=True)
class Family:
    settings: type  # A frozen dataclass with at least `image_size`, `batch_size` and `average_decay`.
    learner: Callable[[Any, Vocabulary, torch.device], Learner]
    model: Callable[[Any, Vocabulary, tuple[int, int], torch.device], TrainedModel]
    fitted: Callable[[Any, Corpus], Any] = lambda settings, corpus: settings  # Fills in what follows from the data.
    presets: str | None = None  # The model whose presets it shares.
    costly: str = "batch_size"  # The settings to lower when memory runs out.
    in_float32: bool = False  # Even where the device has bfloat16.
