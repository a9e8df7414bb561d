"""What an object's place is, and how it lies in the picture. Picture coordinates run from 0 to 1."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from datagen.store.rows import Labels
from relmodel.models.grounded.layouts import Layouts
from relmodel.training.places import view_axes, view_positions

_FRAME_ROOM = 1.08
_LEAST_ASPECT = 0.6
_RISE = 0.25  # A higher object counts as this much nearer for each unit, so that it covers the one that it stands on.


class Frames(NamedTuple):
    """The rectangle of the picture that holds each object whole. Every tensor is (scenes, objects, ...)."""

    centers: Tensor
    half_sizes: Tensor
    depths: Tensor


class SceneGeometry(NamedTuple):
    """What one scene's labels say."""

    places: np.ndarray
    centers: np.ndarray
    extents: np.ndarray
    projection: np.ndarray | None  # None: the usual one.


class Space(nn.Module):
    """A place is an object's centre in the picture and `dimensions` - 2 more numbers, which perception reads too."""

    dimensions: int
    origin: Tensor
    unit: Tensor
    projection: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("origin", torch.zeros(self.dimensions))
        self.register_buffer("unit", torch.ones(()))
        self.register_buffer("projection", torch.zeros(3, 4))

    def fit_camera(self, scenes: Sequence[Labels]) -> None:
        """Sets `projection`, where a place is not in the picture already."""

    def fit(self, scenes: Sequence[Labels]) -> None:
        places = np.concatenate([self.read(scene).places for scene in scenes])
        self.origin.copy_(torch.from_numpy(places.mean(0)))
        self.unit.fill_(max(1e-3, float(places.var(0).mean()) ** 0.5))

    def standard(self, places: Tensor) -> Tensor:
        """With a mean of 0 and a spread of about 1."""
        return (places - self.origin) / self.unit

    def natural(self, points: Tensor) -> Tensor:
        return points * self.unit + self.origin

    def read(self, scene: Labels) -> SceneGeometry:
        raise NotImplementedError

    def frames(self, layouts: Layouts) -> Frames:
        raise NotImplementedError

    def half_sizes(self, layouts: Layouts) -> Tensor:
        """How far each object reaches along each of its place's dimensions: (scenes, objects, dimensions)."""
        return torch.zeros_like(layouts.places)

    def relative(self, places: Tensor) -> Tensor:
        """1 for each number of `places` that can change while its object stays, because others move; else 0."""
        return torch.zeros_like(places)

    def locate(self, centers: Tensor, rest: Tensor) -> Tensor:
        """The places that show at `centers` and end in `rest`."""
        return torch.cat([centers, rest], -1)

    def nearest_showing_at(self, centers: Tensor, layouts: Layouts) -> Tensor:
        """Of the places that show at `centers` (scenes, objects, 2), those nearest to the layouts' own."""
        return torch.cat([centers, layouts.places[..., 2:]], -1)


