"""Finds each detected object's outline in the picture, also where another object hides it.

A sprite's outline is first scaled and shifted until it fits the picture's edges and colours. Dynamic programming then
moves each of its points along its ray, as in the active contours of Amini et al. (1990). Objects are taken from near to
far, and what a nearer one hides counts neither for nor against an outline.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from relmodel.models.grounded.editing.outlines import ANGLES, RAYS, Outline, distances_to_any
from relmodel.models.grounded.editing.patches import Patch, blurred, ramp
from relmodel.models.grounded.editing.sprites import Sprite

_SCALES = np.geomspace(0.45, 1.9, 26)
_SHIFTS = 0.14 * np.mgrid[-1:2, -1:2].reshape(2, -1).T  # In radii.
_SEARCH_SPREADS, _SEARCH_DRAWS = (1.0, 0.5, 0.25), 250
_ORIENTATIONS = 8
_HALF_EDGE = 0.035  # A gradient of this size counts as half an edge.
_HIDDEN_EDGE = 0.3  # What a point counts for that cannot be seen.
_REGION_WEIGHT = 0.7
_BINS = (14, 21, 21)  # Of brightness, and of the two axes of chroma.
_SHADES = (0.9, 0.8, 0.65, 0.5)  # How dark the surroundings may be in a shadow.
_CONTOUR_REACH, _CONTOUR_STEPS = 0.2, 33
_CONTOUR_PULL, _CONTOUR_STIFFNESS = 12.0, 2.0
_STRETCH_WITNESSES = 2


@dataclass(frozen=True)
class Figure:
    """An object of the picture."""

    outline: Outline
    sprite: Sprite  # Fitted to it.
    scale: np.ndarray  # (2,): its width and height, over those that the model would give it
    hidden: float  # The share that lies behind nearer objects or beyond the picture.
    depth: float


class _Pose(NamedTuple):
    score: float
    option: int
    center: np.ndarray
    scale: np.ndarray


def segment(picture: Patch, options: list[list[Sprite]], depths: np.ndarray, stretch: np.ndarray) -> list[Figure]:
    """A figure for each object, from its sprites at several turns. The picture may be stretched by `stretch` (2,)."""
    cues, order = _Cues(picture), np.argsort(depths, kind="stable").tolist()
    cores = [sprites[0].outline.moved(sprites[0].outline.center, 0.4) for sprites in options]

    def fitter(index: int, nearer: list[Outline]) -> _Fitter:
        others = [cores[other] for other in order if other != index]
        return _Fitter(cues, options[index], cores[index], nearer, others)

    aspects = [np.ones(2), stretch] if stretch.max() > 1.1 else [np.ones(2)]
    if len(aspects) > 1:
        witnesses = [fitter(index, []) for index in order[:_STRETCH_WITNESSES]]
        aspects.sort(key=lambda aspect: -sum(each.coarse_pose(aspect).score for each in witnesses))
    figures: dict[int, Figure] = {}
    for index in order:
        nearer = [each.outline for each in figures.values()]
        figures[index] = fitter(index, nearer).figure(aspects[0], float(depths[index]))
    return [figures[index] for index in range(len(options))]


def color_features(colors: np.ndarray) -> np.ndarray:
    """(..., 3): the logarithm of brightness, and two axes of chroma, which a shadow hardly changes."""
    axes = np.array([[1 / 3, 1 / 3, 1 / 3], [0.7, -0.7, 0], [0.4, 0.4, -0.8]], np.float32)
    return (np.log(colors.clip(min=0) + np.float32(0.08)).reshape(-1, 3) @ axes.T).reshape(colors.shape)


class _Cues:
    """What the whole picture says of colours and edges."""

    def __init__(self, picture: Patch) -> None:
        self.grid, self.colors = picture.grid, picture.values
        self.features = color_features(picture.values)
        self.bins = _bins(self.features)
        down, across = (
            ndimage.gaussian_filter(self.features, 0.7, order, mode="nearest", axes=(0, 1))
            for order in ((1, 0), (0, 1))
        )
        xx, xy, yy = (np.einsum("yxc,yxc->yx", a, b) for a, b in ((across, across), (across, down), (down, down)))
        angles = (np.arange(_ORIENTATIONS, dtype=np.float32) * math.pi / _ORIENTATIONS)[:, None, None]
        squares = np.cos(angles) ** 2 * xx + np.sin(2 * angles) * xy + np.sin(angles) ** 2 * yy
        slopes = np.sqrt(squares.clip(min=0))
        slopes = (slopes - 0.7 * np.roll(slopes, _ORIENTATIONS // 2, 0)).clip(min=0)
        self.edges = slopes / (slopes + _HALF_EDGE)  # (orientations of the normal, height, width), from 0 to 1


class _Fitter:
    """Fits one object, in a window round its detected centre."""

    def __init__(
        self, cues: _Cues, sprites: list[Sprite], core: Outline, nearer: list[Outline], others: list[Outline]
    ) -> None:
        self._sprites, self._start = sprites, sprites[0].outline
        reach = 1.9 * self._start.radii.max() + 3
        self._grid = cues.grid.around(self._start.center + np.array([[-reach], [reach]]))
        x, y = (np.floor(each).astype(int) for each in self._grid.centers())
        rows, columns = y.clip(0, cues.grid.size[1] - 1), x.clip(0, cues.grid.size[0] - 1)
        self._nearer = distances_to_any(nearer, self._grid, 3)[..., 0]
        self._in_picture = (rows == y) & (columns == x)
        self._seen = ramp(self._nearer, 1, 2.5) * self._in_picture
        self._is_other = distances_to_any(others, self._grid, 1) < 0
        pixels = rows * cues.grid.size[0] + columns
        self._colors, self._features = (each.reshape(-1, 3).take(pixels, 0) for each in (cues.colors, cues.features))
        self._edges = _HIDDEN_EDGE + self._seen * (cues.edges.reshape(_ORIENTATIONS, -1).take(pixels, 1) - _HIDDEN_EDGE)
        self._bins = cues.bins.take(pixels)
        self._learn_colors(core.distances(self._grid) < 0, self._start.distances(self._grid) > 0.6 * self._start.radius)

    def figure(self, aspect: np.ndarray, depth: float) -> Figure:
        pose, rng = self.coarse_pose(aspect), np.random.default_rng(0)
        self._learn_colors_of(self._sprites[pose.option].outline.moved(pose.center, pose.scale))
        for spread in _SEARCH_SPREADS:
            noise = spread * rng.standard_normal((_SEARCH_DRAWS, 5))
            noise[0] = 0
            options = rng.integers(len(self._sprites), size=_SEARCH_DRAWS)
            options[: _SEARCH_DRAWS // 2] = pose.option
            centers = pose.center + 0.07 * self._start.radius * pose.scale * noise[:, :2]
            pose = self._best(options, centers, pose.scale * np.exp(0.05 * noise[:, 2:3] + 0.03 * noise[:, 3:]), aspect)
        sprite = self._sprites[pose.option].moved(pose.center, pose.scale)
        self._learn_colors_of(sprite.outline)
        outline = self._contour(sprite.outline) if sprite.is_solid else sprite.outline
        outline = outline.convex_hull() if sprite.is_convex else outline
        inside = outline.distances(self._grid)[..., 0] < 0
        hidden = (inside & ((self._nearer < 0) | ~self._in_picture)).sum() / max(1, inside.sum())
        return Figure(outline, sprite, pose.scale, float(hidden), depth)

    def coarse_pose(self, aspect: np.ndarray) -> _Pose:
        options, scales, shifts = np.indices((len(self._sprites), len(_SCALES), len(_SHIFTS))).reshape(3, -1)
        sizes = _SCALES[scales, None] * aspect
        return self._best(options, self._start.center + _SHIFTS[shifts] * self._start.radius * sizes, sizes, aspect)

    def _learn_colors_of(self, outline: Outline) -> None:
        distances = outline.distances(self._grid) / outline.radius
        self._learn_colors(distances < -0.12, (distances > 0.15) & (distances < 0.9))

    def _learn_colors(self, inside: np.ndarray, outside: np.ndarray) -> None:
        """Sets each pixel's vote for the object, from -1 to 1, by the histograms of two masks (height, width, 1)."""
        inside, outside = (mask[..., 0] & (self._seen > 0.9) for mask in (inside, outside | (self._is_other & ~inside)))
        around = self._colors[::3, ::3][outside[::3, ::3]]
        shaded = _bins(color_features(np.concatenate([around * np.float32(shade) for shade in _SHADES])))
        own = _histogram(self._bins[inside])
        foreign = _histogram(self._bins[outside]) + 0.3 * _histogram(shaded)
        self._votes = ((own - foreign) / (own + foreign + 2e-4))[self._bins] * self._seen
        self._row_sums = self._votes.cumsum(1) - self._votes / 2

    def _best(self, options: np.ndarray, centers: np.ndarray, scales: np.ndarray, aspect: np.ndarray) -> _Pose:
        """Of poses given as `options` (poses,), `centers` (poses, 2) and `scales` (poses, 2)."""
        shapes = np.stack([each.outline.offsets[::3] for each in self._sprites])
        tangents = (np.roll(shapes, -1, 1) - np.roll(shapes, 1, 1)) / 2
        normals = np.arctan2(-tangents[..., 0] * aspect[0], tangents[..., 1] * aspect[1]) / math.pi * _ORIENTATIONS
        points = (centers - self._grid.box[0])[:, None] + shapes[options] * scales[:, None]
        x, y = points.astype(int).clip(0, np.array(self._grid.size) - 1).transpose(2, 0, 1)
        edges = self._edges[normals.round().astype(int)[options] % _ORIENTATIONS, y, x].mean(1)
        # The sum of the votes inside each outline, by Green's theorem.
        votes = (self._row_sums[y, x] * tangents[options, :, 1]).sum(1) * scales[:, 1]
        logs, shifts = np.log(scales / aspect), (centers - self._start.center) / self._start.radius
        priors = 0.15 * logs.mean(1) ** 2 + 3 * (logs[:, 0] - logs[:, 1]) ** 2 + 0.6 * (shifts**2).sum(1)
        scores = edges + _REGION_WEIGHT * votes / (math.pi * self._start.radius**2) - priors - 0.01 * (options > 0)
        best = int(scores.argmax())
        return _Pose(float(scores[best]), int(options[best]), centers[best], scales[best])

    def _contour(self, template: Outline) -> Outline:
        """The closed path of the least cost through a band round the template."""
        changes = np.linspace(-_CONTOUR_REACH, _CONTOUR_REACH, _CONTOUR_STEPS)
        radii = template.radii[:, None] * (1 + changes)

        def along_rays(values: np.ndarray, outward: float = 0.0) -> np.ndarray:
            points = template.center - self._grid.box[0] - 0.5 + (radii + outward)[..., None] * RAYS[:, None]
            return ndimage.map_coordinates(values, points.transpose(2, 0, 1)[::-1], order=1, mode="nearest")

        channels = blurred(self._features, 0.5).transpose(2, 0, 1)
        slopes = np.linalg.norm([along_rays(each, 0.6) - along_rays(each, -0.6) for each in channels], axis=0)
        edges = np.sqrt(slopes / (slopes + 6 * _HALF_EDGE)) * along_rays(self._seen)
        votes = along_rays(self._votes)
        region = (votes.cumsum(1) - votes / 2) * (changes[1] - changes[0])
        costs = _CONTOUR_PULL * changes**2 - edges - 5 * region
        bends = _CONTOUR_STIFFNESS * ((changes[:, None] - changes) / ANGLES[1]) ** 2
        path = ndimage.gaussian_filter1d(changes[_cheapest_cycle(costs, bends)], 1.2, mode="wrap")
        return Outline(template.center, template.radii * (1 + path))


