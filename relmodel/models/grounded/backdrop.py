"""The empty scene, and the shadows that objects cast on it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from relmodel.core.layers import Readout, mlp, pixel_centers, pixel_grid, scaled
from relmodel.models.grounded.layouts import VIEW_WIDTH

_KNOTS = 9
_BLOBS = 6


class Backdrop(nn.Module):
    """One learned picture, which the view warps, lights and may tint."""

    def __init__(self, side: int, tinted: bool) -> None:
        super().__init__()
        self._side, self._margin = side, side // 16
        self.picture = nn.Parameter(torch.zeros(1, 3, side + 2 * self._margin, side + 2 * self._margin))
        self.changes = nn.Parameter(torch.zeros(VIEW_WIDTH, 3, _KNOTS, _KNOTS))  # Rightward, downward and brighter.
        self.tints = nn.Parameter(torch.zeros(VIEW_WIDTH, 3, 3, 3)) if tinted else None

    @torch.no_grad()
    def start_from(self, images: Tensor) -> None:
        self.picture.copy_(functional.pad(images.median(0, keepdim=True).values, (self._margin,) * 4, "replicate"))

    def forward(self, views: Tensor) -> Tensor:
        changes = torch.tensordot(views, scaled(0.3 * self.changes, self._side), 1)
        grid = (2 * pixel_grid(self._side, views.device) - 1) * self._side / self.picture.shape[-1]
        grid = (grid + changes[:, :2].permute(0, 2, 3, 1)).flatten(0, 1)[None]
        warped = functional.grid_sample(self.picture, grid, padding_mode="border", align_corners=False)
        lit = warped[0].unflatten(1, (len(views), -1)).transpose(0, 1) * (1 + changes[:, 2:])
        return lit if self.tints is None else lit + torch.tensordot(views, scaled(0.3 * self.tints, self._side), 1)


class Shadows(nn.Module):
    """A few Gaussian blobs for each object."""

    start: Tensor

    def __init__(self, width: int, side: int) -> None:
        super().__init__()
        self._side = side // 2
        self.blots = nn.Sequential(mlp(width, 64), Readout(64, _BLOBS * 6))
        # Spread out, so that one of them is near the shadow wherever the light stands.
        angles = torch.arange(_BLOBS) * 2 * torch.pi / _BLOBS
        self.register_buffer("start", 0.5 * torch.stack([angles.cos(), angles.sin()], 1), persistent=False)

    def forward(self, states: Tensor, centers: Tensor, half_sizes: Tensor) -> Tensor:
        """(objects, side / 2, side / 2): minus the logarithm of the share of light that is left."""
        middle, sharpness, slant, depth = self.blots(states).view(-1, _BLOBS, 6).split([2, 2, 1, 1], -1)
        ramp = pixel_centers(self._side, states.device)
        offsets = ((ramp - centers[..., None]) / half_sizes[..., None])[:, None] - (middle + self.start)[..., None]
        x, y = (offsets * (sharpness.clamp(-3, 3) + 0.5).exp()[..., None]).unbind(2)
        distances = (x[:, :, None] + (slant * y)[..., None]).square() + y.square()[..., None]
        blobs = (-distances.clamp(max=20)).exp().flatten(2)
        return (functional.softplus(depth - 2.5).mT @ blobs).view(-1, self._side, self._side)
