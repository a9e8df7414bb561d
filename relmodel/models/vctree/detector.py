"""The object detector: it finds boxes, and gives any box features, label logits and a position."""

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
from relmodel.models.vctree.label_codec import LabelCodec
from relmodel.models.vctree.settings import DetectorSettings
from relmodel.models.vctree.targets import MAX_OBJECTS, Targets, centered

_POINTS = 4  # Along each side of a box.
_POSITIVE_RADIUS, _REGRESSION_RADIUS = 1.0, 1.6  # Cells from a box's centre. Those between learn only the box.
_MIN_SCORE = {"own": 0.5, "pretrained": 0.05}  # DETR gives low scores to the many things outside its classes.
_CANDIDATES = 512
_NMS_IOU = 0.5
_MEAN_DEPTH = 10.0


@dataclass(frozen=True)
class ObjectFeatures:
    """Padded objects. Every tensor but `maps` starts with (scenes, objects)."""

    present: Tensor  # False for padding.
    boxes: Tensor  # (..., 4)
    features: Tensor  # (..., features)
    logits: Tensor  # (..., codec.width)
    places: Tensor  # (..., 3): rightward, backward and upward, in the world's units.
    centers: Tensor  # (..., 3): x and y in the picture, and the depth.
    maps: Tensor  # Of the whole picture, at half the detector's resolution. A `ProposalDetector` has none.

    def detached(self) -> "ObjectFeatures":
        return replace(self, **{name: tensor.detach() for name, tensor in vars(self).items()})

    def repeated(self, times: int) -> "ObjectFeatures":
        return replace(self, **{name: tensor.repeat_interleave(times, 0) for name, tensor in vars(self).items()})


