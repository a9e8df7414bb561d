"""The denoiser: a U-Net whose first half is shared by all relations, and which predicts the clean image."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from relmodel.core.layers import Readout, channels_last, mlp

CELL = 4  # Pixels along each side of a cell.
_COARSEST = 2 * CELL
SIGMA_DATA = 0.1  # About the deviation of an image from the median image.
_INPUT_GAIN, _OUTPUT_GAIN = 2.0, 0.25
_FREQUENCIES, _LEVEL_WIDTH = 4, 32


class Encoding(NamedTuple):
    """What the first half makes of noised images. A cell sees 26 pixels across, so it can report only what is there."""

    fine: Tensor  # (images, widths[0], 2 * cells, 2 * cells)
    cells: Tensor  # (images, widths[1], cells, cells)
    level: Tensor  # (images, 32): the embedding of sigma.

    def repeat_interleave(self, times: int) -> "Encoding":
        fine, cells, level = (each.detach().repeat_interleave(times, 0) for each in self)
        return Encoding(channels_last(fine), channels_last(cells), level)


class FiLM(nn.Module):
    """A gain and a bias for each channel, from the noise level (Perez et al., 2018), and then SiLU."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear = Readout(_LEVEL_WIDTH, 2 * width)

    def forward(self, maps: Tensor, level: Tensor) -> Tensor:
        gain, bias = self.linear(level)[..., None, None].chunk(2, 1)
        return functional.silu(torch.addcmul(bias, maps, 1 + gain))


class ResidualBlock(nn.Module):
    def __init__(self, width: int, second_kernel: int = 3) -> None:
        super().__init__()
        self.first, self.film = nn.Conv2d(width, width, 3, padding=1, bias=False), FiLM(width)
        self.second = nn.Conv2d(width, width, second_kernel, padding=second_kernel // 2, bias=False)
        with torch.no_grad():
            self.second.weight.mul_(0.3)  # The block starts near the identity.

    def forward(self, maps: Tensor, level: Tensor) -> Tensor:
        return maps + self.second(self.film(self.first(functional.silu(maps)), level))


class Denoiser(nn.Module):
    def __init__(self, widths: tuple[int, int, int], image_size: int) -> None:
        super().__init__()
        fine, width, coarse = widths
        self._side, self._padding = image_size, -image_size % _COARSEST
        self.cells_across = (image_size + self._padding) // CELL
        self.embed_level = mlp(2 * _FREQUENCIES, _LEVEL_WIDTH)
        self.stem, self.stem_film = nn.Conv2d(3, fine, 4, 2, 1), FiLM(fine)
        self.to_cells = nn.Conv2d(fine, width, 4, 2, 1)
        self.shared = nn.ModuleList(ResidualBlock(width, 1) for _ in range(2))

        self.places = nn.Parameter(torch.zeros(self.cells_across, self.cells_across, width))
        self.before, self.down = ResidualBlock(width), nn.Conv2d(width, coarse, 2, 2)
        self.middle = nn.ModuleList(ResidualBlock(coarse) for _ in range(2))
        self.context, self.up = nn.Linear(coarse, coarse), nn.Conv2d(coarse, width, 1)
        self.after = nn.ModuleList([ResidualBlock(width), ResidualBlock(width, 1)])
        self.to_fine, self.last = nn.ConvTranspose2d(width, fine, 2, 2), nn.Conv2d(fine, fine, 3, padding=1)
        self.to_pixels = Readout(fine, 3 * 4)

    def encode(self, noised: Tensor, sigmas: Tensor) -> Encoding:
        """`noised` is (images, 3, side, side), less the median image, and `sigmas` is (images,)."""
        angles = 0.3 * sigmas.log()[:, None] * 2 ** torch.arange(_FREQUENCIES, device=sigmas.device)
        level = self.embed_level(torch.cat([angles.sin(), angles.cos()], 1))
        scaled = noised * (_INPUT_GAIN * (sigmas**2 + SIGMA_DATA**2).rsqrt())[:, None, None, None]
        if self._padding:
            scaled = functional.pad(scaled, (0, self._padding, 0, self._padding))
        fine = self.stem_film(self.stem(channels_last(scaled)), level)
        cells = self.to_cells(fine)
        for block in self.shared:
            cells = block(cells, level)
        return Encoding(fine, cells, level)

    def decode(self, encoding: Encoding, conditions: Tensor) -> Tensor:
        """The expected clean images, less the median image. `conditions` has the shape of `encoding.cells`.

        It predicts the image and not the noise, so that a plain floor stays plain.
        """
        fine, cells, level = encoding
        cells = self.before(cells + conditions + self.places.movedim(-1, 0).to(cells.dtype), level)
        coarse = self.middle[0](self.down(cells), level)
        coarse = self.middle[1](coarse + self.context(functional.silu(coarse).mean((2, 3)))[..., None, None], level)
        cells = cells + functional.interpolate(self.up(coarse), scale_factor=2)
        for block in self.after:
            cells = block(cells, level)
        fine = functional.silu(self.last(functional.silu(self.to_fine(cells)) + fine))
        pixels = functional.pixel_shuffle(self.to_pixels(fine.movedim(1, -1)).movedim(-1, 1), 2)
        return _OUTPUT_GAIN * pixels[..., : self._side, : self._side].float()
