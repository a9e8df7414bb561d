"""The TreeLSTM's formulas, with one call for each node: the reference for tests, and the baseline of its benchmark."""

import torch
from torch import Tensor

from relmodel.models.vctree.tree_lstm import BinaryTreeLSTM, BiTreeLSTM, State, TreeLSTMCell
from relmodel.models.vctree.trees import Forest


def recursive(lstm: BiTreeLSTM, inputs: Tensor, forest: Forest) -> Tensor:
    """(nodes, width): what `lstm` gives for this forest."""
    children: list[list[int]] = [[] for _ in range(len(inputs) + 1)]  # The last list holds the roots.
    for node, parent in enumerate(forest.parents.tolist()):
        children[parent].append(node)
    rows, zero = inputs.unbind(), inputs.new_zeros(lstm.up.width)
    ups: dict[int, Tensor] = {}
    downs: dict[int, Tensor] = {}

    def up(node: int) -> State:
        below = {child: up(child) for child in children[node]}
        if isinstance(lstm.up, BinaryTreeLSTM):
            by_side = {bool(forest.is_right[child]): state for child, state in below.items()}
            state = _ordered(lstm.up, rows[node], [by_side.get(side, (zero, zero)) for side in (False, True)])
        else:
            state = _averaged(lstm.up, rows[node], list(below.values()) or [(zero, zero)])
        ups[node] = state[0]
        return state

    def down(node: int, above: State) -> None:
        state = _ordered(lstm.down, rows[node], [above])
        downs[node] = state[0]
        for child in children[node]:
            down(child, state)

    for root in children[-1]:
        up(root)
        down(root, (zero, zero))
    return torch.stack([torch.cat([ups[node], downs[node]]) for node in range(len(rows))])


def _ordered(cell: TreeLSTMCell, row: Tensor, neighbours: list[State]) -> State:
    """Equations 2 to 8 of the paper's supplement, or with one neighbour an ordinary LSTM."""
    entry = cell.entry(row)
    gates = _gates(cell, entry, torch.cat([hidden for hidden, _ in neighbours]))
    return _state(cell, entry, gates, [gates[3 + k].sigmoid() * memory for k, (_, memory) in enumerate(neighbours)])


def _averaged(cell: TreeLSTMCell, row: Tensor, children: list[State]) -> State:
    """Equations 10 to 16."""
    entry = cell.entry(row)
    gates = _gates(cell, entry, torch.stack([hidden for hidden, _ in children]).mean(0))
    kept = [_gates(cell, entry, hidden)[3].sigmoid() * memory / len(children) for hidden, memory in children]
    return _state(cell, entry, gates, kept)


def _gates(cell: TreeLSTMCell, entry: Tensor, neighbour_hidden: Tensor) -> tuple[Tensor, ...]:
    return (entry[: cell.recurrence.out_features] + cell.recurrence(neighbour_hidden)).split(cell.width)


def _state(cell: TreeLSTMCell, entry: Tensor, gates: tuple[Tensor, ...], kept: list[Tensor]) -> State:
    memory = sum(kept, gates[0].sigmoid() * gates[2].tanh())
    hidden = gates[1].sigmoid() * memory.tanh()
    if cell.highway:
        carry = gates[-1].sigmoid()
        hidden = carry * hidden + (1 - carry) * entry[-cell.width :]
    return hidden, memory
