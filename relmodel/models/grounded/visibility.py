"""How much of each object a layout hides."""

import torch
from torch import Tensor

from relmodel.core.layers import pixel_grid
from relmodel.models.grounded.layouts import Layouts
from relmodel.models.grounded.spaces import Space

_PROBES = 6  # Along each side of an object.
_BODY = 0.75  # The share of its frame's sides that an object fills.
_SOFTNESS = 0.1


def unseen_shares(layouts: Layouts, space: Space) -> Tensor:
    """(scenes, objects, 2): the share behind nearer objects, and the share of its frame beyond the picture's edge."""
    centers, half_sizes, depths = space.frames(layouts)
    bodies = _BODY * half_sizes
    probes = centers[:, :, None] + bodies[:, :, None] * (2 * pixel_grid(_PROBES, centers.device).flatten(0, 1) - 1)
    reach = ((probes[:, :, None] - centers[:, None, :, None]) / bodies[:, None, :, None]).abs().amax(-1)
    nearer = (depths[:, None] < depths[:, :, None]) & layouts.present[:, None]
    hidden = (((1 - reach) / _SOFTNESS).sigmoid() * nearer[..., None]).amax(2).mean(-1)
    inside = ((centers + half_sizes).clamp(0, 1) - (centers - half_sizes).clamp(0, 1)) / (2 * half_sizes)
    return torch.stack([hidden, 1 - inside.prod(-1)], -1)
