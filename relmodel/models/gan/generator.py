"""From a latent code and a condition to a picture, by way of a style for each layer."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from relmodel.core.layers import channels_last
from relmodel.core.randomness import RandomGenerator
from relmodel.models.gan.layers import GAIN, Dense, ModulatedConvolution, activated, doubled
from relmodel.models.gan.settings import GanSettings

_SLOW_LAYERS, _SLOW_PACE = 4, 0.01  # A deeper mapping network is unstable at the full rate.


class Mapping(nn.Module):
    def __init__(self, width: int, condition_width: int, layers: int) -> None:
        super().__init__()
        self.embedding = Dense(condition_width, width) if condition_width else None
        inputs, pace = (
            [width * (1 + bool(condition_width)), *[width] * (layers - 1)],
            _SLOW_PACE if layers > _SLOW_LAYERS else 1,
        )
        self.layers = nn.ModuleList(Dense(each, width, GAIN, pace=pace) for each in inputs)

    def forward(self, codes: Tensor, conditions: Tensor) -> Tensor:
        parts = [codes, self.embedding(conditions)] if self.embedding else [codes]
        values = torch.cat([functional.rms_norm(each, each.shape[-1:]) for each in parts], -1)
        for layer in self.layers:
            values = activated(layer(values))
        return values


class StyledLayer(nn.Module):
    def __init__(self, inputs: int, outputs: int, latent_width: int) -> None:
        super().__init__()
        self.convolution = ModulatedConvolution(inputs, outputs, 3, latent_width)
        self.noise_strength, self.bias = nn.Parameter(torch.zeros(())), nn.Parameter(torch.zeros(outputs, 1, 1))

    def forward(self, maps: Tensor, latents: Tensor, noise: Tensor) -> Tensor:
        return GAIN * activated(self.convolution(maps, latents) + self.bias + self.noise_strength * noise)


class Block(nn.Module):
    """One resolution, with its own share of the picture."""

    def __init__(self, inputs: int | None, width: int, latent_width: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(StyledLayer(each, width, latent_width) for each in (inputs, width) if each)
        self.colors, self.bias = (
            ModulatedConvolution(width, 3, 1, latent_width, False),
            nn.Parameter(torch.zeros(3, 1, 1)),
        )

    def forward(self, maps: Tensor, latents: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        for layer, own in zip(self.layers, noise.split(1, 1), strict=False):
            maps = layer(maps, latents, own)
        return maps, self.colors(maps, latents) + self.bias


class Generator(nn.Module):
    def __init__(self, settings: GanSettings, condition_width: int) -> None:
        super().__init__()
        self.mapping = Mapping(settings.latent_width, condition_width, settings.mapping_layers)
        self.start = nn.Parameter(torch.randn(1, settings.widths[0], 4, 4))
        steps = [(None, settings.widths[0]), *itertools.pairwise(settings.widths)]
        self.blocks = nn.ModuleList(Block(*step, settings.latent_width) for step in steps)

    def noises(self, count: int, rng: RandomGenerator) -> list[Tensor]:
        return [rng.normal((count, 2, 4 << level, 4 << level)) for level in range(len(self.blocks))]

    def styles(self, codes: Tensor, conditions: Tensor) -> Tensor:
        """(pictures, blocks, latent width)"""
        return self.mapping(codes, conditions)[:, None].expand(-1, len(self.blocks), -1)

    def forward(self, styles: Tensor, noises: Sequence[Tensor]) -> Tensor:
        maps, shares = channels_last(self.start.expand(len(styles), -1, -1, -1)), list[Tensor]()
        for block, latents, noise in zip(self.blocks, styles.unbind(1), noises, strict=True):
            maps, colors = block(doubled(maps) if shares else maps, latents, noise)
            shares.append(colors + doubled(shares[-1]) if shares else colors)
        return shares[-1]
