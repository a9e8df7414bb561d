"""The blocks of the supplement's Table 3. Each takes features (batch, channels, y, x) and its FiLM parameters."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm

GROUPS = 32
_LEAST_SIDE_TO_POOL_FIRST = 32
Layer = Callable[[int, int], nn.Module]  # Builds a layer from its input and output widths.


class Block(nn.Module):
    modulation_width = 0  # How many FiLM gains and biases it takes from the condition.


class ConditionalBlock(Block):
    """CondResBlock. Twice: convolution, normalisation, FiLM by the condition, SiLU. Then it adds its input."""

    def __init__(self, before: int, after: int, layer: Layer) -> None:
        super().__init__()
        self.modulation_width = 4 * after
        self.layers = nn.ModuleList(layer(width, after) for width in (before, after))
        self.skip = nn.Identity() if before == after else nn.Conv2d(before, after, 1)

    def forward(self, features: Tensor, modulation: Tensor) -> Tensor:
        """`modulation` may have several rows for each image, which then share the first convolution."""
        parts = modulation[..., None, None].chunk(4, 1)
        hidden = features
        for layer, gain, bias in zip(self.layers, parts[::2], parts[1::2], strict=True):
            hidden = _repeated(layer(hidden), len(gain))
            hidden = functional.silu(torch.addcmul(bias.to(hidden.dtype), hidden, (1 + gain).to(hidden.dtype)))
        return hidden + _repeated(self.skip(features), len(hidden))


class DownBlock(ConditionalBlock):
    """A conditional block, then a convolution to the new width and pooling to half the size."""

    def __init__(self, before: int, after: int, layer: Layer) -> None:
        super().__init__(before, before, layer)
        self.down = nn.Sequential(nn.Conv2d(before, after, 3, padding=1), nn.AvgPool2d(3, 2, 1), nn.SiLU())

    def forward(self, features: Tensor, modulation: Tensor) -> Tensor:
        features = super().forward(features, modulation)
        convolution, side = self.down[0], features.shape[-1]
        if side < _LEAST_SIDE_TO_POOL_FIRST or side % 2:
            return self.down(features)
        # Both are linear, so they can swap, which leaves a quarter of the convolution. Only two borders differ.
        blurred = functional.avg_pool2d(features, 3, 1, 1)
        halved = functional.conv2d(blurred, convolution.weight, convolution.bias, 2, 1)  # type: ignore[arg-type]
        for axis in (2, 3):
            # Cut with the channels last, so that its gradient has them there too.
            border = features.movedim(1, -1).narrow(axis - 1, 0, 3).movedim(-1, 1)
            halved.narrow(axis, 0, 1).copy_(functional.avg_pool2d(convolution(border), 3, 2, 1).narrow(axis, 0, 1))
        return functional.silu(halved)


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


def plain_layer(before: int, after: int) -> nn.Module:
    return nn.Conv2d(before, after, 3, padding=1)


def normalized_layer(before: int, after: int) -> nn.Module:
    return nn.Sequential(spectral_norm(plain_layer(before, after)), nn.GroupNorm(math.gcd(GROUPS, after), after))


def _repeated(features: Tensor, rows: int) -> Tensor:
    if len(features) == rows:
        return features
    return features.movedim(1, -1).repeat_interleave(rows // len(features), 0).movedim(-1, 1)  # Keeps channels last.
