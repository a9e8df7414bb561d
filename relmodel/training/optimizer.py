"""Gradient descent at rates that do not depend on a run's length, so that any run can go on."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from datagen.core.errors import require, require_range
from relmodel.core.layers import Readout
from relmodel.training.learner import Learner, as_metrics
from relmodel.training.muon import Muon

_WARM_UP_STEPS = 20
_MUON_WEIGHT_DECAY = 0.05
_SGD = {"momentum": 0.9, "weight_decay": 1e-4}
_ADAM_BETAS = (0.9, 0.99)


@dataclass(frozen=True, kw_only=True)
class OptimizerSettings:
    optimizer: Literal["muon", "adam", "sgd"] = "muon"  # With Muon, Adam trains all but the weight matrices.
    learning_rate: float = 3e-3
    matrix_rate: float = 0.015  # Muon's.
    settling_steps: int = 300  # Both rates fall as 1 / sqrt(1 + step / settling_steps).
    gradient_limit: float | None = None  # On the norm of all gradients together.
    average_decay: float = 0.997  # Of the weights' exponential moving average (EMA).

    def __post_init__(self) -> None:
        require_range("settling_steps", self.settling_steps, 1, 10**9)
        require(self.learning_rate > 0 and self.matrix_rate > 0, "learning_rate and matrix_rate must be above 0.")
        require(self.gradient_limit is None or self.gradient_limit > 0, "gradient_limit must be above 0.")
        require_range("average_decay", self.average_decay, 0, 0.999999)


class OptimizingLearner(Learner):
    """A learner with a linear warm-up, inverse square root decay, gradient clipping, and Muon, Adam or SGD."""

    steps_taken: Tensor

    def __init__(self, network: nn.Module, settings: OptimizerSettings, device: torch.device) -> None:
        super().__init__()
        self._optimizer_settings, self.network = settings, network
        self.to(device)
        self.register_buffer("steps_taken", torch.zeros((), dtype=torch.int64))  # It stays on the host, which reads it.
        matrices = _matrices(network) if settings.optimizer == "muon" else {}
        others = [each for each in self.parameters() if each not in matrices]
        self.optimizers = [Muon(list(matrices), settings.matrix_rate, _MUON_WEIGHT_DECAY)] if matrices else []
        self.optimizers.append(
            torch.optim.SGD(others, settings.learning_rate, **_SGD)  # type: ignore[arg-type]
            if settings.optimizer == "sgd"
            else torch.optim.Adam(others, settings.learning_rate, _ADAM_BETAS, fused=True)
        )

    def optimize(self, terms: Mapping[str, Tensor]) -> dict[str, float]:
        """Takes one optimiser step on the sum of these losses, and returns each and the sum as numbers to log."""
        loss = torch.stack(list(terms.values())).sum()
        self.steps_taken += 1
        step = int(self.steps_taken)
        rate_factor = min(1, step / _WARM_UP_STEPS) / (1 + step / self._optimizer_settings.settling_steps) ** 0.5
        self.zero_grad()
        if loss.requires_grad:  # FREQ on a frozen detector has only counted.
            loss.backward()
        self.ranks.average_gradients(self.parameters())
        if self._optimizer_settings.gradient_limit:
            nn.utils.clip_grad_norm_(self.parameters(), self._optimizer_settings.gradient_limit)
        for optimizer in self.optimizers:
            optimizer.param_groups[0]["lr"] = rate_factor * optimizer.defaults["lr"]
            optimizer.step()
        return as_metrics({"loss": loss, **terms})


def _matrices(network: nn.Module) -> dict[Tensor, None]:
    kinds = nn.Linear | nn.Conv2d | nn.RNNBase
    layers = (each for each in network.modules() if isinstance(each, kinds) and not isinstance(each, Readout))
    return dict.fromkeys(weight for each in layers for weight in each.parameters() if weight.ndim > 1)
