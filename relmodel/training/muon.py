"""Muon (Jordan et al., 2024): momentum whose update is made nearly orthogonal.

PyTorch's own takes no convolutions, and computes in bfloat16 even where the processor only emulates it.
"""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

from relmodel.core.devices import fast_precision

_QUINTIC, _ITERATIONS = (3.4445, -4.7750, 2.0315), 4
_MOMENTUM = 0.9


def orthogonalized(matrices: Tensor) -> Tensor:
    """Each of (count, rows, columns) with its singular values pushed toward 1, by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalized(matrices.mT).mT
    linear, cubic, quintic = _QUINTIC
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(_ITERATIONS):
        grams = matrices @ matrices.mT
        mixes = torch.baddbmm(grams, grams, grams, beta=cubic, alpha=quintic)
        matrices = torch.baddbmm(matrices, mixes, matrices, beta=linear)
    return matrices


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            by_shape = defaultdict(list)
            for weight in (each for each in group["params"] if each.grad is not None):
                by_shape[weight.shape].append(weight)
            for weights in by_shape.values():
                self._step(weights, group["lr"], group["weight_decay"])

    def _step(self, weights: list[Tensor], rate: float, decay: float) -> None:
        """Matrices of one shape go together, which saves most of the calls."""
        for weight in (each for each in weights if not self.state[each]):
            self.state[weight]["momentum"] = torch.zeros_like(weight)
        gradients = [each.grad for each in weights if each.grad is not None]
        momenta = [self.state[each]["momentum"] for each in weights]
        torch._foreach_lerp_(momenta, gradients, 1 - _MOMENTUM)
        nesterov = torch.stack(torch._foreach_lerp(gradients, momenta, _MOMENTUM))
        with fast_precision(nesterov.device):
            updates = orthogonalized(nesterov.flatten(2))
        aspect_gain = max(1, updates.shape[1] / updates.shape[2]) ** 0.5
        torch._foreach_mul_(weights, 1 - rate * decay)
        torch._foreach_sub_(weights, nesterov.copy_(updates.reshape(nesterov.shape)).unbind(), alpha=rate * aspect_gain)
