"""Trains a detector that also estimates the camera, and says what each object rests on."""

import math
import random
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from datagen.core.errors import require
from datagen.core.geometry import RelationRules
from datagen.store.rows import Labels
from relmodel.core.devices import fast_precision
from relmodel.core.randomness import RandomGenerator
from relmodel.judges.augmentation import gaussian_blur
from relmodel.judges.crops import Crop
from relmodel.judges.detector_learner import DetectorLearner
from relmodel.judges.detector_network import Votes
from relmodel.judges.settings import DetectorSettings
from relmodel.judges.viewpoint import Viewpoint
from relmodel.training.batches import Batch, Batches
from relmodel.training.places import has_positions, picture_positions, view_positions

_SCENES_CHECKED = 200
_BLOB_SIGMAS = (0.04, 0.06)  # Of the shorter side.


class AnyCameraLearner(DetectorLearner):
    _settings: DetectorSettings
    reads_masks = True

    def prepare(self, batches: Batches) -> None:
        is_usable = all(scene.camera and has_positions(scene) for scene in batches.labels(0, _SCENES_CHECKED))
        require(is_usable, "any_camera needs rendered data, which has positions and cameras. Set it to false.")

    def _augmented_losses(self, batch: Batch, seed: int) -> dict[str, Tensor]:
        cropping, distortion = self._settings.cropping, self._settings.distortion
        rng, choices = RandomGenerator(seed, self._device), random.Random(seed)
        crops = [cropping.draw(scene, distortion.shift, choices) for scene in batch.scenes]
        images, places = cropping.cut(batch.images(self._device), batch.masks, crops, rng)
        is_blob = rng.uniform((len(crops),)) < cropping.blob_share
        low, high = (cropping.shorter_side * each for each in _BLOB_SIGMAS)
        sigmas = low + (high - low) * rng.uniform((len(crops), 1, 1, 1))
        images[is_blob] = gaussian_blur(images[is_blob], sigmas[is_blob], math.ceil(3 * high))
        augmented = replace(distortion, shift=0)(images, rng, may_mirror=False)  # The crops have had both.
        blank = [each or blob for each, blob in zip(augmented.blank, is_blob.tolist(), strict=True)]
        with fast_precision(self._device):
            votes = self.network(augmented.images, places)
            return self._vote_losses(votes, batch.scenes, list(map(_targets, batch.scenes, crops)), blank)

    def _place_losses(self, votes: Votes, positives: tuple[Tensor, ...], targets: Tensor) -> dict[str, Tensor]:
        assert votes.geometry
        _, height, is_stacked, support, viewpoint = targets.split([2, 1, 1, 2, 4], -1)
        stacked, found_support, found_viewpoint = (each[positives] for each in votes.geometry)
        across = math.isqrt(votes.presence.shape[1])
        # The height of a stacked object follows from its support, so its own estimate may be rough.
        height_errors = (votes.height[positives][:, None] - height).abs() / torch.where(is_stacked > 0, 4 * height, 1)
        return {
            "height": 3 * height_errors.sum(),
            "stacked": functional.binary_cross_entropy_with_logits(stacked, is_stacked[:, 0], reduction="sum"),
            "support": 0.5 * across * (is_stacked * (found_support - support)).abs().sum(),
            "viewpoint": 0.15 * (found_viewpoint - viewpoint).abs().sum(),
        }


def supports(scene: Labels) -> np.ndarray:
    """(objects,): the index of the object that each rests on, or its own if it stands on the floor."""
    positions = view_positions(scene)
    offsets = positions[:, None] - positions
    is_over = (np.hypot(offsets[..., 0], offsets[..., 1]) <= RelationRules().stack_radius) & (offsets[..., 2] > 0.1)
    return np.where(is_over.any(1), np.where(is_over, offsets[..., 2], np.inf).argmin(1), np.arange(len(positions)))


def _targets(scene: Labels, crop: Crop) -> np.ndarray:
    """(objects, 10): x, y, height, whether it is stacked, its support's x and y, and the standard viewpoint."""
    places, below = picture_positions(scene), supports(scene)
    centers = crop.place(places[:, :2])
    viewpoint = np.tile(Viewpoint.of(scene, crop.zoom).standard, (len(places), 1))
    return np.column_stack([centers, places[:, 2], below != np.arange(len(below)), centers[below], viewpoint])
