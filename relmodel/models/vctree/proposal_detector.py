"""The detector for photographs: a small head that fits an open-vocabulary detector's proposals to a set's labels.

Its outputs start at zero and add to the frozen detector's scores, boxes and noun logits, so that it begins as a
zero-shot detector of the set's nouns.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from relmodel.core import boxes as box
from relmodel.core.layers import Readout, mlp
from relmodel.core.open_vocabulary import Proposals
from relmodel.core.randomness import RandomGenerator
from relmodel.models.vctree.detector import ObjectFeatures, jittered, nms, rms_norm
from relmodel.models.vctree.label_codec import LabelCodec
from relmodel.models.vctree.settings import DetectorSettings
from relmodel.models.vctree.targets import Targets

_SCORE_OFFSET = 1.5  # OWL-ViT scores most true boxes below 0.1.
_MIN_SCORE = 0.2
_POSITIVE_IOU, _REGRESSION_IOU = 0.5, 0.3
_POOLING_SHARPNESS = 10.0
_DROPOUT = 0.5  # Of the frozen features. A few hundred photographs are soon learned by heart.
_SMALLEST_SIDE = 1e-3


class Embedded(NamedTuple):
    """Every tensor is (scenes, proposals, ...)."""

    boxes: Tensor
    noun_logits: Tensor  # The frozen detector's.
    hidden: Tensor


class ProposalDetector(nn.Module):
    """It has the methods of `Detector`, with proposals in the place of images."""

    feature_mean: Tensor
    feature_deviation: Tensor

    def __init__(self, settings: DetectorSettings, codec: LabelCodec) -> None:
        super().__init__()
        self._codec, width = codec, settings.features
        self.register_buffer("feature_mean", torch.zeros(settings.channels))
        self.register_buffer("feature_deviation", torch.ones(settings.channels))
        self.embed = mlp(settings.channels, width // 2)
        self.refine = Readout(width // 2, 5)
        self.describe = mlp(width // 2 + 2, width)
        self.readout = Readout(width, codec.width)

    def standardize_by(self, proposals: Proposals) -> None:
        """Nine tenths of a feature vector's length are the same for all proposals."""
        deviation, mean = torch.std_mean(proposals.features, (0, 1))
        self.feature_mean.copy_(mean)
        self.feature_deviation.copy_(deviation + 0.1 * deviation.mean() + 1e-6)

    def maps(self, proposals: Proposals, rng: RandomGenerator | None = None) -> Embedded:
        scale = 1 / self.feature_deviation
        if rng:
            scale = scale * rng.dropout((len(proposals.features), 1, len(scale)), _DROPOUT)
        hidden = self.embed((proposals.features - self.feature_mean) * scale)
        return Embedded(proposals.boxes.clamp(0, 1), proposals.logits, hidden)

    def find(self, _: Proposals, maps: Embedded) -> tuple[Tensor, Tensor]:
        """Boxes (scenes, objects, 4) after NMS, and their scores (scenes, objects), which are 0 for padding."""
        boxes, logits = self._refined(maps)
        return nms(boxes, logits.sigmoid(), _MIN_SCORE)

    def forward(self, maps: Embedded, boxes: Tensor, present: Tensor) -> ObjectFeatures:
        """Any box takes the features and the noun logits of the proposals that are most like it."""
        weights = (_POOLING_SHARPNESS * _distance_iou(boxes[:, :, None], maps.boxes[:, None])).softmax(-1)
        features = self.describe(torch.cat([rms_norm(weights @ maps.hidden), _sides(boxes).log() + 3], -1))
        nouns = (weights @ maps.noun_logits).log_softmax(-1)
        logits = self.readout(features) + functional.pad(nouns, (self._codec.width - nouns.shape[-1], 0))
        centers = functional.pad(box.centers(boxes), (0, 1))
        no_maps = boxes.new_zeros(len(boxes), 0)
        return ObjectFeatures(present, boxes, rms_norm(features), logits, torch.zeros_like(centers), centers, no_maps)

    def losses(
        self, proposals: Proposals, truth: Targets, rng: RandomGenerator
    ) -> tuple[dict[str, Tensor], ObjectFeatures]:
        """The losses, and the features of the true boxes."""
        maps, present = self.maps(proposals, rng), truth.present
        boxes, logits = self._refined(maps)
        overlaps = box.ious(maps.boxes[:, :, None], truth.boxes[:, None]) * present[:, None]
        best, owners = overlaps.max(-1)
        true = truth.boxes.gather(1, owners[..., None].expand(-1, -1, 4))
        is_regressed = best >= _REGRESSION_IOU
        misses = ((boxes - true).abs() / _sides(true).repeat(1, 1, 2))[is_regressed]
        # One proposal answers for each object. Others that fit it are left to NMS, and learn only the box.
        fit = overlaps * logits.detach().sigmoid()[..., None] ** 0.25 * (overlaps >= _REGRESSION_IOU)
        is_positive = ((fit == fit.amax(1, keepdim=True)) & (fit > 0)).any(-1)
        counted = (is_positive | (best < _POSITIVE_IOU)).float()
        found = functional.binary_cross_entropy_with_logits(logits, is_positive.float(), counted, reduction="sum")

        objects = self(maps, jittered(truth.boxes, rng), present)
        labels = self._codec.cross_entropy(objects.logits, truth.labels)[present]
        losses = {
            "label": labels.sum() / max(1, len(labels)),
            "found": found / is_positive.sum().clamp(min=1),
            "box": misses.sum() / max(1, len(misses)),
        }
        return losses, objects

    def _refined(self, maps: Embedded) -> tuple[Tensor, Tensor]:
        """Boxes (scenes, proposals, 4) and objectness logits (scenes, proposals)."""
        logits, shifts, log_factors = self.refine(maps.hidden).split([1, 2, 2], -1)
        sides = _sides(maps.boxes)
        centers = box.centers(maps.boxes) + 0.1 * shifts * sides
        boxes = box.from_centers(centers, sides * (0.2 * log_factors).clamp(max=2).exp())
        return boxes, logits[..., 0] + maps.noun_logits.amax(-1) + _SCORE_OFFSET


def _sides(boxes: Tensor) -> Tensor:
    return box.sizes(boxes).clamp(min=_SMALLEST_SIDE)


def _distance_iou(one: Tensor, other: Tensor) -> Tensor:
    """DIoU (Zheng et al., 2020), which also ranks boxes that do not overlap."""
    gaps = (box.centers(one) - box.centers(other)).square().sum(-1)
    return box.ious(one, other) - gaps / _sides(box.unions(one, other)).square().sum(-1)
