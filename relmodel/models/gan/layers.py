"""Layers with an equalised learning rate: weights start at unit variance, and are scaled when used."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

GAIN = math.sqrt(2)  # Of a layer that `leaky_relu` follows.


def leaky_relu(values: Tensor) -> Tensor:
    return functional.leaky_relu(values, 0.2)


class EqualizedLinear(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, gain: float = 1.0, bias: float = 0.0, lr_multiplier: float = 1.0
    ) -> None:
        super().__init__()
        self.weight, self.bias = (
            nn.Parameter(torch.randn(outputs, inputs) / lr_multiplier),
            nn.Parameter(torch.full((outputs,), bias / lr_multiplier)),
        )
        self._scale, self._lr_multiplier = gain * lr_multiplier / math.sqrt(inputs), lr_multiplier

    def forward(self, values: Tensor) -> Tensor:
        return functional.linear(values, self._scale * self.weight, self._lr_multiplier * self.bias)


class EqualizedConv2d(nn.Module):
    def __init__(self, inputs: int, outputs: int, side: int, gain: float = GAIN, stride: int = 1) -> None:
        super().__init__()
        self.weight, self.bias = (
            nn.Parameter(torch.randn(outputs, inputs, side, side)),
            nn.Parameter(torch.zeros(outputs)),
        )
        self._scale, self._stride, self._border = gain / math.sqrt(inputs * side**2), stride, (side - stride + 1) // 2

    def forward(self, maps: Tensor) -> Tensor:
        return functional.conv2d(maps, self._scale * self.weight, self.bias, self._stride, self._border)


class ModulatedConv2d(nn.Module):
    """StyleGAN2's modulation and demodulation, as scales on the input and the output of one ordinary convolution."""

    def __init__(self, inputs: int, outputs: int, side: int, latent_width: int, demodulates: bool = True) -> None:
        super().__init__()
        self.style, self.weight = (
            EqualizedLinear(latent_width, inputs, bias=1.0),
            nn.Parameter(torch.randn(outputs, inputs, side, side)),
        )
        self._demodulates, self._scale = demodulates, 1 / math.sqrt(inputs * side**2)

    def forward(self, maps: Tensor, latents: Tensor) -> Tensor:
        styles, weight = self.style(latents), self._scale * self.weight
        maps = functional.conv2d(maps * styles[..., None, None], weight, padding=weight.shape[-1] // 2)
        if not self._demodulates:
            return maps
        return maps * (styles.square() @ weight.square().sum((2, 3)).T + 1e-8).rsqrt()[..., None, None]


def upsample(maps: Tensor) -> Tensor:
    """Bilinear, which is the [1, 3, 3, 1] filter."""
    return functional.interpolate(maps, scale_factor=2.0, mode="bilinear")
