"""Layers that several models are built from."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional


class Readout(nn.Linear):
    """A last layer, which starts at zero. Adam trains it, because its rows have little to do with each other."""

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)


def mlp(*widths: int) -> nn.Sequential:
    """A multilayer perceptron (MLP). Every layer, the last too, is followed by SiLU."""
    return nn.Sequential(*(each for pair in itertools.pairwise(widths) for each in (nn.Linear(*pair), nn.SiLU())))


class Residual(nn.Module):
    """A pre-activation residual block of two 3 x 3 convolutions."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = (nn.Conv2d(width, width, 3, padding=1) for _ in range(2))

    def forward(self, maps: Tensor) -> Tensor:
        return maps + self.second(self.first(maps.relu()).relu_())


class UNet(nn.Module):
    """A U-Net from (batch, widths[0], height, width) to the same. Each further width is a level of half the size."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        width, *deeper = widths
        self.before = Residual(width)
        self.inner = self.after = None
        if deeper:
            self.inner = nn.Sequential(
                nn.Conv2d(width, deeper[0], 2, 2), UNet(deeper), nn.ReLU(), nn.Conv2d(deeper[0], width, 1)
            )
            self.after = nn.Conv2d(width, width, 3, padding=1)

    def forward(self, maps: Tensor) -> Tensor:
        maps = self.before(maps)
        if self.inner is None or self.after is None:
            return maps
        maps = maps + functional.interpolate(self.inner(maps), scale_factor=2)
        return maps + self.after(maps.relu())


def channels_last(maps: Tensor) -> Tensor:
    return maps.contiguous(memory_format=torch.channels_last)


def pixel_centers(side: int, device: torch.device) -> Tensor:
    """(side,): the pixels' centres along one axis, from 0 to 1."""
    return (torch.arange(side, device=device) + 0.5) / side


def pixel_grid(side: int, device: torch.device) -> Tensor:
    """(side, side, 2): x and y of each pixel."""
    ramp = pixel_centers(side, device)
    return torch.stack(torch.meshgrid(ramp, ramp, indexing="xy"), -1)


def scaled(maps: Tensor, size: int | tuple[int, ...]) -> Tensor:
    """(batch, channels, height, width), resized bilinearly."""
    return functional.interpolate(maps, size, mode="bilinear")
