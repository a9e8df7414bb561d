"""Trains the detector on each object's centre, height and attributes."""

import math
import random

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from datagen.core.errors import require
from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from datagen.store.rows import Labels
from relmodel.judges.augmentation import AugmentedBatch
from relmodel.judges.backbone import cell_centers
from relmodel.judges.detector_network import VOTING_RADIUS, DetectorNetwork, Votes, polynomial_features
from relmodel.judges.learner import JudgeLearner
from relmodel.judges.settings import DetectorSettings
from relmodel.training.batches import Batches
from relmodel.training.places import has_positions, picture_positions, view_positions

_SCENES_IN_FIT = 3000
_TARGET_RADIUS = 1.3  # Cells. Wider than the vote, so that a stray vote still points at the object.
_IGNORE_INDEX = -1
_PADDING_POSITION = 1000.0


class DetectorLearner(JudgeLearner):
    network: DetectorNetwork

    def __init__(self, settings: DetectorSettings, vocabulary: Vocabulary, device: torch.device) -> None:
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
        places = [picture_positions(scene) for scene in scenes]
        for own, mirrored, shift in zip(places, augmented.mirrored, augmented.shifts, strict=True):
            own[:, 0] = 1 - own[:, 0] if mirrored else own[:, 0]
            own[:, :2] += np.array(shift) / self._settings.image_size
        return self._vote_losses(self.network(augmented.images), scenes, places, augmented.blank)

    def _vote_losses(
        self, votes: Votes, scenes: list[Labels], targets: list[np.ndarray], blank: list[bool]
    ) -> dict[str, Tensor]:
        """A scene's `targets` have a row for each object: x, y and height, and then what `_place_losses` reads."""
        across = math.isqrt(votes.presence.shape[1])
        places, codes = self._padded(scenes, targets, blank)
        offsets = cell_centers(across, self._device)[None, :, None] - places[:, None, :, :2]
        gaps, nearest = (offsets.norm(dim=-1) * across).min(-1)
        positives = (gaps < _TARGET_RADIUS).nonzero(as_tuple=True)
        owner, count = (positives[0], nearest[positives]), max(1, len(positives[0]))
        voting = (0.5 + 2 * (VOTING_RADIUS - gaps)).clamp(0, 1)
        losses = {
            "presence": functional.binary_cross_entropy_with_logits(votes.presence, voting, reduction="sum"),
            "center": across * (votes.center[positives] - places[owner][:, :2]).abs().sum(),
            **self._place_losses(votes, positives, places[owner]),
        }
        for name, logits in votes.attributes.items():
            truth = codes[owner][:, ATTRIBUTES.index(name)]
            losses[name] = functional.cross_entropy(
                logits[positives], truth, ignore_index=_IGNORE_INDEX, reduction="sum"
            )
        return {name: total / count for name, total in losses.items()}

    def _place_losses(self, votes: Votes, positives: tuple[Tensor, ...], targets: Tensor) -> dict[str, Tensor]:
        """Sums over the cells near an object, each with that object's row of `targets`."""
        return {"height": 2 * (votes.height[positives] - targets[:, 2]).abs().sum()}

    def _padded(self, scenes: list[Labels], targets: list[np.ndarray], blank: list[bool]) -> tuple[Tensor, Tensor]:
        """Targets (batch, objects, ...) and attribute codes (batch, objects, 4). Padding lies outside the picture."""
        shape = (len(scenes), max(len(scene.objects) for scene in scenes))
        places = np.full((*shape, targets[0].shape[1]), _PADDING_POSITION, np.float32)
        codes = np.full((*shape, len(ATTRIBUTES)), _IGNORE_INDEX)
        for index, (scene, own) in enumerate(zip(scenes, targets, strict=True)):
            if not blank[index]:
                places[index, : len(own)] = own
                codes[index, : len(own)] = [
                    [self._codes[name].get(getattr(thing, name), _IGNORE_INDEX) for name in ATTRIBUTES]
                    for thing in scene.objects
                ]
        return torch.from_numpy(places).to(self._device), torch.from_numpy(codes).to(self._device)
