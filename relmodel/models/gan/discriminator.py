"""Says whether a picture is real, and under a condition whether it fits that."""

import itertools
import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from relmodel.core.layers import channels_last
from relmodel.models.gan.layers import GAIN, Convolution, Dense, activated
from relmodel.models.gan.settings import GanSettings

_GROUP = 4  # Pictures whose deviation is taken together.


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first, self.second = Convolution(inputs, inputs, 3), Convolution(inputs, outputs, 4, stride=2)
        self.skip = Convolution(inputs, outputs, 1, gain=1)

    def forward(self, maps: Tensor) -> Tensor:
        return (activated(self.second(activated(self.first(maps)))) + self.skip(functional.avg_pool2d(maps, 2))) / GAIN


class Discriminator(nn.Module):
    """The condition enters by projection (Miyato and Koyama, 2018)."""

    def __init__(self, settings: GanSettings, condition_width: int) -> None:
        super().__init__()
        widths, width = settings.widths[::-1], settings.widths[0]
        self.colors = Convolution(3, widths[0], 1)
        self.blocks = nn.ModuleList(itertools.starmap(Block, itertools.pairwise(widths)))
        self.last, self.summary = Convolution(width + 1, width, 3), Dense(16 * width, width, GAIN)
        self.verdict, self.wanted = Dense(width, 1), None
        if condition_width:
            self.wanted = nn.Sequential(
                Dense(condition_width, 2 * width, GAIN), nn.LeakyReLU(0.2), Dense(2 * width, width + sum(widths[1:]))
            )

    def features(self, images: Tensor) -> Tensor:
        """The summary, and then each block's strongest responses, which say what is there wherever it is."""
        maps, strongest = activated(self.colors(channels_last(images))), []
        for block in self.blocks:
            maps = block(maps)
            strongest.append(functional.adaptive_max_pool2d(maps, 1).flatten(1))
        maps = torch.cat([maps, minibatch_deviation(maps)[:, None, None, None].expand(-1, 1, 4, 4)], 1)
        return torch.cat([activated(self.summary(activated(self.last(maps)).flatten(1))), *strongest], 1)

    def forward(self, features: Tensor, conditions: Tensor) -> Tensor:
        logits = self.verdict(features[:, : len(self.summary.weight)])[:, 0]
        if not self.wanted:
            return logits
        return logits + (features * self.wanted(conditions)).sum(1) / math.sqrt(features.shape[1])


def minibatch_deviation(maps: Tensor) -> Tensor:
    groups = maps.unflatten(0, (math.gcd(_GROUP, len(maps)), -1))
    return (groups.var(0, correction=0) + 1e-8).sqrt().flatten(1).mean(1).repeat(len(groups))
