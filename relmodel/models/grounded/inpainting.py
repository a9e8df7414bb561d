"""Repaints a picture where objects left or arrived, shadows included. All other pixels stay."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from relmodel.core.layers import scaled
from relmodel.core.randomness import RandomGenerator
from relmodel.models.grounded.editing import Edit
from relmodel.models.grounded.network import GroundedNetwork
from relmodel.models.grounded.sketch import Sketch

_VISIBLE_CHANGE = 0.008
_REACH = 1 / 40  # Of the picture: how far round a change is repainted too, because perception is not exact.
_UNCOVERED = 0.12  # The share of an object.
_VIEW_ROUNDS = 6


def inpaint(network: GroundedNetwork, image: Tensor, edit: Edit, rng: RandomGenerator) -> tuple[Tensor, Tensor]:
    """The new picture, and the share that it has in each pixel. `image` is (1, 3, side, side)."""
    painter, space = network.painter, network.space
    views = _view(network, image)
    before, after = (painter.sketcher(replace(layout, views=views), space) for layout in (edit.before, edit.after))
    *_, painted = painter.trajectory(after, rng)

    stood, changed = edit.before.present[0], edit.changed.clone()
    # An object that comes out from behind another is painted whole, or its two parts would not meet.
    showed, shows = (sketch.log_shown.exp() for sketch in (before, after))
    changed[stood] |= (shows[stood] - showed).relu().sum((1, 2)) > _UNCOVERED * shows[stood].sum((1, 2))
    moved = _cover(before, changed[stood]) + _cover(after, changed)
    shaded = (after.image - before.image).abs().amax(1, keepdim=True) > _VISIBLE_CHANGE
    reach = max(1, round(_REACH * image.shape[-1]))
    share = functional.avg_pool2d(_dilate(((moved > 0.2) | shaded).float(), reach), 3, 1, 1, count_include_pad=False)
    # An object that stays keeps its own pixels, but for a rim where it met one that has left.
    stays = torch.minimum(_cover(before, ~changed[stood]), _cover(after, ~changed))
    share = share * (1 - stays * (1 - _dilate(_cover(before, changed[stood]), 1).clamp(0, 1)))

    bare = 1 - _dilate(1 - before.log_bare.exp()[:, None], reach)
    return painted + after.log_bare.exp()[:, None] * _smooth_fill(image - before.image, bare * (1 - share)), share


def _cover(sketch: Sketch, objects: Tensor) -> Tensor:
    return sketch.log_shown[objects].exp().sum(0)[None, None]


def _dilate(mask: Tensor, reach: int) -> Tensor:
    return functional.max_pool2d(mask, 2 * reach + 1, 1, reach)


def _smooth_fill(values: Tensor, weights: Tensor) -> Tensor:
    """A smooth field that follows `values` where they have weight: how the picture's backdrop differs from ours."""
    field = torch.zeros_like(values)
    for side in (1, 4, 16):
        known, weight = (functional.adaptive_avg_pool2d(each, side) for each in ((values - field) * weights, weights))
        field = field + scaled(known / (weight + 0.02), values.shape[-1])
    return field


def _view(network: GroundedNetwork, image: Tensor) -> Tensor:
    """The view under which our backdrop is most like the picture's, by Gauss-Newton steps that discount objects."""
    backdrop, view = network.painter.sketcher.backdrop, torch.zeros_like(network.prior.views[:1])
    nudges = 0.3 * functional.pad(torch.eye(view.shape[1], device=view.device), (0, 0, 1, 0))
    for _ in range(_VIEW_ROUNDS):
        drawn = backdrop(view + nudges).flatten(1)
        slopes, misses = (drawn[1:] - drawn[0]) / 0.3, image.flatten() - drawn[0]
        weighted = slopes / (1 + (misses / 0.04) ** 2) ** 2
        normal = weighted @ slopes.T + 0.01 * torch.eye(len(slopes), device=view.device)
        view = (view + torch.linalg.solve(normal, weighted @ misses)).clamp(-2.5, 2.5)
    return view
