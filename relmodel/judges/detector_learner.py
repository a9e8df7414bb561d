"""Trains the detector on each object's centre, height and attributes."""

import random

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from datagen.core.errors import require
from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from datagen.store.rows import Labels
from relmodel.judges.augmentation import AugmentedBatch
from relmodel.judges.backbone import STRIDE, cell_centers
from relmodel.judges.detector import (
    VOTING_RADIUS,
    DetectorNetwork,
    polynomial_features,
)
from relmodel.judges.learner import JudgeLearner
from relmodel.judges.settings import JudgeSettings
from relmodel.training.batches import Batches
from relmodel.training.places import has_positions, picture_positions, view_positions

_SCENES_IN_FIT = 3000
_TARGET_RADIUS = 1.3  # Cells. Wider than the vote, so that a stray vote still points at the object.
_IGNORE_INDEX = -1
_PADDING_POSITION = 1000.0


class DetectorLearner(JudgeLearner):
    network: DetectorNetwork

    def __init__(self, settings: JudgeSettings, vocabulary: Vocabulary, device: torch.device) -> None:
        super().__init__(DetectorNetwork(settings, vocabulary), settings, vocabulary, device)
        self._codes = {name: {word: code for code, word in enumerate(vocabulary.values(name))} for name in ATTRIBUTES}

    def prepare(self, batches: Batches) -> None:
        """Fits `floor_map` by ridge regression."""
        scenes = batches.labels(0, _SCENES_IN_FIT)
        require(all(map(has_positions, scenes)), "The detector needs data with positions. Use --model classifier.")
        terms = polynomial_features(np.concatenate([picture_positions(scene) for scene in scenes]))
        floor = np.concatenate([view_positions(scene)[:, :2] for scene in scenes])
        # A slight ridge keeps the terms small where the data hardly vary, as in a world of one tower.
        fit = np.linalg.solve(terms.T @ terms + 1e-6 * len(terms) * np.eye(terms.shape[1]), terms.T @ floor)
        self.network.floor_map.copy_(torch.from_numpy(fit.astype(np.float32)))

    def losses(self, augmented: AugmentedBatch, scenes: list[Labels], rng: random.Random) -> dict[str, Tensor]:
        votes, across = self.network(augmented.images), self._settings.image_size // STRIDE
        places, codes = self._targets(augmented, scenes)
        offsets = cell_centers(across, self._device)[None, :, None] - places[:, None, :, :2]
        gaps, nearest = (offsets.norm(dim=-1) * across).min(-1)
        positives = (gaps < _TARGET_RADIUS).nonzero(as_tuple=True)
        owner, count = (positives[0], nearest[positives]), max(1, len(positives[0]))
        voting = (0.5 + 2 * (VOTING_RADIUS - gaps)).clamp(0, 1)
        losses = {
            "presence": functional.binary_cross_entropy_with_logits(votes.presence, voting, reduction="sum"),
            "center": across * (votes.center[positives] - places[owner][:, :2]).abs().sum(),
            "height": 2 * (votes.height[positives] - places[owner][:, 2]).abs().sum(),
        }
        for name, logits in votes.attributes.items():
            truth = codes[owner][:, ATTRIBUTES.index(name)]
            losses[name] = functional.cross_entropy(
                logits[positives], truth, ignore_index=_IGNORE_INDEX, reduction="sum"
            )
        return {name: total / count for name, total in losses.items()}

    def _targets(self, augmented: AugmentedBatch, scenes: list[Labels]) -> tuple[Tensor, Tensor]:
        """Positions (batch, objects, 3) and attribute codes (batch, objects, 4). Padding lies outside the picture."""
        shape = (len(scenes), max(len(scene.objects) for scene in scenes))
        places, codes = (
            np.full((*shape, 3), _PADDING_POSITION, np.float32),
            np.full((*shape, len(ATTRIBUTES)), _IGNORE_INDEX),
        )
        for index, scene in enumerate(scenes):
            if not augmented.blank[index]:
                own = picture_positions(scene)
                own[:, 0] = 1 - own[:, 0] if augmented.mirrored[index] else own[:, 0]
                own[:, :2] += np.array(augmented.shifts[index]) / self._settings.image_size
                places[index, : len(own)] = own
                codes[index, : len(own)] = [
                    [self._codes[name].get(getattr(thing, name), _IGNORE_INDEX) for name in ATTRIBUTES]
                    for thing in scene.objects
                ]
        return torch.from_numpy(places).to(self._device), torch.from_numpy(codes).to(self._device)
