"""The answerer's input: features and positions of a scene's objects."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from datagen.store.rows import Labels
from relmodel.core import boxes as box
from relmodel.models.vctree import pretrained
from relmodel.models.vctree.detector import photograph_boxes
from relmodel.models.vctree.label_codec import LabelCodec
from relmodel.models.vctree.prediction import GraphPrediction
from relmodel.models.vctree.settings import DetectorSettings
from relmodel.models.vctree.targets import Targets, centered

_POINTS = 4


class Regions(NamedTuple):
    """Every tensor is (scenes, objects, ...)."""

    present: Tensor
    features: Tensor  # A render's labels, or a photograph's pooled features and box.
    places: Tensor  # Three numbers: a render's position, or a box's middle and size.

    def repeated(self, times: int) -> "Regions":
        return Regions(*(each.repeat_interleave(times, 0) for each in self))


def of_scenes(scenes: Sequence[Labels], codec: LabelCodec, device: torch.device) -> Regions:
    """From the true labels and positions."""
    truth = Targets.of(scenes, codec, device)
    return Regions(truth.present, codec.one_hot(truth.labels), centered(truth.places, truth.present))


def of_prediction(prediction: GraphPrediction, device: torch.device) -> Regions:
    """From what a parser found, as a batch of one scene."""
    count, codec = len(prediction.objects), prediction.codec
    labels = torch.tensor([codec.of(thing) for thing in prediction.objects] or [[0] * len(codec.counts)], device=device)
    places = functional.pad(
        torch.from_numpy(prediction.places.astype(np.float32)).to(device), (0, 0, 0, len(labels) - count)
    )
    present = (torch.arange(len(labels), device=device) < count)[None]
    return Regions(present, codec.one_hot(labels)[None], centered(places[None], present))


def of_photographs(settings: DetectorSettings, images: Tensor) -> Regions:
    """From the pretrained detector and backbone. The last eight features are `boxes.encode` of the box."""
    boxes, scores = photograph_boxes(settings, images)
    pooled = box.roi_align(pretrained.feature_maps(settings.backbone, images), boxes, _POINTS).mean(-1)
    places = torch.cat([6 * box.centers(boxes) - 3, 3 * box.areas(boxes)[..., None].sqrt()], -1)
    return Regions(
        scores > 0, torch.cat([functional.rms_norm(pooled, pooled.shape[-1:]), box.encode(boxes)], -1), places
    )
