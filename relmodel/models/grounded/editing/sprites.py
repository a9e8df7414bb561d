"""What the painter knows of single objects and of the empty scene, as patches of the picture that is edited."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from scipy import special
from torch import Tensor
from torch.nn import functional

from relmodel.core.randomness import RandomGenerator
from relmodel.models.grounded.editing.outlines import Outline
from relmodel.models.grounded.editing.patches import Grid, Patch, push_pull, ramp, weighted_mean
from relmodel.models.grounded.layouts import Layouts
from relmodel.models.grounded.network import GroundedNetwork
from relmodel.models.grounded.spaces import PositionSpace

_VIEW_ROUNDS = 4
_SOLID = 0.94  # The least share of its outline that a solid object fills.
_ROUND = 0.025  # An outline that changes less than this in an eighth of a turn is the same at every turn.
_TURNS = (-18, 18)  # In degrees from the perceived one. 0 and 45 are tried too.
_DEEPEST_SHADOW = 1.5  # In logarithms. Behind an object, where no picture shows it, the painter's may have any depth.
_EDGE_WIDTH = 1.5  # In pixels.
_CLEAR, _OPAQUE = 12.0, 1.5  # Logits. A sprite that was learned without masks has a faint bit of its shadow in it.


@dataclass(frozen=True)
class Sprite:
    colors: Patch
    cover: Patch  # Logits.
    shadow: Patch  # The logarithm of the share of light that it leaves.
    outline: Outline

    def moved(self, center: np.ndarray, scale: np.ndarray | float) -> "Sprite":
        patches = (each.moved(self.outline.center, center, scale) for each in (self.colors, self.cover, self.shadow))
        colors, cover, shadow = patches
        return Sprite(colors, cover, shadow, self.outline.moved(center, scale))

    @cached_property
    def is_solid(self) -> bool:
        """Whether its outline describes it. A stool's does not."""
        return bool((self.cover.values > _OPAQUE).sum() * self.cover.grid.step.prod() > _SOLID * _area(self.outline))

    @property
    def is_convex(self) -> bool:
        return self.is_solid and _area(self.outline) > 0.975 * _area(self.outline.convex_hull())

    @property
    def mean_color(self) -> np.ndarray:
        return weighted_mean(self.colors.values, special.expit(self.cover.values))

    def colors_on(self, grid: Grid) -> np.ndarray:
        """(height, width, 3). They go on beyond its edge, where the painter's own mean nothing."""
        return push_pull(self.colors.on(grid).clip(0, 1), ramp(self.cover.on(grid), 0.5, 2.5))

    def alpha_on(self, grid: Grid) -> np.ndarray:
        """(height, width, 1), with an edge that stays sharp when the sprite is enlarged."""
        logits = Patch(self.cover.values.clip(-_CLEAR, _CLEAR) + _CLEAR, self.cover.box).on(grid) - _CLEAR
        return special.expit(logits * max(1.0, float((self.cover.grid.step / grid.step).mean()) / _EDGE_WIDTH))


