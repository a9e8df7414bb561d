"""One step of training from positions or boxes, for all parts at once."""

import numpy as np
import torch
from torch import Tensor

from datagen.core.vocabulary import Vocabulary
from datagen.store.rows import Labels
from relmodel.core.devices import upload
from relmodel.core.randomness import RandomGenerator
from relmodel.models.grounded.energies import layout_losses
from relmodel.models.grounded.network import GroundedNetwork
from relmodel.models.grounded.settings import GroundedSettings
from relmodel.training.batches import Batch, Batches
from relmodel.training.optimizer import OptimizingLearner

_SCENES_IN_FIT, _SCENES_PER_DESIGN, _SCENES_IN_BACKDROP = 2048, 20, 200


class GroundedLearner(OptimizingLearner):
    network: GroundedNetwork
    reads_masks = True

    def __init__(self, settings: GroundedSettings, vocabulary: Vocabulary, device: torch.device) -> None:
        super().__init__(GroundedNetwork(settings, vocabulary), settings, device)
        self._settings, self._device = settings, device

    def prepare(self, batches: Batches) -> None:
        self.network.prior.fit(batches.labels(0, max(_SCENES_IN_FIT, _SCENES_PER_DESIGN * self._settings.designs)))
        self.network.painter.sketcher.backdrop.start_from(batches.take(0, _SCENES_IN_BACKDROP).images(self._device))

    def learn(self, batch: Batch, seed: int) -> dict[str, float]:
        network, settings, rng = self.network, self._settings, RandomGenerator(seed, self._device)
        layouts, space = network.prior.layouts(batch.scenes), network.space
        seen, painted = slice(settings.perception.images), slice(-settings.painter.images, None)
        masks = None if batch.masks is None else upload(batch.masks[painted], self._device)
        true = self._true_relations(batch.scenes, layouts.present.shape[1])
        parts = {
            "perception": network.perception.losses(batch.images(self._device, seen), layouts[seen], rng),
            "planner": layout_losses(
                network.relations, network.scene, space, layouts, true, settings.planner.copies, rng
            ),
            "painter": network.painter.losses(
                batch.images(self._device, painted),
                masks,
                layouts[painted],
                network.painter.sketcher(layouts[painted], space),
                rng,
            ),
        }
        return self.optimize(
            {f"{part}/{name}": term for part, losses in parts.items() for name, term in losses.items()}
        )

    def _true_relations(self, scenes: list[Labels], slots: int) -> Tensor:
        """(scenes, subjects, objects, predicates). What a scene does not list counts as false."""
        true = np.zeros((len(scenes), slots, slots, len(self.network.predicates)), np.float32)
        for row, scene in enumerate(scenes):
            for subject, predicate, other in scene.relations:
                if max(subject, other) < slots:
                    true[row, subject, other, self.network.predicates[predicate]] = 1
        return upload(torch.from_numpy(true), self._device)