def _cheapest_cycle(costs: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """The state at each step, for `costs` (steps, states). Viterbi's path overlaps itself, so that its ends meet."""
    overlap = len(costs) // 6
    totals, choices = np.zeros(costs.shape[1]), []
    for step in range(-overlap, len(costs) + overlap):
        arriving = totals + transitions
        choices.append(arriving.argmin(1))
        totals = arriving.min(1) + costs[step % len(costs)]
    path = [totals.argmin()]
    for choice in choices[:0:-1]:
        path.append(choice[path[-1]])
    return np.array(path[::-1][overlap:-overlap])


def _bins(features: np.ndarray) -> np.ndarray:
    """The index of each colour's bin. Bins are finer near gray, where a floor's colours lie."""
    brightness, red, yellow = np.moveaxis(features, -1, 0)
    scale = 0.55 / (np.sqrt(red**2 + yellow**2) + 0.25)
    shares = (brightness / 2.6 + 0.97, red * scale + 0.5, yellow * scale + 0.5)
    return np.ravel_multi_index(
        [(each * count).astype(int) for each, count in zip(shares, _BINS, strict=True)], _BINS, "clip"
    )


def _histogram(bins: np.ndarray) -> np.ndarray:
    counts = np.bincount(bins, minlength=math.prod(_BINS)).reshape(_BINS) / max(1, len(bins))
    return ndimage.gaussian_filter(counts.astype(np.float32), (1.0, 0.7, 0.7), truncate=3).ravel()
