"""The relation energies: a classifier of each predicate on two boxes."""

import torch
from torch import Tensor, nn

from relmodel.core.boxes import centers, sizes
from relmodel.core.layers import Readout, mlp

_FEATURES = 18
_LEAST_SIDE = 1e-3


class BoxRelations(nn.Module):
    """A relation's energy is -log of its probability. It sees neither nouns nor pixels."""

    def __init__(self, predicates: int, width: int) -> None:
        super().__init__()
        self.layers, self.readout = mlp(_FEATURES, width, width), Readout(width, predicates)

    def forward(self, subjects: Tensor, objects: Tensor) -> Tensor:
        """Logits (..., predicates), for boxes (..., 4) that broadcast and run from 0 to 1."""
        return 4 * self.readout(self.layers(_pair_features(subjects, objects)))


def _pair_features(one: Tensor, other: Tensor) -> Tensor:
    """(..., 18): offsets of centres and edges against the boxes' sides, then sizes and places in the picture."""
    own_sides, other_sides = sizes(one).clamp(min=_LEAST_SIDE), sizes(other).clamp(min=_LEAST_SIDE)
    offset, sides = centers(one) - centers(other), own_sides + other_sides
    offsets = torch.cat([offset, one - other, one - other.roll(2, -1)], -1) / sides.tile(5)
    squashed = 2 * offsets / (0.5 + offsets.abs())  # The detail is in small offsets.
    middle = centers(one) + centers(other) - 1
    return torch.cat([squashed, (own_sides.log() - other_sides.log()) / 2, sides.log() / 2, 2 * offset, middle], -1)