class PositionSpace(Space):
    """Rightward, backward and upward from the camera, along the floor."""

    dimensions = 3

    def fit_camera(self, scenes: Sequence[Labels]) -> None:
        positions = np.concatenate([view_positions(scene) for scene in scenes])
        origin = positions.mean(0)
        offsets = positions - origin
        seen = np.array(
            [
                (x / scene.width * depth, y / scene.height * depth, depth)
                for scene in scenes
                for x, y, depth in (thing.center for thing in scene.objects if thing.center)
            ]
        )
        slopes = np.linalg.lstsq(offsets, seen - seen.mean(0), rcond=1e-3)[0].T
        self.projection.copy_(torch.from_numpy(np.column_stack([slopes, seen.mean(0) - slopes @ origin])))

    def read(self, scene: Labels) -> SceneGeometry:
        places, size = view_positions(scene), np.array([scene.width, scene.height])
        centers = np.array([thing.center for thing in scene.objects])[:, :2] / size
        # Imported CLEVR has no extents, but its objects stand on the floor.
        extents = np.array([thing.extent or (z, z, z) for thing, z in zip(scene.objects, places[:, 2], strict=True)])
        projection = None
        if camera := scene.camera:
            lens = np.array([[camera.focal / size[0], 0, 0.5], [0, -camera.focal / size[1], 0.5], [0, 0, 1]])
            turned = lens @ np.array([camera.right, camera.up, camera.forward])
            projection = np.column_stack([turned @ view_axes(scene).T, -turned @ camera.position])
        return SceneGeometry(places, centers, np.maximum(extents, 1e-2), projection)

    def frames(self, layouts: Layouts) -> Frames:
        seen = functional.pad(layouts.places, (0, 1), value=1.0) @ layouts.projections.mT
        depths = seen[..., 2:].clamp(min=0.1)
        centers, rows = seen[..., :2] / depths, layouts.projections[:, None, :, :3]
        slopes = (rows[:, :, :2] - centers[..., None] * rows[:, :, 2:]) / depths[..., None]
        # The upright cylinder round the object, which stays the same as the object turns.
        radii, heights = layouts.extents[..., :2].norm(dim=-1, keepdim=True), layouts.extents[..., 2:]
        half_sizes = _FRAME_ROOM * (radii * slopes[..., :2].norm(dim=-1) + heights * slopes[..., 2].abs())
        return Frames(
            centers if layouts.centers is None else layouts.centers,
            half_sizes.maximum(_LEAST_ASPECT * half_sizes.flip(-1)).clamp(min=0.01),
            depths[..., 0] - _RISE * layouts.places[..., 2],
        )

    def half_sizes(self, layouts: Layouts) -> Tensor:
        return layouts.extents

    def locate(self, centers: Tensor, rest: Tensor) -> Tensor:
        planes = self.projection[:2] - centers[..., None] * self.projection[2]  # Two planes that meet in the ray.
        start = torch.cat([self.origin[:2].expand_as(centers), rest], -1)
        misses = planes @ functional.pad(start, (0, 1), value=1.0)[..., None]
        moves = torch.linalg.pinv(planes[..., :2], rtol=1e-3) @ misses
        return start - functional.pad(moves[..., 0], (0, 1))

    def nearest_showing_at(self, centers: Tensor, layouts: Layouts) -> Tensor:
        projections = layouts.projections[:, None]
        planes = projections[:, :, :2] - centers[..., None] * projections[:, :, 2:]
        misses = planes @ functional.pad(layouts.places, (0, 1), value=1.0)[..., None]
        return layouts.places - (torch.linalg.pinv(planes[..., :3]) @ misses)[..., 0]


class BoxSpace(Space):
    """A box's centre, and the logarithms of its sides, scaled to vary about as much as the centre."""

    dimensions = 4
    _SIDE_SCALE = 0.25

    def read(self, scene: Labels) -> SceneGeometry:
        corners = np.array([thing.box for thing in scene.objects]).reshape(-1, 2, 2)
        size = np.array([scene.width, scene.height])
        centers, sides = corners.mean(1) / size, np.maximum(corners[:, 1] - corners[:, 0], 1) / size
        return SceneGeometry(
            np.hstack([centers, self._SIDE_SCALE * np.log(sides)]), centers, np.ones((len(sides), 3)), None
        )

    def frames(self, layouts: Layouts) -> Frames:
        centers, half_sizes = (
            layouts.places[..., :2],
            (layouts.places[..., 2:] / self._SIDE_SCALE).clamp(max=1).exp() / 2,
        )
        return Frames(
            centers, 1.25 * half_sizes, -(centers + half_sizes)[..., 1]
        )  # What ends lower in the picture is nearer.


class PictureSpace(Space):
    """For a model that learns from captions: the centre in the picture, and the elevation.

    The elevation is how far up the picture an object is from the bottom one of its stack, and 0 on the floor. How size
    follows from a place is learned by reconstruction.
    """

    dimensions = 3
    _UNIT, _HALF_SIZE = 0.15, 0.14  # As shares of the picture. The second is that of an object whose extents are 1.

    def __init__(self) -> None:
        super().__init__()
        self.origin.copy_(torch.tensor([0.5, 0.5, 0.0]))
        self.unit.fill_(self._UNIT)
        self.perspective = nn.Parameter(torch.zeros(self.dimensions, 2))

    def frames(self, layouts: Layouts) -> Frames:
        points = self.standard(layouts.places.detach()).clamp(-5, 5)
        half_sizes = self._HALF_SIZE * layouts.extents[..., :2] * (points @ self.perspective).exp()
        # What meets the floor lower in the picture is nearer, and an object covers the one that it stands on.
        nearness = layouts.places[..., 1] + 0.3 * half_sizes[..., 1] + 1.35 * layouts.places[..., 2]
        return Frames(layouts.places[..., :2], half_sizes, -nearness.detach())

    def half_sizes(self, layouts: Layouts) -> Tensor:
        return functional.pad(0.7 * self._HALF_SIZE * layouts.extents[..., :2], (0, 1))

    def relative(self, places: Tensor) -> Tensor:
        return functional.pad((places[..., 2:] > 0.3 * self._UNIT).float(), (2, 0))

    def locate(self, centers: Tensor, rest: Tensor) -> Tensor:
        return torch.cat([centers, self._UNIT * rest], -1)
