"""Fits the relation energies to a data set's boxes and predicates. It needs no detector."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from datagen.core.vocabulary import Vocabulary
from datagen.store.rows import Labels
from relmodel.core.boxes import sizes
from relmodel.models.photos.network import BoxRelations
from relmodel.models.photos.settings import PhotosSettings
from relmodel.training.batches import Batch, Batches
from relmodel.training.optimizer import OptimizingLearner

_COUNTED_SCENES = 1000


class PhotosLearner(OptimizingLearner):
    """Binary cross-entropy for each predicate, on every ordered pair of boxes in a scene.

    People list few of the true relations, so an unlisted one is only weak evidence. There, the listed pairs of each
    predicate weigh as much together as all the others.
    """

    positive_weights: Tensor

    def __init__(self, settings: PhotosSettings, vocabulary: Vocabulary, device: torch.device) -> None:
        super().__init__(BoxRelations(len(vocabulary.predicates), settings.width), settings, device)
        self._settings, self._device = settings, device
        self._codes = {name: code for code, name in enumerate(vocabulary.predicates)}
        self._inverses = {
            code: self._codes[other] for name, code in self._codes.items() if (other := vocabulary.inverse(name))
        }
        self.register_buffer("positive_weights", torch.ones(len(self._codes), device=device))

    def prepare(self, batches: Batches) -> None:
        if not self._settings.complete_labels:
            _, labels = self._pairs(batches.labels(0, _COUNTED_SCENES))
            listed = labels.sum(0)
            self.positive_weights.copy_(((len(labels) - listed) / listed.clamp(min=1)).clamp(min=1))

    def learn(self, batch: Batch, seed: int) -> dict[str, float]:
        boxes, labels = self._pairs(batch.scenes)
        noise = torch.randn(boxes.shape, generator=torch.Generator().manual_seed(seed))
        subjects, objects = (boxes + self._settings.jitter * sizes(boxes).tile(2) * noise).to(self._device).unbind(1)
        loss = functional.binary_cross_entropy_with_logits(
            self.network(subjects, objects),
            labels.to(self._device).float(),
            pos_weight=self.positive_weights,
            reduction="sum",
        )
        return self.optimize({"relations": loss / max(1, labels.numel())})

    def _pairs(self, scenes: Sequence[Labels]) -> tuple[Tensor, Tensor]:
        """Boxes (pairs, 2, 4), and whether each relation or its inverse is listed (pairs, predicates)."""
        boxes, labels = [], []
        for scene in scenes:
            count = len(scene.objects)
            listed = np.zeros((count, count, len(self._codes)), bool)
            for a, name, b in scene.relations:
                listed[a, b, self._codes[name]] = True
            for code, inverse in self._inverses.items():
                listed[..., inverse] |= listed[..., code].T
            corners = np.reshape([thing.box or (0, 0, 0, 0) for thing in scene.objects], (count, 4))
            has_box = corners.any(1)
            pairs = np.argwhere(has_box[:, None] & has_box & ~np.eye(count, dtype=bool))
            boxes.append(corners[pairs] / ([scene.width, scene.height] * 2))
            labels.append(listed[pairs[:, 0], pairs[:, 1]])
        return torch.from_numpy(np.concatenate(boxes)).float(), torch.from_numpy(np.concatenate(labels))
