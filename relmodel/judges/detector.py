"""The detector judge: it finds objects, and derives their relations by the generator's own geometry."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from datagen.core.geometry import RelationRules, derive_relations
from datagen.core.scene import Directions, SceneObject, Vector, as_vector
from datagen.core.vocabulary import Vocabulary
from relmodel.core.judging import Detections, Extents, derivable_predicates
from relmodel.judges.backbone import STRIDE, cell_centers, frame_channels
from relmodel.judges.detector_network import DetectorNetwork, Votes, polynomial_features
from relmodel.judges.judge import Judge
from relmodel.judges.settings import DetectorSettings
from relmodel.judges.viewpoint import Viewpoint

_MIN_CELL_SCORE, _MIN_OBJECT_SCORE = 0.1, 1.0  # A cell's probability, and the sum of an object's cells.
_NMS_RADIUS = 0.9  # In cells.
_SUPPORT_RADIUS = 0.09  # Of the shorter side: how far a support may lie from where it was predicted.
_MAX_ASPECT = 4  # A longer picture is squeezed.
_NO_EXTENT = (math.nan,) * 3
_VIEW_AXES = Directions(right=(1.0, 0.0, 0.0), behind=(0.0, 1.0, 0.0))


class Detector(Judge):
    network: DetectorNetwork

    def __init__(self, settings: DetectorSettings, words: Vocabulary, _: tuple[int, int], device: torch.device) -> None:
        super().__init__(DetectorNetwork(settings, words), settings, words, device)
        self.any_camera, self._shorter_side = settings.any_camera, settings.cropping.shorter_side

    def read(
        self,
        pictures: Sequence[np.ndarray],
        rules: RelationRules,
        vocabulary: Vocabulary | None = None,
        extents: Extents | None = None,
    ) -> list[Detections]:
        """Each picture's objects, and their relations under the predicates of `vocabulary`, by default its own.

        A predicate is decided only if its rule needs no more than positions and `extents`.
        """
        vocabulary, detections = vocabulary or self.vocabulary, []
        predicates = derivable_predicates(vocabulary, extents)
        for _, images in self._batches(pictures):
            votes, cell_counts = self._votes(images), np.array([images.shape[3], images.shape[2]]) // STRIDE
            for index in range(len(images)):
                objects, viewpoint = self._objects(votes, index, cell_counts)
                if extents:  # A shape that the data lacks is compared with nothing.
                    objects = tuple(
                        replace(each, extent=extents.get((each.shape, each.size), _NO_EXTENT)) for each in objects
                    )
                relations = derive_relations(objects, _VIEW_AXES, rules, vocabulary)
                locate = partial(_located, viewpoint, cell_counts) if viewpoint else None
                detections.append(Detections(objects, relations, predicates, locate))
        return detections

    def _reading_size(self, picture: np.ndarray) -> tuple[int, int]:
        if not self.any_camera:
            return super()._reading_size(picture)
        shorter = min(picture.shape[:2])
        height, width = (self._shorter_side * min(side / shorter, _MAX_ASPECT) for side in picture.shape[:2])
        return 8 * round(width / 8), 8 * round(height / 8)

    def _votes(self, images: Tensor) -> Votes:
        height, width = images.shape[2:]
        places = None
        if self.any_camera:
            size = images.new_tensor([width, height]) / min(width, height)
            points = (cell_centers(width, images.device, height) - 0.5) * size
            places = frame_channels(points.view(1, height, width, 2), images.new_tensor([width / height]))
        votes, mirror = self.network(images, places), self.network(images.flip(-1), places)
        return votes.averaged_with_mirror(mirror, width // STRIDE)

    def _objects(
        self, votes: Votes, index: int, cell_counts: np.ndarray
    ) -> tuple[tuple[SceneObject, ...], Viewpoint | None]:
        """The objects, each the weighted mean of a group of votes, and the viewpoint if it is estimated.

        `cell_counts` are the picture's cells across and down.
        """
        weights = votes.presence[index].sigmoid().cpu().numpy()
        groups = list(_groups(weights, votes.center[index].cpu().numpy() * cell_counts))
        if not groups:
            return (), None

        shares = np.zeros((len(groups), len(weights)), weights.dtype)
        for row, cells in zip(shares, groups, strict=True):
            row[cells] = weights[cells] / weights[cells].sum()

        def pooled(values: Tensor) -> np.ndarray:
            return shares @ values[index].cpu().numpy()

        places, viewpoint = np.column_stack([pooled(votes.center), pooled(votes.height)]), None
        if votes.geometry:
            stacked, supports, viewpoints = map(pooled, votes.geometry)
            scores = [weights[cells].sum() for cells in groups]
            viewpoint = Viewpoint.from_standard(np.average(viewpoints, 0, scores))
            points, supports = _in_frame(places[:, :2], cell_counts), _in_frame(supports, cell_counts)
            positions = positions_seen_from(viewpoint, points, places[:, 2], stacked > 0, supports)
        else:
            floor = polynomial_features(places) @ self.network.floor_map.cpu().numpy()
            positions = np.column_stack([floor, places[:, 2]])
        codes = {name: pooled(logits).argmax(1) for name, logits in votes.attributes.items()}
        objects = tuple(
            SceneObject(
                **{name: self.vocabulary.values(name)[own[row]] for name, own in codes.items()},
                position=as_vector(position),
                center=as_vector(np.append(places[row, :2], position[2])),
            )
            for row, position in enumerate(positions)
        )
        return objects, viewpoint


def _in_frame(shares: np.ndarray, cell_counts: np.ndarray) -> np.ndarray:
    """Frame coordinates (..., 2), from shares of the picture."""
    return (shares - 0.5) * cell_counts / cell_counts.min()


def _located(viewpoint: Viewpoint, cell_counts: np.ndarray, center: Vector, base: Vector) -> Vector:
    """As `positions_seen_from`, for an object whose stack has its lowest object at `base`."""
    point, base_point = (_in_frame(np.array(each[:2]), cell_counts) for each in (center, base))
    return as_vector(viewpoint.at_backward(point, viewpoint.at_height(base_point, base[2])[1]))


def _groups(weights: np.ndarray, centers: np.ndarray) -> Iterator[np.ndarray]:
    """NMS by distance: an object's cells are those whose `centers`, in cells, lie close to the strongest vote's."""
    waiting = np.argsort(-weights)[: (weights > _MIN_CELL_SCORE).sum()]
    while len(waiting):
        gaps = np.linalg.norm(centers[waiting] - centers[waiting[0]], axis=1)
        cells, waiting = waiting[gaps < _NMS_RADIUS], waiting[gaps >= _NMS_RADIUS]
        if weights[cells].sum() >= _MIN_OBJECT_SCORE:
            yield cells


def positions_seen_from(
    viewpoint: Viewpoint, points: np.ndarray, heights: np.ndarray, is_stacked: np.ndarray, supports: np.ndarray
) -> np.ndarray:
    """(objects, 3): rightward, backward and upward. `points` and `supports` are (objects, 2), in frame coordinates.

    A stacked object is as far back as the one that it rests on, so a tower holds together however wrong the
    viewpoint is. Any other object, and one whose support was not found, lies at its estimated height.
    """
    positions = np.array([viewpoint.at_height(*each) for each in zip(points, heights, strict=True)])
    lowest_first = np.argsort(-points[:, 1])
    for rank, index in enumerate(lowest_first):
        lower = lowest_first[:rank]
        gaps = np.linalg.norm(points[lower] - supports[index], axis=1)
        if is_stacked[index] and gaps.min(initial=np.inf) < _SUPPORT_RADIUS:
            positions[index] = viewpoint.at_backward(points[index], positions[lower[gaps.argmin()], 1])
    return positions
