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
from relmodel.judges.judge import Judge
from relmodel.judges.training import JudgeSettings
from relmodel.judges.trunk import STRIDE, Trunk, cell_centers

VOTING_RADIUS = 1.0  # Cells this close to an object's centre vote for it: about three.
_LEAST_VOTE, _LEAST_VOTES = 0.1, 1.0  # What a cell needs to be heard, and an object to be found.
_SAME_OBJECT = 0.9  # Cells between two votes.
_NO_EXTENT = (math.nan,) * 3
_VIEW_AXES = Directions(right=(1.0, 0.0, 0.0), behind=(0.0, 1.0, 0.0))


class Votes(NamedTuple):
    """What each cell says of the object nearest to it. Every tensor is (batch, cells, ...)."""

    presence: Tensor  # A logit.
    center: Tensor  # x and y, as shares of the picture.
    height: Tensor  # Of the object's centre above the floor, in the world's units.
    attributes: dict[str, Tensor]  # Logits.

    def joined_with_mirror(self, mirror: "Votes") -> "Votes":
        """The mean with the votes on the mirrored picture: a second look, and no bias between left and right."""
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
        self.trunk = Trunk(settings.width)
        self.head = nn.Linear(settings.width, 4 + sum(self._counts.values()))
        self.register_buffer("floor_map", torch.zeros(place_terms(np.zeros((1, 3))).shape[1], 2))

    def forward(self, images: Tensor) -> Votes:
        features, across = self.trunk(images), images.shape[-1] // STRIDE
        with torch.autocast(images.device.type, enabled=False):  # Positions take more digits than bfloat16 has.
            presence, offset, height, *logits = self.head(features.float()).split([1, 2, 1, *self._counts.values()], -1)
        center = cell_centers(across, images.device) + offset / across
        return Votes(presence[..., 0] - 4, center, height[..., 0], dict(zip(self._counts, logits, strict=True)))


def place_terms(places: np.ndarray) -> np.ndarray:
    """Rows of (x, y, height) to the terms of a polynomial, which is close to how a camera maps them to the floor."""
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
        for _, images in self._passes(pictures):
            votes = self.network(images).joined_with_mirror(self.network(images.flip(-1)))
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
        weights = votes.presence[index].sigmoid().cpu().numpy()
        places = torch.cat([votes.center[index], votes.height[index, :, None]], 1).cpu().numpy()
        logits = {name: values[index].cpu().numpy() for name, values in votes.attributes.items()}
        waiting = np.argsort(-weights)[: (weights > _LEAST_VOTE).sum()]
        while len(waiting):
            gaps = np.linalg.norm(places[waiting, :2] - places[waiting[0], :2], axis=1) * self._side / STRIDE
            cells, waiting = waiting[gaps < _SAME_OBJECT], waiting[gaps >= _SAME_OBJECT]
            if weights[cells].sum() >= _LEAST_VOTES:
                place = np.average(places[cells], 0, weights[cells])
                floor = place_terms(place[None])[0] @ self.network.floor_map.cpu().numpy()
                codes = {name: (weights[cells] @ values[cells]).argmax() for name, values in logits.items()}
                yield SceneObject(
                    **{name: self.vocabulary.values(name)[code] for name, code in codes.items()},
                    position=as_vector(np.append(floor, place[2])),
                    center=as_vector(place),
                )
