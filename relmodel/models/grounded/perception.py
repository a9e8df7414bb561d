"""From a picture to a grid of object hypotheses."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from datagen.core.vocabulary import Vocabulary
from relmodel.core.devices import fast_precision
from relmodel.core.layers import Readout, UNet, channels_last, mlp, pixel_grid
from relmodel.core.randomness import RandomGenerator
from relmodel.models.grounded.layouts import WORDS, Layouts, word_counts
from relmodel.models.grounded.settings import PerceptionSettings

TURN_BINS = 36
_STRIDE = 4
_TAUGHT_REACH = 1.5  # Cells. Those at the rim learn what the object is, though not that it is theirs.


class Cells(NamedTuple):
    """Every tensor is (pictures, cells, ...), or (cells, ...) for some of them."""

    centers: Tensor
    rest: Tensor  # The place's other numbers.
    log_extents: Tensor
    turns: Tensor  # Logits.
    words: Tensor  # Logits of each of `WORDS`, one after the other.


class Perception(nn.Module):
    def __init__(self, settings: PerceptionSettings, vocabulary: Vocabulary, dimensions: int) -> None:
        super().__init__()
        self.side, self.across, width = settings.image_size, settings.image_size // _STRIDE, settings.width
        self.word_counts = word_counts(vocabulary)
        self._parts = [2, dimensions - 2, 3, TURN_BINS, sum(self.word_counts)]
        narrow = max(4, width // 2)
        self.stem = nn.Sequential(nn.Conv2d(3, narrow, 4, 2, 1), nn.ReLU(True), nn.Conv2d(narrow, width, 4, 2, 1))
        self.where = nn.Linear(2, width, bias=False)
        self.body = UNet([width, width * 3 // 2])
        self.presence = Readout(width, 1)
        self.describe = nn.Sequential(mlp(width, 2 * width), Readout(2 * width, sum(self._parts)))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Logits (pictures, cells) whose chances add up to 1 round each object's centre, and features for `cells`."""
        where = self.where(2 * pixel_grid(self.across, images.device) - 1).permute(2, 0, 1)
        features = self.body(self.stem(channels_last(6 * (images - 0.5))) + where).flatten(2).mT.float()
        features = functional.rms_norm(features, features.shape[-1:])
        with torch.autocast(images.device.type, enabled=False):
            return self.presence(features)[..., 0] - 4, features

    def cells(self, features: Tensor, indices: Tensor) -> Cells:
        """What the cells `indices` say, from their features."""
        offsets, *others = self.describe(features).split(self._parts, -1)
        return Cells(self._middles(features.device)[indices] + offsets / self.across, *others)

    def fitting(self, images: Tensor) -> Tensor:
        if images.shape[-1] == self.side:
            return images
        return functional.interpolate(channels_last(images), self.side, mode="bilinear", antialias=True)

    def losses(self, images: Tensor, truth: Layouts, rng: RandomGenerator) -> dict[str, Tensor]:
        assert truth.centers is not None
        images, shifts = _disturbed(self.fitting(images), rng)
        centers = truth.centers + shifts[:, None]
        with fast_precision(images.device):
            presence, features = self(images)

        gaps = (self._middles(images.device)[None, :, None] - centers[:, None]).abs() * self.across
        shares = (1 - gaps).clamp(min=0).prod(-1) * truth.present[:, None]
        nearness, owners = ((1 - gaps / _TAUGHT_REACH).clamp(min=0).prod(-1) * truth.present[:, None]).max(-1)
        rows, indices = nearness.nonzero(as_tuple=True)
        said, owner, weights = (
            self.cells(features[rows, indices], indices),
            (rows, owners[rows, indices]),
            nearness[rows, indices],
        )

        turns = (truth.turns[owner] / math.tau * TURN_BINS).round().long() % TURN_BINS
        words = zip(WORDS, said.words.split(self.word_counts, -1), truth.words[owner].T, strict=True)
        errors = {
            "center": self.across * (said.centers - centers[owner]).abs().sum(-1),
            "place": 3 * (said.rest - truth.places[owner][:, 2:]).abs().sum(-1),
            "extent": 0.5 * (said.log_extents - truth.extents[owner].log()).abs().sum(-1),
            "turn": 0.2 * functional.cross_entropy(said.turns, turns, reduction="none"),
            **{name: functional.cross_entropy(logits, codes, reduction="none") for name, logits, codes in words},
        }
        found = functional.binary_cross_entropy_with_logits(presence, shares.sum(-1).clamp(max=1), reduction="sum")
        losses = {name: error @ weights / weights.sum().clamp(min=1) for name, error in errors.items()}
        return {"presence": found / truth.present.sum(), **losses}

    def _middles(self, device: torch.device) -> Tensor:
        return pixel_grid(self.across, device).flatten(0, 1)


def _disturbed(images: Tensor, rng: RandomGenerator) -> tuple[Tensor, Tensor]:
    """Pictures moved, tinted and noised a little, and how far each has moved."""
    count, side = len(images), images.shape[-1]
    shifts = (rng.uniform((count, 2)) - 0.5) / 16
    grid = 2 * (pixel_grid(side, images.device) - shifts[:, None, None]) - 1
    moved = functional.grid_sample(images, grid, "nearest", "border", align_corners=False)
    gains = 1 + 0.06 * rng.normal((count, 1, 1, 1)) + 0.015 * rng.normal((count, 3, 1, 1))
    noise = 0.015 * rng.uniform((count, 1, 1, 1)) * rng.normal((1, *images.shape[1:]))
    return moved * gains + noise, (shifts * side).round() / side