class SpritePainter:
    """Draws objects where a layout has them, under the view that suits `image` (1, 3, side, side) best.

    The working picture has the size `size`. Sprites keep the shape that they have in the model's own pictures.
    """

    def __init__(self, network: GroundedNetwork, image: Tensor, size: np.ndarray, own_size: tuple[int, int]) -> None:
        self._network, self._size, self._view = network, size, _fitted_view(network, image)
        self._fitting_size = np.array(own_size) * (size / own_size).min()
        self.stretch = (
            size / self._fitting_size
        )  # The scale of a sprite in a picture of the model's that was stretched.

    def backdrop(self) -> Patch:
        return Patch(_channels_last(self._network.painter.sketcher.backdrop(self._view))[0], self._box(self._size))

    def frames(self, layouts: Layouts) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The `Frames` of the layouts' space, in pixels."""
        centers, half_sizes, depths = (each.cpu().numpy() for each in self._network.space.frames(layouts))
        return centers * self._size, half_sizes * self._fitting_size, depths

    def leans(self, layout: Layouts) -> np.ndarray:
        """(objects,): how far perspective turns an upright line clockwise, in radians, where a layout has a camera."""
        if not isinstance(self._network.space, PositionSpace):
            return np.zeros(layout.present.shape[1])
        low, high = (self.frames(layout.at(layout.places + layout.places.new_tensor([0, 0, z])))[0][0] for z in (0, 1))
        across, down = ((high - low) / self.stretch).T
        return np.arctan2(across, np.abs(down))

    def with_usual_looks(self, layout: Layouts, chosen: list[bool], rng: RandomGenerator) -> Layouts:
        """For objects whose latent code is a guess, because they were partly hidden. They keep their extents."""
        usual = self._network.prior.with_stored_latents(layout, layout.present.new_tensor([chosen]), rng)
        return replace(usual, extents=layout.extents)

    def sprites(self, layout: Layouts, rng: RandomGenerator | None = None) -> list[Sprite]:
        """For each object of one scene that is present. With `rng`, they have the denoiser's detail too."""
        if not layout.present.any():
            return []
        painter, present = self._network.painter, layout.present[0].cpu().numpy()
        sketch = painter.sketcher(replace(layout, views=self._view), self._network.space)
        residual = None
        if rng:
            *_, painted = painter.trajectory(sketch, rng)
            residual = _channels_last((painted - sketch.image) * sketch.log_shown.exp()[:, None])
        centers, half_sizes, _ = (each[0, present] for each in self.frames(layout))
        shadows = -sketch.shadows.clamp(max=_DEEPEST_SHADOW)
        maps = map(_channels_last, (sketch.sprites, sketch.covers[:, None], shadows[:, None]))
        sprites = []
        for index, (center, half_size, *values) in enumerate(zip(centers, half_sizes, *maps, strict=True)):
            colors, cover = (Patch(each, center + np.outer([-1, 1], half_size)) for each in values[:2])
            whole = center + (self._box(self._size) - center) / self.stretch
            if residual is not None:
                colors = Patch(colors.values + Patch(residual[index], whole).on(colors.grid), colors.box)
            sprites.append(
                Sprite(colors, cover, Patch(values[2], whole), Outline.around(Patch(cover.values - _OPAQUE, cover.box)))
            )
        return sprites

    def at_likely_turns(self, layout: Layouts) -> list[list[Sprite]]:
        """For each object of one scene, its sprite as perceived, and at other turns if those change its outline."""

        def turned(degrees: float, chosen: Tensor) -> list[Sprite]:
            return self.sprites(replace(layout, turns=layout.turns + math.radians(degrees), present=chosen))

        options = [[each] for each in self.sprites(layout)]
        if layout.latents is not None:  # The latent code holds the turn.
            return options
        eighths = turned(45, layout.present)
        changes = [
            np.abs(each.outline.radii / own.outline.radii - 1) for (own,), each in zip(options, eighths, strict=True)
        ]
        angular = [bool(each.mean() > _ROUND) for each in changes]
        indices, chosen = np.flatnonzero(angular), layout.present.new_tensor([angular])
        for others in ([eighths[index] for index in indices], *(turned(degrees, chosen) for degrees in _TURNS)):
            for index, sprite in zip(indices, others, strict=True):
                options[index].append(sprite)
        return options

    @staticmethod
    def _box(size: np.ndarray) -> np.ndarray:
        return np.array([(0.0, 0.0), size])


def _area(outline: Outline) -> float:
    return math.pi * outline.radius**2


def _channels_last(maps: Tensor) -> np.ndarray:
    return maps.permute(0, 2, 3, 1).cpu().numpy()


def _fitted_view(network: GroundedNetwork, image: Tensor) -> Tensor:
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
