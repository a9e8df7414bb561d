"""Labelled scenes as padded tensors."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from datagen.core.vocabulary import ATTRIBUTES
from datagen.store.rows import Labels
from relmodel.models.vctree.label_codec import LabelCodec
from relmodel.training.places import has_boxes, has_positions, view_positions

MAX_OBJECTS = 64  # Of a scene; training leaves out any more.


@dataclass(frozen=True)
class Targets:
    """Every tensor starts with (scenes, objects). What the data lacks is 0."""

    present: Tensor
    labels: Tensor  # (..., attributes)
    boxes: Tensor
    places: Tensor  # Rightward, backward and upward.
    centers: Tensor  # x and y in shares of the picture, and the depth.
    predicates: Tensor  # (scenes, subjects, objects, groups): a code in each of the codec's groups.

    @classmethod
    def of(
        cls,
        scenes: Sequence[Labels],
        codec: LabelCodec,
        device: torch.device,
        seed: int = 0,
        mirrored: Sequence[bool] = (),
        most: int = MAX_OBJECTS,
    ) -> "Targets":
        """`seed` picks one of several true predicates. For `mirrored` scenes, only the predicates are mirrored."""
        slots = max(1, min(most, max(len(scene.objects) for scene in scenes)))
        shape, rng = (len(scenes), slots), random.Random(seed)
        present, labels = np.zeros(shape, bool), np.zeros((*shape, len(ATTRIBUTES)), np.int64)
        boxes, places, centers = (np.zeros((*shape, width), np.float32) for width in (4, 3, 3))
        predicates = np.zeros((*shape, slots, len(codec.groups)), np.int64)
        mirror_images = codec.vocabulary.mirror_images or {}
        for row, scene in enumerate(scenes):
            if not (objects := scene.objects[:slots]):
                continue
            own, size = (row, slice(len(objects))), (scene.width, scene.height)
            present[own], labels[own] = True, [codec.of(thing) for thing in objects]
            if has_boxes(scene):
                boxes[own] = np.array([thing.box for thing in objects]) / (*size, *size)
            if has_positions(scene):
                places[own] = view_positions(scene)[:slots]
                centers[own] = np.array([thing.center for thing in objects]) / (*size, 1)
            names = mirror_images if mirrored and mirrored[row] else {}
            for a, name, b in scene.relations if codec.complete else rng.sample(scene.relations, len(scene.relations)):
                if max(a, b) < slots and (found := codec.predicates.get(names.get(name, name))):
                    predicates[row, a, b, found[0]] = found[1]
        return cls(
            *(torch.from_numpy(each).to(device) for each in (present, labels, boxes, places, centers, predicates))
        )


def centered(places: Tensor, present: Tensor) -> Tensor:
    """(scenes, objects, 3), less each scene's mean along the floor: a picture does not show the world's origin."""
    middle = (places * present[..., None]).sum(1, keepdim=True) / present.sum(1).clamp(min=1)[:, None, None]
    return places - middle * places.new_tensor([1, 1, 0])
