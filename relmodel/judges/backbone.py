"""The convolutional backbone of both judges."""

import torch
from torch import Tensor, nn
from torch.nn import functional

STRIDE = 4


def _conv_bn_relu(before: int, after: int, *, stride: int = 1, dilation: int = 1) -> nn.Module:
    side = 4 if stride == 2 else 3  # An even kernel keeps each cell centred on its pixels.
    convolution = nn.Conv2d(before, after, side, stride, dilation, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


class Backbone(nn.Module):
    """Maps images (batch, 3, size, size) in [0, 1] to features (batch, cells, width), one cell for 4 x 4 pixels."""

    def __init__(self, width: int) -> None:
        super().__init__()
        narrow, wide = width // 2, width * 3 // 2
        self.fine = nn.Sequential(
            _conv_bn_relu(5, narrow, stride=2),
            _conv_bn_relu(narrow, narrow),
            _conv_bn_relu(narrow, width, stride=2),
            _conv_bn_relu(width, width),
        )
        self.down = _conv_bn_relu(width, wide, stride=2)
        self.context = nn.ModuleList(_conv_bn_relu(wide, wide, dilation=dilation) for dilation in (1, 2))
        self.up = nn.Conv2d(wide, width, 1)
        self.merge = nn.Sequential(_conv_bn_relu(width, width), _conv_bn_relu(width, width))

    def forward(self, images: Tensor) -> Tensor:
        places = cell_centers(images.shape[-1], images.device).T.unflatten(1, images.shape[2:])
        inputs = 4 * (torch.cat([images, places.expand(len(images), -1, -1, -1)], 1) - 0.5)
        fine = self.fine(inputs.contiguous(memory_format=torch.channels_last))
        coarse = self.down(fine)
        for layer in self.context:
            coarse = coarse + layer(coarse)
        merged = self.merge(fine + functional.interpolate(self.up(coarse), scale_factor=2))
        return merged.flatten(2).mT


def cell_centers(cells_across: int, device: torch.device) -> Tensor:
    """(cells, 2): x and y as shares of the picture, row by row."""
    ramp = (torch.arange(cells_across, device=device) + 0.5) / cells_across
    return torch.cartesian_prod(ramp, ramp).flip(1)
