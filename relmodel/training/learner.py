"""What a model supplies so that the common loop can train it."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from relmodel.core.ranks import ALONE, Ranks
from relmodel.training.batches import Batch, Batches


class Learner(nn.Module):
    """A model in training. Its `state_dict` and its optimisers are all that a resumed run gets back."""

    network: nn.Module
    optimizers: list[torch.optim.Optimizer]
    ranks: Ranks = ALONE  # It averages its gradients over them.
    reads_masks = False  # If so, a batch has the objects' masks.
    draws_by_row = False  # If so, all ranks get the same seed, and each takes its own rows of every draw.
    is_warm_started = False  # If so, `network` holds another run's weights when `prepare` is called.

    def prepare(self, batches: Batches) -> None:
        """Looks at the data before the first step."""

    def learn(self, batch: Batch, seed: int) -> dict[str, float]:
        """Takes one step, with all randomness drawn from `seed`. Returns numbers to log, "loss" among them."""
        raise NotImplementedError


def as_metrics(terms: Mapping[str, Tensor]) -> dict[str, float]:
    """Scalar tensors as Python numbers, with one synchronisation of the device for all."""
    return dict(zip(terms, torch.stack([term.detach().float() for term in terms.values()]).tolist(), strict=True))
