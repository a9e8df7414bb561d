"""The picture's own floor, behind its objects too, and the shadow that each object casts on it.

In logarithms, the floor is the sum of a smooth surface, the model's backdrop, and the painter's shadows.
Robust least squares fits them to the floor that shows, so the last two count only as far as the picture has them.
What is left over near an object belongs to its shadow.
"""

import functools
import math
from collections.abc import Sequence

import numpy as np
from scipy import linalg, ndimage, sparse

from relmodel.models.grounded.editing.outlines import Outline, distances_to_any
from relmodel.models.grounded.editing.patches import Grid, Patch, blurred, push_pull, ramp
from relmodel.models.grounded.editing.segmentation import Figure, color_features
from relmodel.models.grounded.editing.sprites import Sprite

BLACK_LEVEL = 0.03  # Added before a logarithm.
_LONGEST_SIDE, _SAMPLES, _KNOTS = 160, 3000, 18
_FIT_ROUNDS, _STIFFNESS = 4, 0.5
_FORESHORTENING, _FOOT = 0.55, 0.55  # Of the floor; and how far below its centre an object stands, in half heights.
_REACH = 6.0  # Of a shadow, in radii.
_FAINT, _PLAIN = 0.01, 0.025  # A shadow that is fainter than the first is left alone.
_OWN_LIGHT = 0.5  # A picture with this much of the painter's shadows is lit like the model's own.
_CONTACT = 0.22  # How dark the floor is at least where an object meets it.
_TEXTURE = 0.015  # A floor that the fit misses by this much has a pattern, which must not be taken for shadows.


class Floor:
    """All its patches are logarithms."""

    def __init__(self, picture: Patch, figures: Sequence[Figure], backdrop: Patch) -> None:
        self.grid = grid = Grid.over(picture.box, min(_LONGEST_SIDE, max(picture.grid.size)))
        self._outlines = [each.outline for each in figures]
        logs, drawn = (np.log(each.on(grid).clip(min=0) + BLACK_LEVEL) for each in (picture, backdrop))
        margin = 1.0 + grid.step.max()
        shows = distances_to_any(self._outlines, grid, 2 * margin) > margin
        self._distances = [_from_foot(outline, grid) for outline in self._outlines]
        nearest = np.min([np.full(shows.shape, _REACH), *self._distances], 0)

        painted = [each.sprite.shadow.on(grid) for each in figures]
        maps = np.stack([drawn, sum(painted, np.zeros(logs.shape))], -1)
        surface, (drawn_weight, self._painted_weight) = _fit(logs, maps, shows * (0.02 + ramp(nearest, 1.5, 4) ** 2))
        self.has_own_light = self._painted_weight > _OWN_LIGHT
        self._painted = [self._painted_weight * each for each in painted]
        expected = (surface + drawn_weight * drawn + sum(self._painted)).astype(np.float32)

        # Shadows at an object's foot are deep and tinted, and must not be taken for an object that was missed.
        self.clutter = shows & ndimage.binary_dilation(_is_odd(logs, expected) & shows & (nearest > 1.6))
        known = shows & ~self.clutter
        self._left_over = push_pull(logs - expected, known.astype(np.float32))
        self.bare = Patch(expected + self._left_over, grid.box)  # With all shadows, and without the objects.
        roughness = np.abs(self._left_over - blurred(self._left_over, 2))[known[..., 0]]
        self.plainness = 1 / (1 + (float(np.quantile(roughness, 0.8)) / _TEXTURE) ** 4) if known.any() else 0.0

    def shadow(self, index: int) -> Patch:
        """Of one figure, with the light that it throws close by. It is exactly 0 away from it."""
        usual = np.mean([each.radius for each in self._outlines])
        claims = [
            (1 - 10 * painted) / (0.3 + distances * (outline.radius / usual) ** 0.4) ** 7
            for outline, distances, painted in zip(self._outlines, self._distances, self._painted, strict=True)
        ]
        shares = self.plainness * claims[index] / sum(claims)
        if self.has_own_light:  # Then the painter knows how far a shadow reaches.
            shares *= np.maximum(ramp(-self._painted[index], 0, _FAINT), ramp(self._distances[index], 3, 1.5))
        shadow = self._painted[index] + shares * self._left_over
        brighter = shadow.mean(-1, keepdims=True).clip(min=0)  # Away from an object, this is a lamp's light.
        shadow -= brighter * ramp(self._distances[index], 1.4, 2.3)
        return self._trimmed(shadow, self._distances[index])

    def portable_shadow(self, index: int) -> Patch:
        """`shadow`, for another place: gray, never too faint at the foot, and fading beyond the picture's edge."""
        outline = self._outlines[index]
        foot = outline.moved(outline.center + np.array([0, 0.08 * outline.radius]), 1.0)
        is_low = ramp(
            self.grid.centers()[1][..., None] - outline.center[1], *np.multiply([0.2, 0.7], outline.half_size[1])
        )
        contact = -_CONTACT * is_low * ramp(foot.distances(self.grid), 0.2 * outline.radius, -0.1 * outline.radius) ** 2
        gray = np.minimum(self.shadow(index).values.mean(-1, keepdims=True), contact)
        margin = math.ceil(outline.radius / self.grid.step.min())
        faded = blurred(np.pad(gray, ((margin, margin), (margin, margin), (0, 0)), "linear_ramp"), 0.6)
        return Patch(faded.astype(np.float32), self.grid.box + np.outer([-margin, margin], self.grid.step))

    def painted_shadow(self, sprite: Sprite) -> Patch:
        """The painter's, as deep as this picture has them."""
        shadow = max(self._painted_weight, 0.4) * sprite.shadow.on(self.grid)
        return self._trimmed(shadow, _from_foot(sprite.outline, self.grid))

    def _trimmed(self, shadow: np.ndarray, distances: np.ndarray) -> Patch:
        """The part that can be seen, and all that lies close to the object."""
        strength = np.abs(blurred(shadow, 1.5)).max(-1, keepdims=True)
        shares = np.maximum(ramp(strength, _FAINT, _PLAIN), ramp(distances, 2.3, 1.4))
        shares = blurred(shares, 1) * ramp(distances, _REACH, _REACH - 1.5)
        return Patch((shadow * shares).astype(np.float32), self.grid.box)


