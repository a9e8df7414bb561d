"""The detector's network: every cell of the picture votes for the object nearest to it, as in CenterNet."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from relmodel.judges.backbone import STRIDE, Backbone, cell_centers
from relmodel.judges.settings import DetectorSettings

VOTING_RADIUS = 1.0  # Cells this close to an object's centre vote for it: about three.
_USUAL_SUPPORT = (0.0, 3.0)  # The offset of the object below, in cells.


class Geometry(NamedTuple):
    """What a detector for any camera also predicts. Every tensor is (batch, cells, ...)."""

    stacked: Tensor  # A logit: the object rests on another.
    support: Tensor  # x and y of that other's centre, as shares of the picture.
    viewpoint: Tensor  # `Viewpoint.standard`.


class Votes(NamedTuple):
    """Each cell's prediction for the object nearest to it. Every tensor is (batch, cells, ...)."""

    presence: Tensor  # A logit.
    center: Tensor  # x and y, as shares of the picture.
    height: Tensor  # Of the object's centre above the floor, in the world's units.
    attributes: dict[str, Tensor]  # Logits.
    geometry: Geometry | None = None

    def averaged_with_mirror(self, mirror: "Votes", across: int) -> "Votes":
        """The mean with the mirrored picture's votes. This test-time augmentation removes any sideways bias."""

        def mean(own: Tensor, other: Tensor) -> Tensor:
            return (own + other.unflatten(1, (-1, across)).flip(2).flatten(1, 2)) / 2

        def mean_point(own: Tensor, other: Tensor) -> Tensor:
            return mean(own, torch.stack([1 - other[..., 0], other[..., 1]], -1))

        geometry = None
        if self.geometry and mirror.geometry:
            geometry = Geometry(
                mean(self.geometry.stacked, mirror.geometry.stacked),
                mean_point(self.geometry.support, mirror.geometry.support),
                mean(self.geometry.viewpoint, mirror.geometry.viewpoint),
            )
        return Votes(
            mean(self.presence, mirror.presence),
            mean_point(self.center, mirror.center),
            mean(self.height, mirror.height),
            {name: mean(logits, mirror.attributes[name]) for name, logits in self.attributes.items()},
            geometry,
        )


class DetectorNetwork(nn.Module):
    floor_map: Tensor  # Only for one camera.

    def __init__(self, settings: DetectorSettings, vocabulary: Vocabulary) -> None:
        super().__init__()
        self._counts = {name: count for name in ATTRIBUTES if (count := len(vocabulary.values(name)))}
        self.trunk = Backbone(settings.width, framed=settings.any_camera)
        self.head = nn.Linear(settings.width, 4 + sum(self._counts.values()))
        self.geometry_head = nn.Linear(settings.width, 7) if settings.any_camera else None
        if not settings.any_camera:
            self.register_buffer("floor_map", torch.zeros(polynomial_features(np.zeros((1, 3))).shape[1], 2))

    def forward(self, images: Tensor, places: Tensor | None = None) -> Votes:
        """`places` are the `frame_channels`, which a detector for any camera needs."""
        features, device = self.trunk(images, places).float(), images.device
        down, across = (side // STRIDE for side in images.shape[2:])
        cells, counts = cell_centers(across, device, down), torch.tensor([across, down], device=device)
        with torch.autocast(device.type, enabled=False):  # Positions take more digits than bfloat16 has.
            presence, offset, height, *logits = self.head(features).split([1, 2, 1, *self._counts.values()], -1)
            center, geometry = cells + offset / counts, None
            if self.geometry_head:
                stacked, step, viewpoint = self.geometry_head(features).split([1, 2, 4], -1)
                support = center + (step + torch.tensor(_USUAL_SUPPORT, device=device)) / counts
                geometry = Geometry(stacked[..., 0], support, viewpoint)
        attributes = dict(zip(self._counts, logits, strict=True))
        return Votes(presence[..., 0] - 4, center, height[..., 0], attributes, geometry)


def polynomial_features(places: np.ndarray) -> np.ndarray:
    """(objects, 16) from rows of x, y and height. `floor_map` maps these to positions on the floor."""
    x, y, height = (places - (0.5, 0.5, 0)).T
    return np.stack([x**i * y**j * height**k for k in range(2) for j in range(4) for i in range(2)], 1)
