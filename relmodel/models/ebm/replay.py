"""The replay buffer of Algorithm 1: the ends of earlier chains, from which later ones start."""

import torch
from torch import Tensor, nn

from relmodel.core.randomness import RandomGenerator


class ReplayBuffer(nn.Module):
    """The latest `capacity` images, as bytes. It is a module so that it follows the device and enters checkpoints."""

    images: Tensor
    added: Tensor

    def __init__(self, capacity: int, image_size: int) -> None:
        super().__init__()
        self.register_buffer("images", torch.zeros(capacity, 3, image_size, image_size, dtype=torch.uint8))
        self.register_buffer("added", torch.zeros((), dtype=torch.int64))

    @property
    def is_empty(self) -> Tensor:
        """A tensor, so that asking does not wait for the device."""
        return self.added == 0

    def add(self, images: Tensor) -> None:
        images = images.detach()[-len(self.images) :]
        places = (self.added + torch.arange(len(images), device=self.added.device)) % len(self.images)
        self.images[places] = (images * 255).round().to(torch.uint8)
        self.added += len(images)

    def draw(self, count: int, rng: RandomGenerator) -> Tensor:
        """Returns (count, 3, side, side) in [0, 1]. They are black while the buffer is empty."""
        held = self.added.clamp(1, len(self.images))
        return self.images[(rng.uniform((count,)) * held).long() % held] / 255
