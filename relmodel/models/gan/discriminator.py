"""StyleGAN2's residual discriminator, with a projection term for the condition."""

import itertools
import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from relmodel.core.layers import channels_last
from relmodel.models.gan.layers import GAIN, EqualizedConv2d, EqualizedLinear, leaky_relu
from relmodel.models.gan.settings import GanSettings

_GROUP = 4  # Pictures whose deviation is taken together.


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first, self.second = EqualizedConv2d(inputs, inputs, 3), EqualizedConv2d(inputs, outputs, 4, stride=2)
        self.skip = EqualizedConv2d(inputs, outputs, 1, gain=1)

    def forward(self, maps: Tensor) -> Tensor:
        return (
            leaky_relu(self.second(leaky_relu(self.first(maps)))) + self.skip(functional.avg_pool2d(maps, 2))
        ) / GAIN


class Discriminator(nn.Module):
    """The condition enters by projection (Miyato and Koyama, 2018)."""

    def __init__(self, settings: GanSettings, condition_width: int) -> None:
        super().__init__()
        widths, width = settings.widths[::-1], settings.widths[0]
        self.colors = EqualizedConv2d(3, widths[0], 1)
        self.blocks = nn.ModuleList(itertools.starmap(Block, itertools.pairwise(widths)))
        self.last, self.summary = EqualizedConv2d(width + 1, width, 3), EqualizedLinear(16 * width, width, GAIN)
        self.verdict, self.wanted = EqualizedLinear(width, 1), None
        if condition_width:
            self.wanted = nn.Sequential(
                EqualizedLinear(condition_width, 2 * width, GAIN),
                nn.LeakyReLU(0.2),
                EqualizedLinear(2 * width, width + sum(widths[1:])),
            )

    def features(self, images: Tensor) -> Tensor:
        """Returns (pictures, features): the last layer, and then each block's global max pooling."""
        maps, strongest = leaky_relu(self.colors(channels_last(images))), []
        for block in self.blocks:
            maps = block(maps)
            strongest.append(functional.adaptive_max_pool2d(maps, 1).flatten(1))
        maps = torch.cat([maps, minibatch_deviation(maps)[:, None, None, None].expand(-1, 1, 4, 4)], 1)
        return torch.cat([leaky_relu(self.summary(leaky_relu(self.last(maps)).flatten(1))), *strongest], 1)

    def forward(self, features: Tensor, conditions: Tensor) -> Tensor:
        logits = self.verdict(features[:, : len(self.summary.weight)])[:, 0]
        if not self.wanted:
            return logits
        return logits + (features * self.wanted(conditions)).sum(1) / math.sqrt(features.shape[1])


def minibatch_deviation(maps: Tensor) -> Tensor:
    groups = maps.unflatten(0, (math.gcd(_GROUP, len(maps)), -1))
    return (groups.var(0, correction=0) + 1e-8).sqrt().flatten(1).mean(1).repeat(len(groups))
