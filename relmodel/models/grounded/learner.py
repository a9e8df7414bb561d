"""One step of training from positions or boxes, for any of the parts."""

import numpy as np
import torch
from torch import Tensor

from datagen.core.errors import require
from datagen.core.vocabulary import Vocabulary
from datagen.store.rows import Labels
from relmodel.core.devices import upload
from relmodel.core.randomness import RandomGenerator
from relmodel.models.grounded.augmentation import reframed, relit
from relmodel.models.grounded.energies import layout_losses
from relmodel.models.grounded.layouts import Layouts
from relmodel.models.grounded.network import GroundedNetwork
from relmodel.models.grounded.settings import GroundedSettings
from relmodel.models.grounded.visibility import unseen_shares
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
        settings, prior, first_set = self._settings, self.network.prior, batches.of_first_set()
        require(
            self.is_warm_started or settings.trains_all_parts,
            "parts leaves some of the model untrained. Name a run that has them with --init, or leave parts out.",
        )
        count = max(_SCENES_IN_FIT, _SCENES_PER_DESIGN * settings.designs)
        scenes = batches.labels(0, count) if "planner" in settings.parts else []
        if not self.is_warm_started:
            prior.fit_encoding(scenes)
            self.network.painter.sketcher.backdrop.start_from(
                first_set.take(0, _SCENES_IN_BACKDROP).images(self._device)
            )
        if scenes:
            prior.fit(scenes, first_set.labels(0, count))
        if not self.is_warm_started:  # Otherwise fuller scenes would make sparse ones hide more.
            layouts = prior.layouts(scenes)
            prior.fit_visibility(unseen_shares(layouts, prior.space)[layouts.present])

    def learn(self, batch: Batch, seed: int) -> dict[str, float]:
        rng, layouts = RandomGenerator(seed, self._device), self.network.prior.layouts(batch.scenes)
        losses = {
            "perception": self._perception_losses,
            "planner": self._planner_losses,
            "painter": self._painter_losses,
        }
        return self.optimize(
            {
                f"{part}/{name}": term
                for part in self._settings.parts
                for name, term in losses[part](batch, layouts, rng).items()
            }
        )

    def _perception_losses(self, batch: Batch, layouts: Layouts, rng: RandomGenerator) -> dict[str, Tensor]:
        perception, rows = self.network.perception, slice(self._settings.perception.images)
        images, truth = batch.images(self._device, rows), layouts[rows]
        if self._settings.perception.augmentation == "strong":
            aspects = images.new_tensor([scene.width / scene.height for scene in batch.scenes[rows]])
            images = relit(images, self._masks(batch, rows), rng)
            images, truth = reframed(images, truth, aspects, perception.side, rng)
        return perception.losses(images, truth, rng)

    def _planner_losses(self, batch: Batch, layouts: Layouts, rng: RandomGenerator) -> dict[str, Tensor]:
        network, true = self.network, self._true_relations(batch.scenes, layouts.present.shape[1])
        return layout_losses(
            network.relations, network.scene, network.space, layouts, true, self._settings.planner.copies, rng
        )

    def _painter_losses(self, batch: Batch, layouts: Layouts, rng: RandomGenerator) -> dict[str, Tensor]:
        painter, rows = self.network.painter, slice(-self._settings.painter.images, None)
        sketch = painter.sketcher(layouts[rows], self.network.space)
        return painter.losses(batch.images(self._device, rows), self._masks(batch, rows), layouts[rows], sketch, rng)

    def _masks(self, batch: Batch, rows: slice) -> Tensor | None:
        return None if batch.masks is None else upload(batch.masks[rows], self._device)

    def _true_relations(self, scenes: list[Labels], slots: int) -> Tensor:
        """(scenes, subjects, objects, predicates). What a scene does not list counts as false."""
        true = np.zeros((len(scenes), slots, slots, len(self.network.predicates)), np.float32)
        for row, scene in enumerate(scenes):
            for subject, predicate, other in scene.relations:
                if max(subject, other) < slots:
                    true[row, subject, other, self.network.predicates[predicate]] = 1
        return upload(torch.from_numpy(true), self._device)
