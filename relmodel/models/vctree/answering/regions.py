"""What the answerer knows of a scene's objects."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from datagen.store.rows import Labels
from relmodel.core import boxes as box
from relmodel.models.vctree import pretrained
from relmodel.models.vctree.codes import Codes
from relmodel.models.vctree.detector import photograph_boxes
from relmodel.models.vctree.reading import Reading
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


def of_scenes(scenes: Sequence[Labels], codes: Codes, device: torch.device) -> Regions:
    truth = Targets.of(scenes, codes, device)
    return Regions(truth.present, codes.certain(truth.labels), centered(truth.places, truth.present))


def of_reading(reading: Reading, device: torch.device) -> Regions:
    count, codes = len(reading.objects), reading.codes
    labels = torch.tensor([codes.of(thing) for thing in reading.objects] or [[0] * len(codes.counts)], device=device)
    places = functional.pad(torch.from_numpy(reading.places).float().to(device), (0, 0, 0, len(labels) - count))
    present = (torch.arange(len(labels), device=device) < count)[None]
    return Regions(present, codes.certain(labels)[None], centered(places[None], present))


def of_photographs(settings: DetectorSettings, images: Tensor) -> Regions:
    """The boxes are the last features, as `boxes.code` gives them."""
    boxes, scores = photograph_boxes(settings, images)
    pooled = box.sampled(pretrained.feature_maps(settings.backbone, images), boxes, _POINTS).mean(-1)
    places = torch.cat([6 * box.middles(boxes) - 3, 3 * box.areas(boxes)[..., None].sqrt()], -1)
    return Regions(scores > 0, torch.cat([functional.rms_norm(pooled, pooled.shape[-1:]), box.code(boxes)], -1), places)
