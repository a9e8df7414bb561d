"""Trees over the objects of each scene. Tensors are padded, as (scenes, objects, ...), and a forest is flat."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from relmodel.core.boxes import areas, centers, intersections
from relmodel.core.randomness import RandomGenerator

_MASKED = -1e9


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


class SpanningTrees(NamedTuple):
    """Each scene's spanning tree, in the order of Prim's steps. Step 0 takes the root. Each is (scenes, steps)."""

    joined: Tensor  # The object that each step adds.
    parents: Tensor  # -1 for the root, and once a scene has no object left.
    log_probs: Tensor  # Of each step, under the softmax over all edges that leave the tree.


def prim(scores: Tensor, present: Tensor, rng: RandomGenerator | None = None) -> SpanningTrees:
    """Maximum spanning trees, by Prim's algorithm on symmetric `scores` (scenes, objects, objects).

    The root has the highest sum of scores. With `rng`, each edge is sampled from a softmax, as hybrid learning needs.
    """
    count, slots = present.shape
    scenes = torch.arange(count, device=present.device)
    joined = _totals(scores, present).argmax(1, keepdim=True)
    parents, log_probs = [torch.full_like(scenes, -1)], [scores.new_zeros(count)]
    for _ in range(1, slots):
        outside = present.scatter(1, joined, False)
        # Rows in the order of joining, so a tie goes to the earliest parent and then to the lowest child.
        edges = scores[scenes[:, None], joined].masked_fill(~outside[:, None], _MASKED).flatten(1)
        noise = rng.gumbel(edges.shape) if rng else 0
        best, goes_on = (edges + noise).argmax(1), outside.any(1)
        parents.append(torch.where(goes_on, joined[scenes, best // slots], -1))
        log_probs.append(edges.log_softmax(1)[scenes, best] * goes_on)
        joined = torch.cat([joined, (best % slots)[:, None]], 1)
    return SpanningTrees(joined, torch.stack(parents, 1), torch.stack(log_probs, 1))


def multi_branch(spanning: SpanningTrees, present: Tensor) -> Forest:
    """The Multi-Branch ablation: the spanning trees as they are."""
    scenes, steps = (spanning.parents >= 0).nonzero(as_tuple=True)
    parents = torch.full_like(spanning.parents, -1)
    parents[scenes, spanning.joined[scenes, steps]] = spanning.parents[scenes, steps]
    return Forest.of(parents.cpu().numpy(), present)


def left_child_right_sibling(spanning: SpanningTrees, present: Tensor) -> Forest:
    """VCTree's binary trees: a first child goes left, and each later one to the right of the sibling before it."""
    parents, last_child = np.full((2, *present.shape), -1)
    is_right = np.zeros(present.shape, bool)
    for children, parent_nodes in zip(spanning.joined.T.cpu().numpy(), spanning.parents.T.cpu().numpy(), strict=True):
        (scenes,) = np.nonzero(parent_nodes >= 0)
        child, parent = (scenes, children[scenes]), (scenes, parent_nodes[scenes])
        is_right[child] = last_child[parent] >= 0
        parents[child] = np.where(is_right[child], last_child[parent], parent_nodes[scenes])
        last_child[parent] = children[scenes]
    return Forest.of(parents, present, is_right)


def chain(keys: Tensor, present: Tensor) -> Forest:
    """Lists, sorted by `keys` (scenes, objects), with the highest at the root."""
    order = keys.masked_fill(~present, _MASKED).argsort(dim=1, descending=True, stable=True)
    parents = torch.full_like(order, -1).scatter(1, order[:, 1:], order[:, :-1])
    return Forest.of(parents.cpu().numpy(), present)


def score_chain(scores: Tensor, present: Tensor) -> Forest:
    """The Chain ablation, sorted by each object's sum of scores."""
    return chain(_totals(scores, present), present)


def overlap_tree(boxes: Tensor, present: Tensor) -> Forest:
    """The Overlap ablation: the box that touches most others is the root, and splits the rest by x, recursively."""
    touched = ((areas(intersections(boxes[:, :, None], boxes[:, None])) > 0) & present[:, None]).sum(-1)
    ranks = (touched + areas(boxes) / 2).masked_fill(~present, _MASKED)
    orders, columns = ranks.argsort(dim=1, descending=True, stable=True).tolist(), centers(boxes)[..., 0].tolist()
    parents, is_right = np.full(present.shape, -1), np.zeros(present.shape, bool)
    # Putting them into a search tree in the order of rank gives that very tree.
    for scene, (order, x, count) in enumerate(zip(orders, columns, present.sum(1).tolist(), strict=True)):
        children: dict[tuple[int, bool], int] = {}
        for node in order[1:count]:
            parent = order[0]
            while (slot := (parent, x[node] >= x[parent])) in children:
                parent = children[slot]
            children[slot] = node
            parents[scene, node], is_right[scene, node] = slot
    return Forest.of(parents, present, is_right)


def pair_mask(present: Tensor) -> Tensor:
    """(scenes, objects, objects): true for each ordered pair of two different objects."""
    return present[:, :, None] & present[:, None] & ~torch.eye(present.shape[1], dtype=torch.bool).to(present.device)


def _totals(scores: Tensor, present: Tensor) -> Tensor:
    return (scores * pair_mask(present)).sum(-1).masked_fill(~present, _MASKED)
