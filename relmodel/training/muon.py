"""Muon (Jordan et al., 2024): momentum whose update is made nearly orthogonal.

PyTorch's own takes no convolutions, and computes in bfloat16 even where the processor only emulates it.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

from relmodel.training.devices import fast_precision

_QUINTIC, _ITERATIONS = (3.4445, -4.7750, 2.0315), 4
_MOMENTUM = 0.9


def orthogonalized(matrix: Tensor) -> Tensor:
    """The matrix with its singular values pushed toward 1, by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalized(matrix.T).T
    linear, cubic, quintic = _QUINTIC
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in (each for each in group["params"] if each.grad is not None):
                if not (state := self.state[weight]):
                    state["momentum"] = torch.zeros_like(weight)
                ahead = weight.grad.lerp(state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM)
                with fast_precision(weight.device):
                    update = orthogonalized(ahead.flatten(1))
                rate = group["lr"] * max(1, update.shape[0] / update.shape[1]) ** 0.5
                weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update.reshape(weight.shape), alpha=rate)