class CenterNet(nn.Module):
    """A small anchor-free detector for renders: each cell near a box's centre predicts that box and its score."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, width // 2, 4, 2, 1), nn.ReLU(True), nn.Conv2d(width // 2, width, 4, 2, 1)
        )
        self.where = nn.Linear(2, width, bias=False)
        self.body = UNet([width, width * 3 // 2, width * 3 // 2])
        self.readout = Readout(width, 5)

    def forward(self, images: Tensor) -> Tensor:
        """Feature maps (scenes, channels, height / 4, width / 4)."""
        with fast_precision(images.device) if self.training else torch.autocast(images.device.type, enabled=False):
            maps = self.stem(channels_last(6 * (images - 0.5)))
            where = self.where(2 * _cell_centers(maps) - 1).T.unflatten(1, maps.shape[2:])
            return self.body(maps + where).float()

    def votes(self, maps: Tensor) -> tuple[Tensor, Tensor]:
        """Boxes (scenes, cells, 4) and objectness logits (scenes, cells)."""
        logits, offsets, log_sides = self.readout(maps.flatten(2).mT).split([1, 2, 2], -1)
        centers = _cell_centers(maps) + offsets / _grid_size(maps)
        return box.from_centers(centers, (log_sides - 2).clamp(max=1).exp()), logits[..., 0] - 4

    def losses(self, maps: Tensor, truth: Targets) -> dict[str, Tensor]:
        boxes, logits = self.votes(maps)
        gaps = ((_cell_centers(maps)[:, None] - box.centers(truth.boxes)[:, None]) * _grid_size(maps)).norm(dim=-1)
        gaps, owners = gaps.masked_fill(~truth.present[:, None], 1e3).min(-1)
        is_positive, is_regressed = gaps < _POSITIVE_RADIUS, gaps < _REGRESSION_RADIUS
        counted = (is_positive | ~is_regressed).float()
        found = functional.binary_cross_entropy_with_logits(logits, is_positive.float(), counted, reduction="sum")
        true = truth.boxes[is_regressed.nonzero()[:, 0], owners[is_regressed]]
        misses = (boxes[is_regressed] - true).abs() / (box.sizes(true) + 1 / _grid_size(maps)).repeat(1, 2)
        return {"found": found / is_positive.sum().clamp(min=1), "box": 2 * misses.sum() / max(1, len(true))}


class Detector(nn.Module):
    def __init__(self, settings: DetectorSettings, codec: LabelCodec) -> None:
        super().__init__()
        self._settings, self._codec = settings, codec
        self.finder = CenterNet(settings.channels) if settings.kind == "own" else None
        pooled = settings.channels * (_POINTS**2 if self.finder else 1)
        self.describe = mlp(pooled + box.CODE_WIDTH, 3 * settings.features // 2, settings.features)
        self.readout = Readout(settings.features, codec.width + 6)

    def maps(self, images: Tensor) -> Tensor:
        return self.finder(images) if self.finder else pretrained.feature_maps(self._settings.backbone, images)

    def find(self, images: Tensor, maps: Tensor) -> tuple[Tensor, Tensor]:
        """Boxes (scenes, objects, 4) after NMS, and their scores (scenes, objects), which are 0 for padding."""
        if not self.finder:
            return photograph_boxes(self._settings, images)
        boxes, logits = self.finder.votes(maps)
        return nms(boxes, logits.sigmoid(), _MIN_SCORE["own"])

    def forward(self, maps: Tensor, boxes: Tensor, present: Tensor) -> ObjectFeatures:
        samples = box.roi_align(maps, boxes, _POINTS)
        pooled = rms_norm(samples.flatten(2) if self.finder else samples.mean(-1))
        features = self.describe(torch.cat([pooled, 8 * box.encode(boxes) - 3], -1))
        logits, places, offsets, depths = self.readout(features).split([self._codec.width, 3, 2, 1], -1)
        centers = torch.cat([box.centers(boxes) + offsets / 16, _MEAN_DEPTH + 2 * depths], -1)
        coarse = rms_norm(functional.avg_pool2d(maps.detach(), 2, ceil_mode=True).movedim(1, -1)).movedim(-1, 1)
        return ObjectFeatures(present, boxes, rms_norm(features), logits, places, centers, coarse)

    def losses(self, images: Tensor, truth: Targets, rng: RandomGenerator) -> tuple[dict[str, Tensor], ObjectFeatures]:
        """The losses, and the features of the true boxes."""
        maps, present = self.maps(images), truth.present
        objects = self(maps, jittered(truth.boxes, rng), present)
        errors = {"label": self._codec.cross_entropy(objects.logits, truth.labels)}
        if truth.centers.any():
            misses = objects.places - truth.places
            errors["place"] = 0.5 * centered(misses, present).abs() + 0.05 * misses.abs()
            errors["center"] = (objects.centers - truth.centers).abs() * misses.new_tensor([16, 16, 0.05])
        losses = {name: error[present].sum() / present.sum().clamp(min=1) for name, error in errors.items()}
        return losses | (self.finder.losses(maps, truth) if self.finder else {}), objects


def jittered(boxes: Tensor, rng: RandomGenerator, spread: float = 0.04) -> Tensor:
    """True boxes (scenes, objects, 4), made as inexact as detected ones."""
    jitter = spread * rng.normal(boxes.shape) * box.sizes(boxes).repeat(1, 1, 2)
    return boxes + jitter * rng.uniform((*boxes.shape[:2], 1))


def photograph_boxes(settings: DetectorSettings, images: Tensor) -> tuple[Tensor, Tensor]:
    """As `Detector.find`, from the pretrained detector."""
    return nms(*pretrained.proposals(settings.model, images), _MIN_SCORE["pretrained"])


def nms(boxes: Tensor, scores: Tensor, min_score: float) -> tuple[Tensor, Tensor]:
    """Boxes (scenes, objects, 4) and scores (scenes, objects), padded with zeros to at least one object."""
    scores, order = scores.cpu().topk(min(_CANDIDATES, scores.shape[1]))
    found = [
        box.weighted_nms(own[best], own_scores, _NMS_IOU, min_score, MAX_OBJECTS)
        for own, best, own_scores in zip(boxes.cpu(), order, scores, strict=True)
    ]
    table = pad_sequence([each if len(each) else torch.zeros(1, 5) for each in found], batch_first=True)
    return table[..., :4].clamp(0, 1).to(boxes.device), table[..., 4].to(boxes.device)


def rms_norm(vectors: Tensor) -> Tensor:
    return functional.rms_norm(vectors, vectors.shape[-1:])


def _grid_size(maps: Tensor) -> Tensor:
    return torch.tensor([maps.shape[3], maps.shape[2]], device=maps.device)


def _cell_centers(maps: Tensor) -> Tensor:
    """(cells, 2): x and y from 0 to 1, row by row."""
    rows, columns = (torch.arange(side, device=maps.device) for side in maps.shape[2:])
    return (torch.cartesian_prod(rows, columns).flip(1) + 0.5) / _grid_size(maps)
