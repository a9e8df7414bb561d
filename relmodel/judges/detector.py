"""The detector judge: it finds objects, and derives their relations by the generator's own geometry."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from datagen.core.geometry import RelationRules, derive_relations
from datagen.core.scene import Directions, SceneObject, as_vector
from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from relmodel.core.judging import Detections, Extents, derivable_predicates
from relmodel.judges.backbone import STRIDE, Backbone, cell_centers
from relmodel.judges.judge import Judge
from relmodel.judges.settings import JudgeSettings

VOTING_RADIUS = 1.0  # Cells this close to an object's centre vote for it: about three.
_MIN_CELL_SCORE, _MIN_OBJECT_SCORE = 0.1, 1.0  # A cell's probability, and the sum of an object's cells.
_NMS_RADIUS = 0.9  # In cells.
_NO_EXTENT = (math.nan,) * 3
_VIEW_AXES = Directions(right=(1.0, 0.0, 0.0), behind=(0.0, 1.0, 0.0))


class Votes(NamedTuple):
    """Each cell's prediction for the object nearest to it, as in CenterNet. Every tensor is (batch, cells, ...)."""

    presence: Tensor  # A logit.
    center: Tensor  # x and y, as shares of the picture.
    height: Tensor  # Of the object's centre above the floor, in the world's units.
    attributes: dict[str, Tensor]  # Logits.

    def averaged_with_mirror(self, mirror: "Votes") -> "Votes":
        """The mean with the mirrored picture's votes. This test-time augmentation removes any sideways bias."""
        across = math.isqrt(self.presence.shape[1])

        def mean(own: Tensor, other: Tensor) -> Tensor:
            return (own + other.unflatten(1, (across, across)).flip(2).flatten(1, 2)) / 2

        x, y = mirror.center.unbind(-1)
        return Votes(
            mean(self.presence, mirror.presence),
            mean(self.center, torch.stack([1 - x, y], -1)),
            mean(self.height, mirror.height),
            {name: mean(logits, mirror.attributes[name]) for name, logits in self.attributes.items()},
        )


class DetectorNetwork(nn.Module):
    floor_map: Tensor

    def __init__(self, settings: JudgeSettings, vocabulary: Vocabulary) -> None:
        super().__init__()
        self._counts = {name: count for name in ATTRIBUTES if (count := len(vocabulary.values(name)))}
        self.trunk = Backbone(settings.width)
        self.head = nn.Linear(settings.width, 4 + sum(self._counts.values()))
        self.register_buffer("floor_map", torch.zeros(polynomial_features(np.zeros((1, 3))).shape[1], 2))

    def forward(self, images: Tensor) -> Votes:
        features, across = self.trunk(images), images.shape[-1] // STRIDE
        with torch.autocast(images.device.type, enabled=False):  # Positions take more digits than bfloat16 has.
            presence, offset, height, *logits = self.head(features.float()).split([1, 2, 1, *self._counts.values()], -1)
        center = cell_centers(across, images.device) + offset / across
        return Votes(presence[..., 0] - 4, center, height[..., 0], dict(zip(self._counts, logits, strict=True)))


def polynomial_features(places: np.ndarray) -> np.ndarray:
    """(objects, 16) from rows of x, y and height. `floor_map` maps these to positions on the floor."""
    x, y, height = (places - (0.5, 0.5, 0)).T
    return np.stack([x**i * y**j * height**k for k in range(2) for j in range(4) for i in range(2)], 1)


class Detector(Judge):
    network: DetectorNetwork

    def __init__(self, settings: JudgeSettings, words: Vocabulary, _: tuple[int, int], device: torch.device) -> None:
        super().__init__(DetectorNetwork(settings, words), settings, words, device)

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
            votes = self.network(images).averaged_with_mirror(self.network(images.flip(-1)))
            for index in range(len(images)):
                objects = tuple(self._objects(votes, index))
                if extents:  # A shape that the data lacks is compared with nothing.
                    objects = tuple(
                        replace(each, extent=extents.get((each.shape, each.size), _NO_EXTENT)) for each in objects
                    )
                detections.append(
                    Detections(objects, derive_relations(objects, _VIEW_AXES, rules, vocabulary), predicates)
                )
        return detections

    def _objects(self, votes: Votes, index: int) -> Iterator[SceneObject]:
        """NMS by distance: an object is the weighted mean of the votes that lie close to the strongest one."""
        weights = votes.presence[index].sigmoid().cpu().numpy()
        places = torch.cat([votes.center[index], votes.height[index, :, None]], 1).cpu().numpy()
        logits = {name: values[index].cpu().numpy() for name, values in votes.attributes.items()}
        waiting = np.argsort(-weights)[: (weights > _MIN_CELL_SCORE).sum()]
        while len(waiting):
            gaps = np.linalg.norm(places[waiting, :2] - places[waiting[0], :2], axis=1) * self._image_size / STRIDE
            cells, waiting = waiting[gaps < _NMS_RADIUS], waiting[gaps >= _NMS_RADIUS]
            if weights[cells].sum() >= _MIN_OBJECT_SCORE:
                place = np.average(places[cells], 0, weights[cells])
                floor = polynomial_features(place[None])[0] @ self.network.floor_map.cpu().numpy()
                codes = {name: (weights[cells] @ values[cells]).argmax() for name, values in logits.items()}
                yield SceneObject(
                    **{name: self.vocabulary.values(name)[code] for name, code in codes.items()},
                    position=as_vector(np.append(floor, place[2])),
                    center=as_vector(place),
                )
