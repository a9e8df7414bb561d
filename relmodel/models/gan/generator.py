"""StyleGAN2's mapping network and skip generator."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from relmodel.core.layers import channels_last
from relmodel.core.randomness import RandomGenerator
from relmodel.models.gan.layers import GAIN, EqualizedLinear, ModulatedConv2d, leaky_relu, upsample
from relmodel.models.gan.settings import GanSettings

_SHALLOW_LAYERS, _DEEP_LR_MULTIPLIER = 4, 0.01  # A deeper mapping network is unstable at the full rate.


class Mapping(nn.Module):
    def __init__(self, width: int, condition_width: int, layers: int) -> None:
        super().__init__()
        self.embedding = EqualizedLinear(condition_width, width) if condition_width else None
        inputs, lr_multiplier = (
            [2 * width if condition_width else width, *[width] * (layers - 1)],
            _DEEP_LR_MULTIPLIER if layers > _SHALLOW_LAYERS else 1,
        )
        self.layers = nn.ModuleList(EqualizedLinear(each, width, GAIN, lr_multiplier=lr_multiplier) for each in inputs)

    def forward(self, codes: Tensor, conditions: Tensor) -> Tensor:
        parts = [codes, self.embedding(conditions)] if self.embedding else [codes]
        values = torch.cat([functional.rms_norm(each, each.shape[-1:]) for each in parts], -1)
        for layer in self.layers:
            values = leaky_relu(layer(values))
        return values


class StyledLayer(nn.Module):
    def __init__(self, inputs: int, outputs: int, latent_width: int) -> None:
        super().__init__()
        self.convolution = ModulatedConv2d(inputs, outputs, 3, latent_width)
        self.noise_strength, self.bias = nn.Parameter(torch.zeros(())), nn.Parameter(torch.zeros(outputs, 1, 1))

    def forward(self, maps: Tensor, latents: Tensor, noise: Tensor) -> Tensor:
        return GAIN * leaky_relu(self.convolution(maps, latents) + self.bias + self.noise_strength * noise)


class Block(nn.Module):
    """One resolution. It returns its features, and its toRGB term of the picture."""

    def __init__(self, inputs: int | None, width: int, latent_width: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(StyledLayer(each, width, latent_width) for each in (inputs, width) if each)
        self.colors, self.bias = (
            ModulatedConv2d(width, 3, 1, latent_width, False),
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
        """Returns w for each block: (pictures, blocks, latent width)."""
        return self.mapping(codes, conditions)[:, None].expand(-1, len(self.blocks), -1)

    def forward(self, styles: Tensor, noises: Sequence[Tensor]) -> Tensor:
        maps, skips = channels_last(self.start.expand(len(styles), -1, -1, -1)), list[Tensor]()
        for block, latents, noise in zip(self.blocks, styles.unbind(1), noises, strict=True):
            maps, colors = block(upsample(maps) if skips else maps, latents, noise)
            skips.append(colors + upsample(skips[-1]) if skips else colors)
        return skips[-1]