def _from_foot(outline: Outline, grid: Grid) -> np.ndarray:
    """(height, width, 1): each pixel's distance from an object's foot, along the floor and in its radii."""
    (x, y), (half_width, half_height) = grid.centers(), outline.half_size
    across, down = x - outline.center[0], (y - outline.center[1] - _FOOT * half_height) / _FORESHORTENING
    return np.sqrt(across**2 + down**2)[..., None] / half_width


def _is_odd(logs: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """(height, width, 1): what is no floor in any light."""
    misses = color_features(np.exp(logs) - BLACK_LEVEL) - color_features(np.exp(expected) - BLACK_LEVEL)
    brighter, red, yellow = np.split(misses, 3, -1)
    return (np.hypot(red, yellow) > 0.2) | (brighter > 0.3) | (brighter < -0.7)


def _fit(logs: np.ndarray, maps: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, list[float]]:
    """`logs` (height, width, 3) as a smooth surface plus multiples of `maps` (height, width, 3, 2). It returns both.

    It is iteratively reweighted least squares. Pixels that are too dark may be shadows, and count least.
    """
    basis, penalty = _surface_model(*logs.shape[:2])
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(weights))[:_SAMPLES]
    targets, maps, weights = logs.reshape(-1, 3)[chosen], maps.reshape(-1, 3, 2)[chosen], weights.ravel()[chosen]
    design = sparse.hstack([basis[chosen], maps.mean(1)], "csr")

    prior, trust = np.zeros(len(penalty)), weights
    prior[-1] = 1  # Without evidence, the painter's shadows are as it draws them.
    for _ in range(_FIT_ROUNDS):
        # Brightness decides the multiples, and then each channel gets a surface of its own.
        weighted = design.T * trust
        factor = linalg.cholesky((weighted @ design).toarray() + penalty)
        multiples = linalg.cho_solve((factor, False), weighted @ targets.mean(1) + penalty @ prior)[-2:].clip(0, 1.3)
        rest = targets - maps @ multiples
        heights = linalg.cho_solve((factor[:-2, :-2], False), (weighted @ rest)[:-2])
        misses = rest - design[:, :-2] @ heights
        trust = weights / (1 + (misses**2).mean(1) / np.where(misses.mean(1) < 0, 0.015, 0.04) ** 2)
    return blurred((basis @ heights).reshape(logs.shape), 2), multiples.tolist()


@functools.lru_cache(4)
def _surface_model(height: int, width: int) -> tuple[sparse.csr_array, np.ndarray]:
    """The basis (pixels, knots) of a smooth surface, and the quadratic penalty on its knots and on two multiples."""
    columns, rows = (max(3, round(_KNOTS * side / max(height, width))) for side in (width, height))
    down, across = _hat_functions(height, rows), _hat_functions(width, columns)
    bending = np.kron(_roughness(rows, 2), np.eye(columns)) + np.kron(np.eye(rows), _roughness(columns, 2))
    bending = bending + 2 * np.kron(_roughness(rows, 1), _roughness(columns, 1))
    penalty = linalg.block_diag(_STIFFNESS * bending + 1e-6 * np.eye(len(bending)), 1e-4, 1e-4)
    return sparse.kron(sparse.csr_array(down), sparse.csr_array(across), "csr"), penalty


def _hat_functions(count: int, knots: int) -> np.ndarray:
    """(count, knots): linear interpolation between evenly spaced knots."""
    return (1 - np.abs(np.linspace(0, knots - 1, count)[:, None] - np.arange(knots))).clip(min=0)


def _roughness(count: int, order: int) -> np.ndarray:
    differences = np.diff(np.eye(count), order, axis=0)
    return differences.T @ differences
