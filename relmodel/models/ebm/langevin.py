"""Langevin dynamics on images (batch, 3, side, side) in [0, 1]: the inner loop of the paper's Algorithms 1 to 3."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from relmodel.core.randomness import RandomGenerator
from relmodel.models.ebm.network import Energy


@dataclass(frozen=True)
class Langevin:
    """x <- clamp(x - step_size * grad E(x) + noise * N(0, 1)), which samples exp(-2 * step_size / noise**2 * E)."""

    step_size: float
    noise: float
    step_limit: float = 1.0  # The most that the gradient may move a pixel in one step.

    def step(self, energy: Energy, images: Tensor, rng: RandomGenerator, differentiable: bool = False) -> Tensor:
        """Returns the next images. With `differentiable`, they carry a gradient to the energy's weights."""
        with torch.enable_grad():
            images = images.detach().requires_grad_()
            (gradient,) = torch.autograd.grad(energy(images).sum(), images, create_graph=differentiable)
        move = (self.step_size * gradient).clamp(-self.step_limit, self.step_limit)
        return (images.detach() - move + self.noise * rng.normal(images.shape)).clamp(0, 1)

    def run(
        self,
        energy: Energy,
        images: Tensor,
        steps: int,
        rng: RandomGenerator,
        after_step: Callable[[], None] = lambda: None,
    ) -> Tensor:
        for _ in range(steps):
            images = self.step(energy, images, rng)
            after_step()
        return images
