"""Trees over the objects of each scene. Tensors are padded, as (scenes, objects, ...), and a forest is flat."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from relmodel.core.boxes import areas, intersections, middles
from relmodel.core.randomness import RandomGenerator

_NEVER = -1e9


@dataclass(frozen=True)
class Forest:
    """One tree for each scene, over the objects that are present, in their order."""

    parents: np.ndarray  # -1 for a root
    is_right: np.ndarray  # In a binary tree: whether a node is its parent's right child.

    @classmethod
    def of(cls, parents: np.ndarray, present: Tensor, is_right: np.ndarray | None = None) -> "Forest":
        """From each slot's parent within its scene."""
        kept = present.cpu().numpy()
        numbers = kept.cumsum().reshape(kept.shape) - 1
        flat = np.where(parents < 0, -1, np.take_along_axis(numbers, parents.clip(0), 1))
        return cls(flat[kept], (np.zeros_like(kept) if is_right is None else is_right)[kept])

    @cached_property
    def depths(self) -> np.ndarray:
        depths, ancestors = np.zeros_like(self.parents), self.parents
        while (has_more := ancestors >= 0).any():
            depths, ancestors = depths + has_more, np.where(has_more, self.parents[ancestors], -1)
        return depths


class Growth(NamedTuple):
    """Spanning trees in the order in which they grew. Step 0 takes the root. Each is (scenes, steps)."""

    joined: Tensor
    parents: Tensor  # -1 for the root, and once a scene has no object left.
    log_chances: Tensor  # Of each step, under the softmax over all edges that leave the tree.


def grow(scores: Tensor, present: Tensor, rng: RandomGenerator | None = None) -> Growth:
    """Prim's algorithm on symmetric scores. With `draws` each edge is sampled; the root stays the best one."""
    count, slots = present.shape
    scenes = torch.arange(count, device=present.device)
    joined = _totals(scores, present).argmax(1, keepdim=True)
    parents, log_chances = [torch.full_like(scenes, -1)], [scores.new_zeros(count)]
    for _ in range(1, slots):
        outside = present.scatter(1, joined, False)
        # Rows in the order of joining, so a tie goes to the earliest parent and then to the lowest child.
        edges = scores[scenes[:, None], joined].masked_fill(~outside[:, None], _NEVER).flatten(1)
        luck = rng.gumbel(edges.shape) if rng else 0
        best, goes_on = (edges + luck).argmax(1), outside.any(1)
        parents.append(torch.where(goes_on, joined[scenes, best // slots], -1))
        log_chances.append(edges.log_softmax(1)[scenes, best] * goes_on)
        joined = torch.cat([joined, (best % slots)[:, None]], 1)
    return Growth(joined, torch.stack(parents, 1), torch.stack(log_chances, 1))


def branching(growth: Growth, present: Tensor) -> Forest:
    """The spanning trees as they are."""
    scenes, steps = (growth.parents >= 0).nonzero(as_tuple=True)
    parents = torch.full_like(growth.parents, -1)
    parents[scenes, growth.joined[scenes, steps]] = growth.parents[scenes, steps]
    return Forest.of(parents.cpu().numpy(), present)


def binary(growth: Growth, present: Tensor) -> Forest:
    """A node's first child is its left child, and each later one the right child of the sibling before it."""
    parents, youngest = np.full((2, *present.shape), -1)
    is_right = np.zeros(present.shape, bool)
    for children, elders in zip(growth.joined.T.cpu().numpy(), growth.parents.T.cpu().numpy(), strict=True):
        (scenes,) = np.nonzero(elders >= 0)
        child, parent = (scenes, children[scenes]), (scenes, elders[scenes])
        is_right[child] = youngest[parent] >= 0
        parents[child] = np.where(is_right[child], youngest[parent], elders[scenes])
        youngest[parent] = children[scenes]
    return Forest.of(parents, present, is_right)


def chain(keys: Tensor, present: Tensor) -> Forest:
    """A list, with the highest key at the root."""
    order = keys.masked_fill(~present, _NEVER).argsort(dim=1, descending=True, stable=True)
    parents = torch.full_like(order, -1).scatter(1, order[:, 1:], order[:, :-1])
    return Forest.of(parents.cpu().numpy(), present)


def score_chain(scores: Tensor, present: Tensor) -> Forest:
    return chain(_totals(scores, present), present)


def overlap(boxes: Tensor, present: Tensor) -> Forest:
    """The box that touches the most others is the root, those left of it go left, and each side repeats that."""
    touched = ((areas(intersections(boxes[:, :, None], boxes[:, None])) > 0) & present[:, None]).sum(-1)
    ranks = (touched + areas(boxes) / 2).masked_fill(~present, _NEVER)
    orders, columns = ranks.argsort(dim=1, descending=True, stable=True).tolist(), middles(boxes)[..., 0].tolist()
    parents, is_right = np.full(present.shape, -1), np.zeros(present.shape, bool)
    # Putting them into a search tree in the order of rank gives that very tree.
    for scene, (order, x, count) in enumerate(zip(orders, columns, present.sum(1).tolist(), strict=True)):
        children: dict[tuple[int, bool], int] = {}
        for node in order[1:count]:
            parent = order[0]
            while (seat := (parent, x[node] >= x[parent])) in children:
                parent = children[seat]
            children[seat] = node
            parents[scene, node], is_right[scene, node] = seat
    return Forest.of(parents, present, is_right)


def both_present(present: Tensor) -> Tensor:
    """(scenes, objects, objects): the pairs of two different objects."""
    return present[:, :, None] & present[:, None] & ~torch.eye(present.shape[1], dtype=torch.bool).to(present.device)


def _totals(scores: Tensor, present: Tensor) -> Tensor:
    return (scores * both_present(present)).sum(-1).masked_fill(~present, _NEVER)
