"""Finds boxes, and says of any box what it holds."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from relmodel.core import boxes as box
from relmodel.core.devices import fast_precision
from relmodel.core.layers import Readout, UNet, channels_last, mlp
from relmodel.core.randomness import RandomGenerator
from relmodel.models.vctree import pretrained
from relmodel.models.vctree.codes import Codes
from relmodel.models.vctree.settings import DetectorSettings
from relmodel.models.vctree.targets import MOST_OBJECTS, Targets, centered

_POINTS = 4  # Along each side of a box.
_FOUND_REACH, _TAUGHT_REACH = 1.0, 1.6  # Cells from a box's middle. Those between the two learn only the box.
_LEAST_SCORE = {"own": 0.5, "pretrained": 0.05}  # DETR knows few of a photograph's things, and doubts the others.
_CANDIDATES = 512
_SAME_OBJECT = 0.5  # IoU
_USUAL_DEPTH = 10.0


@dataclass(frozen=True)
class Objects:
    """Every tensor but the last starts with (scenes, objects)."""

    present: Tensor
    boxes: Tensor
    features: Tensor
    logits: Tensor
    places: Tensor
    centers: Tensor
    maps: Tensor  # Of the whole picture, at half the detector's resolution.

    def detached(self) -> "Objects":
        return replace(self, **{name: tensor.detach() for name, tensor in vars(self).items()})

    def repeated(self, times: int) -> "Objects":
        return replace(self, **{name: tensor.repeat_interleave(times, 0) for name, tensor in vars(self).items()})


class Finder(nn.Module):
    """For renders: the cells near a box's middle each say that it is there, and where."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, width // 2, 4, 2, 1), nn.ReLU(True), nn.Conv2d(width // 2, width, 4, 2, 1)
        )
        self.where = nn.Linear(2, width, bias=False)
        self.body = UNet([width, width * 3 // 2, width * 3 // 2])
        self.readout = Readout(width, 5)

    def forward(self, images: Tensor) -> Tensor:
        with fast_precision(images.device) if self.training else torch.autocast(images.device.type, enabled=False):
            maps = self.stem(channels_last(6 * (images - 0.5)))
            where = self.where(2 * _cells(maps) - 1).T.unflatten(1, maps.shape[2:])
            return self.body(maps + where).float()

    def votes(self, maps: Tensor) -> tuple[Tensor, Tensor]:
        """Each cell's box and logit."""
        logits, offsets, log_sides = self.readout(maps.flatten(2).mT).split([1, 2, 2], -1)
        centers = _cells(maps) + offsets / _across(maps)
        return box.around(centers, (log_sides - 2).clamp(max=1).exp()), logits[..., 0] - 4

    def losses(self, maps: Tensor, truth: Targets) -> dict[str, Tensor]:
        boxes, logits = self.votes(maps)
        gaps = ((_cells(maps)[:, None] - box.middles(truth.boxes)[:, None]) * _across(maps)).norm(dim=-1)
        gaps, owners = gaps.masked_fill(~truth.present[:, None], 1e3).min(-1)
        is_found, is_taught = gaps < _FOUND_REACH, gaps < _TAUGHT_REACH
        counted = (is_found | ~is_taught).float()
        found = functional.binary_cross_entropy_with_logits(logits, is_found.float(), counted, reduction="sum")
        true = truth.boxes[is_taught.nonzero()[:, 0], owners[is_taught]]
        misses = (boxes[is_taught] - true).abs() / (box.sides(true) + 1 / _across(maps)).repeat(1, 2)
        return {"found": found / is_found.sum().clamp(min=1), "box": 2 * misses.sum() / max(1, len(true))}


class Detector(nn.Module):
    def __init__(self, settings: DetectorSettings, codes: Codes) -> None:
        super().__init__()
        self._settings, self._codes = settings, codes
        self.finder = Finder(settings.channels) if settings.kind == "own" else None
        pooled = settings.channels * (_POINTS**2 if self.finder else 1)
        self.describe = mlp(pooled + box.CODE_WIDTH, 3 * settings.features // 2, settings.features)
        self.readout = Readout(settings.features, codes.width + 6)

    def maps(self, images: Tensor) -> Tensor:
        return self.finder(images) if self.finder else pretrained.feature_maps(self._settings.backbone, images)

    def find(self, images: Tensor, maps: Tensor) -> tuple[Tensor, Tensor]:
        """Boxes, and their scores, which are 0 for padding."""
        if not self.finder:
            return photograph_boxes(self._settings, images)
        boxes, logits = self.finder.votes(maps)
        return _distinct(boxes, logits.sigmoid(), _LEAST_SCORE["own"])

    def forward(self, maps: Tensor, boxes: Tensor, present: Tensor) -> Objects:
        samples = box.sampled(maps, boxes, _POINTS)
        pooled = _unit(samples.flatten(2) if self.finder else samples.mean(-1))
        features = self.describe(torch.cat([pooled, 8 * box.code(boxes) - 3], -1))
        logits, places, offsets, depths = self.readout(features).split([self._codes.width, 3, 2, 1], -1)
        centers = torch.cat([box.middles(boxes) + offsets / 16, _USUAL_DEPTH + 2 * depths], -1)
        coarse = _unit(functional.avg_pool2d(maps.detach(), 2, ceil_mode=True).movedim(1, -1)).movedim(-1, 1)
        return Objects(present, boxes, _unit(features), logits, places, centers, coarse)

    def losses(self, images: Tensor, truth: Targets, rng: RandomGenerator) -> tuple[dict[str, Tensor], Objects]:
        """And the true objects as it sees them, in boxes as inexact as its own."""
        maps, present = self.maps(images), truth.present
        slips = 0.04 * rng.normal(truth.boxes.shape) * box.sides(truth.boxes).repeat(1, 1, 2)
        objects = self(maps, truth.boxes + slips * rng.uniform((*present.shape, 1)), present)
        errors = {"label": self._codes.surprise(objects.logits, truth.labels)}
        if truth.centers.any():
            misses = objects.places - truth.places
            errors["place"] = 0.5 * centered(misses, present).abs() + 0.05 * misses.abs()
            errors["center"] = (objects.centers - truth.centers).abs() * misses.new_tensor([16, 16, 0.05])
        losses = {name: error[present].sum() / present.sum().clamp(min=1) for name, error in errors.items()}
        return losses | (self.finder.losses(maps, truth) if self.finder else {}), objects


def photograph_boxes(settings: DetectorSettings, images: Tensor) -> tuple[Tensor, Tensor]:
    return _distinct(*pretrained.proposals(settings.model, images), _LEAST_SCORE["pretrained"])


def _distinct(boxes: Tensor, scores: Tensor, least: float) -> tuple[Tensor, Tensor]:
    """Non-maximum suppression, in which a box becomes the weighted mean of those that it suppresses."""
    found = []
    for own, chances in zip(boxes.cpu(), scores.cpu(), strict=True):
        chances, order = chances.topk(min(_CANDIDATES, len(chances)))
        own, rows = own[order], list[Tensor]()
        while len(own) and chances[0] >= least and len(rows) < MOST_OBJECTS:
            same = box.ious(own[0], own) >= _SAME_OBJECT
            same[0] = True
            rows.append(torch.cat([(chances[same] @ own[same] / chances[same].sum()).clamp(0, 1), chances[:1]]))
            own, chances = own[~same], chances[~same]
        found.append(torch.stack(rows) if rows else torch.zeros(1, 5))
    table = pad_sequence(found, batch_first=True).to(boxes.device)
    return table[..., :4], table[..., 4]


def _unit(vectors: Tensor) -> Tensor:
    return functional.rms_norm(vectors, vectors.shape[-1:])


def _across(maps: Tensor) -> Tensor:
    return torch.tensor([maps.shape[3], maps.shape[2]], device=maps.device)


def _cells(maps: Tensor) -> Tensor:
    """(cells, 2): x and y of their middles, row by row."""
    rows, columns = (torch.arange(side, device=maps.device) for side in maps.shape[2:])
    return (torch.cartesian_prod(rows, columns).flip(1) + 0.5) / _across(maps)
