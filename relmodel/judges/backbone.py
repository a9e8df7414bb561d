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
    """Maps images (batch, 3, rows, columns) in [0, 1] to features (batch, cells, width), a cell for 4 x 4 pixels.

    Beside its colour it is told where each pixel lies: by `frame_channels` if `framed`, and else as shares of a square.
    """

    def __init__(self, width: int, framed: bool = False) -> None:
        super().__init__()
        narrow, wide = width // 2, width * 3 // 2
        self.fine = nn.Sequential(
            _conv_bn_relu(6 if framed else 5, narrow, stride=2),
            _conv_bn_relu(narrow, narrow),
            _conv_bn_relu(narrow, width, stride=2),
            _conv_bn_relu(width, width),
        )
        self.down = _conv_bn_relu(width, wide, stride=2)
        self.context = nn.ModuleList(_conv_bn_relu(wide, wide, dilation=dilation) for dilation in (1, 2))
        self.up = nn.Conv2d(wide, width, 1)
        self.merge = nn.Sequential(_conv_bn_relu(width, width), _conv_bn_relu(width, width))

    def forward(self, images: Tensor, places: Tensor | None = None) -> Tensor:
        if places is None:
            places = cell_centers(images.shape[-1], images.device).T.unflatten(1, images.shape[2:])
        inputs = 4 * (torch.cat([images, places.expand(len(images), -1, -1, -1)], 1) - 0.5)
        fine = self.fine(inputs.contiguous(memory_format=torch.channels_last))
        coarse = self.down(fine)
        for layer in self.context:
            coarse = coarse + layer(coarse)
        merged = self.merge(fine + functional.interpolate(self.up(coarse), scale_factor=2))
        return merged.flatten(2).mT


def cell_centers(across: int, device: torch.device, down: int | None = None) -> Tensor:
    """(cells, 2): x and y as shares of the picture, row by row. By default it has as many cells `down` as `across`."""
    rows, columns = ((torch.arange(count, device=device) + 0.5) / count for count in (down or across, across))
    return torch.cartesian_prod(rows, columns).flip(1)


def frame_channels(points: Tensor, aspects: Tensor) -> Tensor:
    """(batch, 3, rows, columns), from each pixel's frame coordinates (batch, rows, columns, 2) and width over height.

    The picture's shape is a channel because it hints at the field of view, and so at how large an object is.
    """
    shapes = aspects.log().clamp(-0.4, 0.6)[:, None, None, None].expand(*points.shape[:3], 1)
    return torch.cat([points.clamp(-0.9, 0.9), shapes], -1).permute(0, 3, 1, 2) + 0.5
