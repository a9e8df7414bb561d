"""From a picture to object hypotheses: a one-stage detector whose cells vote for the centres of objects."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from relmodel.core.devices import fast_precision
from relmodel.core.layers import Readout, UNet, channels_last, mlp, pixel_grid
from relmodel.core.randomness import RandomGenerator
from relmodel.models.grounded.layouts import WORDS, Layouts
from relmodel.models.grounded.settings import PerceptionSettings

TURN_BINS = 36
_STRIDE = 4
_TARGET_RADIUS = 1.5  # In cells. Those at the rim learn what the object is, though not that it is theirs.
_VOTERS = 96  # The other cells have too little presence to change an energy.
_NMS_RADIUS = 0.8  # In cells, between two votes for one object.


class CellOutputs(NamedTuple):
    """What cells or hypotheses predict. Every tensor is (pictures, cells, ...), or (cells, ...) for some of them."""

    centers: Tensor
    rest: Tensor  # The place's other numbers.
    log_extents: Tensor
    turns: Tensor  # Logits.
    words: Tensor  # Logits of each of `WORDS`, one after the other.


class Perception(nn.Module):
    def __init__(self, settings: PerceptionSettings, word_counts: Sequence[int], dimensions: int) -> None:
        super().__init__()
        self.side, self.across, width = settings.image_size, settings.image_size // _STRIDE, settings.width
        self.reads_any_camera = settings.augmentation == "strong"
        self.word_counts = list(word_counts)
        self._parts = [2, dimensions - 2, 3, TURN_BINS, sum(self.word_counts)]
        narrow = max(4, width // 2)
        self.stem = nn.Sequential(nn.Conv2d(3, narrow, 4, 2, 1), nn.ReLU(True), nn.Conv2d(narrow, width, 4, 2, 1))
        self.where = nn.Linear(2, width, bias=False)
        self.body = UNet([width, width * 3 // 2])
        self.presence = Readout(width, 1)
        self.describe = nn.Sequential(mlp(width, 2 * width), Readout(2 * width, sum(self._parts)))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Presence logits (pictures, cells), whose probabilities add up to 1 round each object's centre, and features
        (pictures, cells, width) for `cells`."""
        where = self.where(2 * pixel_grid(self.across, images.device) - 1).permute(2, 0, 1)
        features = self.body(self.stem(channels_last(6 * (images - 0.5))) + where).flatten(2).mT.float()
        features = functional.rms_norm(features, features.shape[-1:])
        with torch.autocast(images.device.type, enabled=False):
            return self.presence(features)[..., 0] - 4, features

    def cells(self, features: Tensor, indices: Tensor | slice = slice(None)) -> CellOutputs:
        """What the cells `indices` predict, from their features."""
        offsets, *others = self.describe(features).split(self._parts, -1)
        return CellOutputs(self.cell_centers(features.device)[indices] + offsets / self.across, *others)

    def hypotheses(self, presence: Tensor, features: Tensor, count: int) -> tuple[Tensor, CellOutputs]:
        """Merges the cells that vote for one centre, by greedy NMS.

        Returns the summed presence (pictures, count) of each hypothesis, the largest first, and the weighted means of
        its cells' outputs. A hypothesis that has no cell has the presence 0.
        """
        strongest, indices = presence.topk(min(_VOTERS, presence.shape[1]))
        cells = self.cells(features.take_along_dim(indices[..., None], 1), indices)
        weights = _nms_groups(cells.centers.detach() * self.across, count) * strongest.clamp(min=-30).sigmoid()[:, None]
        totals, order = weights.sum(-1).sort(descending=True, stable=True)
        shares = weights.take_along_dim(order[..., None], 1) / totals[..., None].clamp(min=1e-15)
        return totals, CellOutputs(*(shares @ part for part in cells))

    def log_probabilities(self, logits: Tensor) -> list[Tensor]:
        """For each of `WORDS`, (..., codes), from `CellOutputs.words`."""
        return [each.log_softmax(-1) for each in logits.split(self.word_counts, -1)]

    def resized(self, images: Tensor) -> Tensor:
        if images.shape[-1] == self.side:
            return images
        return functional.interpolate(channels_last(images), self.side, mode="bilinear", antialias=True)

    def losses(self, images: Tensor, truth: Layouts, rng: RandomGenerator) -> dict[str, Tensor]:
        """The detection losses, against labelled layouts."""
        assert truth.centers is not None
        images, shifts = augment(self.resized(images), rng)
        centers = truth.centers + shifts[:, None]
        with fast_precision(images.device):
            presence, features = self(images)
        gaps = (self.cell_centers(images.device)[None, :, None] - centers[:, None]).abs() * self.across
        shares = (1 - gaps).clamp(min=0).prod(-1) * truth.present[:, None]
        nearness, assigned = ((1 - gaps / _TARGET_RADIUS).clamp(min=0).prod(-1) * truth.present[:, None]).max(-1)
        rows, indices = nearness.nonzero(as_tuple=True)
        output, weights = self.cells(features[rows, indices], indices), nearness[rows, indices]
        target = (rows, assigned[rows, indices])
        turns = (truth.turns[target] / math.tau * TURN_BINS).round().long() % TURN_BINS
        words = zip(WORDS, output.words.split(self.word_counts, -1), truth.words[target].T, strict=True)
        errors = {
            "center": self.across * (output.centers - centers[target]).abs().sum(-1),
            "place": 3 * (output.rest - truth.places[target][:, 2:]).abs().sum(-1),
            "extent": 0.5 * (output.log_extents - truth.extents[target].log()).abs().sum(-1),
            "turn": 0.2 * functional.cross_entropy(output.turns, turns, reduction="none"),
            **{name: functional.cross_entropy(logits, codes, reduction="none") for name, logits, codes in words},
        }
        found = functional.binary_cross_entropy_with_logits(presence, shares.sum(-1).clamp(max=1), reduction="sum")
        losses = {name: error @ weights / weights.sum().clamp(min=1) for name, error in errors.items()}
        return {"presence": found / truth.present.sum(), **losses}

    def cell_centers(self, device: torch.device) -> Tensor:
        """(cells, 2), from 0 to 1."""
        return pixel_grid(self.across, device).flatten(0, 1)


def augment(images: Tensor, rng: RandomGenerator, reach: float = 1 / 32) -> tuple[Tensor, Tensor]:
    """The pictures shifted by up to `reach` of their side, tinted and noised; and each one's shift (pictures, 2)."""
    count, side = len(images), images.shape[-1]
    shifts = (rng.uniform((count, 2)) - 0.5) * 2 * reach
    grid = 2 * (pixel_grid(side, images.device) - shifts[:, None, None]) - 1
    moved = functional.grid_sample(images, grid, "nearest", "border", align_corners=False)
    gains = 1 + 0.06 * rng.normal((count, 1, 1, 1)) + 0.015 * rng.normal((count, 3, 1, 1))
    noise = 0.015 * rng.uniform((count, 1, 1, 1)) * rng.normal((1, *images.shape[1:]))
    return moved * gains + noise, (shifts * side).round() / side


def _nms_groups(centers: Tensor, count: int) -> Tensor:
    """(pictures, count, cells), true for each group's cells. `centers` (pictures, cells, 2) come strongest first."""
    free, groups = torch.ones_like(centers[..., 0], dtype=torch.bool), []
    for _ in range(count):
        leaders = centers.take_along_dim(free.byte().argmax(1)[:, None, None], 1)
        groups.append(free & ((centers - leaders).norm(dim=-1) < _NMS_RADIUS))
        free = free & ~groups[-1]
    return torch.stack(groups, 1)
