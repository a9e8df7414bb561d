import numpy as np
import pytest
import torch
from scipy.sparse.csgraph import minimum_spanning_tree

from relmodel.core.randomness import RandomGenerator
from relmodel.models.vctree import trees
from relmodel.models.vctree.scorer import reinforce_loss

SCORES = torch.tensor(
    [
        [0.0, 0.5, 0.9, 0.1, 0.2],
        [0.5, 0.0, 0.8, 0.7, 0.3],
        [0.9, 0.8, 0.0, 0.4, 0.6],
        [0.1, 0.7, 0.4, 0.0, 0.15],
        [0.2, 0.3, 0.6, 0.15, 0.0],
    ]
)[None]
ALL = torch.ones(1, 5, dtype=torch.bool)


def test_the_tree_grows_from_the_best_connected_object():
    spanning = trees.prim(SCORES, ALL)
    assert spanning.joined.tolist() == [[2, 0, 1, 3, 4]]
    assert spanning.parents.tolist() == [[-1, 2, 2, 1, 2]]
    assert spanning.log_probs[0, 1:].exp().tolist() == pytest.approx([0.3075, 0.2339, 0.2236, 0.3280], abs=1e-4)
    assert trees.multi_branch(spanning, ALL).parents.tolist() == [2, 2, -1, 1, 2]


def test_first_children_go_left_and_siblings_right():
    forest = trees.left_child_right_sibling(trees.prim(SCORES, ALL), ALL)
    children = np.full((2, 5), -1)
    for node in np.flatnonzero(forest.parents >= 0):
        children[int(forest.is_right[node]), forest.parents[node]] = node
    assert children.tolist() == [[-1, 3, 0, -1, -1], [1, 4, -1, -1, -1]]
    assert forest.parents.tolist() == [2, 0, -1, 1, 1]
    assert forest.depths.tolist() == [1, 2, 0, 3, 3]


def test_the_chain_follows_the_row_sums():
    assert trees.score_chain(SCORES, ALL).depths.argsort().tolist() == [2, 1, 0, 3, 4]


def test_ties_go_to_the_earliest_parent_and_the_lowest_child():
    spanning = trees.prim(torch.ones(1, 5, 5), ALL)
    assert (spanning.joined.tolist(), spanning.parents.tolist()) == ([[0, 1, 2, 3, 4]], [[-1, 0, 0, 0, 0]])


def test_padded_batches_give_the_spanning_trees_of_scipy():
    rng, counts = np.random.default_rng(0), [0, 1, 2, 64, *range(3, 30)]
    scores = rng.uniform(0.01, 1, (len(counts), 64, 64))
    scores += scores.transpose(0, 2, 1)
    present = torch.arange(64) < torch.tensor(counts)[:, None]
    parents = trees.multi_branch(trees.prim(torch.from_numpy(scores), present), present).parents
    for table, count, start in zip(scores, counts, np.cumsum([0, *counts]), strict=False):
        ours = {frozenset((i, p - start)) for i, p in enumerate(parents[start : start + count]) if p >= 0}
        theirs = zip(*minimum_spanning_tree(-table[:count, :count]).nonzero(), strict=True) if count else ()
        assert ours == set(map(frozenset, theirs))


def test_the_overlap_tree_splits_at_the_box_that_touches_most():
    columns = [(0.0, 0.1), (0.15, 0.35), (0.3, 0.6), (0.55, 0.7), (0.8, 1.0)]
    forest = trees.overlap_tree(torch.tensor([[(left, 0, right, 1) for left, right in columns]]), ALL)
    assert forest.parents.tolist() == [1, 2, -1, 2, 3]
    assert forest.is_right.tolist() == [False, False, False, True, True]


def test_sampled_edges_come_as_often_as_their_chances_say():
    spanning = trees.prim(3 * SCORES.expand(8000, 5, 5), ALL.expand(8000, 5), RandomGenerator(0, torch.device("cpu")))
    shares = spanning.joined[:, 1].bincount(minlength=5) / 8000
    assert shares[[0, 1, 3, 4]].tolist() == pytest.approx((3 * SCORES[0, 2, [0, 1, 3, 4]]).softmax(0), abs=0.02)


def test_reinforcement_finds_the_edge_that_is_rewarded():
    raw, generator = SCORES.clone().requires_grad_(), RandomGenerator(0, torch.device("cpu"))
    optimizer = torch.optim.Adam([raw], 0.1)

    def rewards(spanning):
        return ((spanning.joined * spanning.parents == 12) & (spanning.joined + spanning.parents == 7)).any(1).float()

    assert not rewards(trees.prim(raw, ALL))  # The edge between 3 and 4 is among the weakest.
    for _ in range(40):
        scores = (raw + raw.mT) / 2
        sampled = trees.prim(scores.expand(16, 5, 5), ALL.expand(16, 5), generator)
        optimizer.zero_grad()
        reinforce_loss(sampled.log_probs.sum(1), rewards(sampled), rewards(trees.prim(scores, ALL))).backward()
        optimizer.step()
    assert rewards(trees.prim((raw + raw.mT) / 2, ALL))
