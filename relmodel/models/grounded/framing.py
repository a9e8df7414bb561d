"""Tilts the camera up for a layout that is too tall for its picture."""

import torch
from torch import Tensor

from relmodel.models.grounded.layouts import Layouts
from relmodel.models.grounded.spaces import PositionSpace, Space


def tilted_to_fit(layouts: Layouts, space: Space, limits: Tensor) -> Tensor:
    """Projections (scenes, 3, 4) that centre any layout which leaves the top, by `limits` degrees at most."""
    if not isinstance(space, PositionSpace):
        return layouts.projections
    centers, half_sizes, _ = space.frames(layouts)
    top, bottom = (centers - half_sizes)[..., 1].amin(1), (centers + half_sizes)[..., 1].amax(1)
    across, down, forward = layouts.projections.unbind(1)
    focals = (down - forward / 2)[:, :3].norm(dim=-1).clamp(min=1e-6)  # In heights of the picture.
    angles = (((0.5 - top) / focals).atan() + ((0.5 - bottom) / focals).atan()) / 2
    angles = torch.where(top < 0, angles.clamp(min=0).minimum(limits.deg2rad()), 0)[:, None]
    up, rightward = (forward / 2 - down) / focals[:, None], across - forward / 2
    up, forward = angles.cos() * up - angles.sin() * forward, angles.cos() * forward + angles.sin() * up
    return torch.stack([rightward + forward / 2, forward / 2 - focals[:, None] * up, forward], 1)
