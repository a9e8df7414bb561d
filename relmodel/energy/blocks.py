"""The blocks of a tower. Each takes features (batch, width, height, width) and its share of the condition."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm

_GROUPS = 32


class Block(nn.Module):
    modulation_width = 0  # How many gains and biases it takes from the condition.


class ConditionalBlock(Block):
    """Twice: convolution, normalisation, a gain and a bias from the condition, SiLU. Then it adds its input."""

    def __init__(self, before: int, after: int, normalize: bool) -> None:
        super().__init__()
        self.modulation_width = 4 * after
        self.layers = nn.ModuleList(_normalized_convolution(width, after, normalize) for width in (before, after))
        self.skip = nn.Identity() if before == after else nn.Conv2d(before, after, 1)

    def forward(self, features: Tensor, modulation: Tensor) -> Tensor:
        parts = modulation[..., None, None].chunk(4, 1)
        hidden = features
        for layer, gain, bias in zip(self.layers, parts[::2], parts[1::2], strict=True):
            hidden = layer(hidden)
            hidden = functional.silu(torch.addcmul(bias.to(hidden.dtype), hidden, (1 + gain).to(hidden.dtype)))
        return hidden + self.skip(features)


class DownBlock(ConditionalBlock):
    """A conditional block, then a convolution to the new width and pooling to half the size."""

    def __init__(self, before: int, after: int, normalize: bool) -> None:
        super().__init__(before, before, normalize)
        self.down = nn.Sequential(nn.Conv2d(before, after, 3, padding=1), nn.AvgPool2d(3, 2, 1), nn.SiLU())

    def forward(self, features: Tensor, modulation: Tensor) -> Tensor:
        return self.down(super().forward(features, modulation))


class SelfAttention(Block):
    def __init__(self, width: int) -> None:
        super().__init__()
        self._widths = [math.ceil(width / 8), math.ceil(width / 8), width]
        self.project = nn.Conv2d(width, sum(self._widths), 1)
        self.gate = nn.Parameter(torch.zeros(()))

    def forward(self, features: Tensor, modulation: Tensor) -> Tensor:
        queries, keys, values = self.project(features).flatten(2).split(self._widths, 1)
        # Written out, because the fused kernels lack the second derivative that the KL term needs.
        weights = (queries.mT @ keys).softmax(-1)
        return features + self.gate * (values @ weights.mT).unflatten(2, features.shape[2:])


def _normalized_convolution(before: int, after: int, normalize: bool) -> nn.Module:
    convolution = nn.Conv2d(before, after, 3, padding=1)
    if not normalize:
        return convolution
    return nn.Sequential(spectral_norm(convolution), nn.GroupNorm(math.gcd(_GROUPS, after), after))
