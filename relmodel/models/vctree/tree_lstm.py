"""The TreeLSTMs of VCTree, batched: one step for each depth of a whole forest.

Inputs and outputs are (nodes, width). Sections and equations are those of the supplement to Tang et al. (2019).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from relmodel.models.vctree.trees import Forest

State = tuple[Tensor, Tensor]  # Hidden states and memories.


class Levels(NamedTuple):
    """A forest's nodes by depth, the roots first."""

    order: Tensor
    sizes: list[int]
    parent_rows: tuple[Tensor, ...]  # For each level, the row of each node's parent in the level above.
    is_right: tuple[Tensor, ...]

    @classmethod
    def of(cls, forest: Forest, device: torch.device) -> "Levels":
        order, sizes = np.argsort(forest.depths, kind="stable"), np.bincount(forest.depths, minlength=1)
        places = np.argsort(order) - (sizes.cumsum() - sizes)[forest.depths]
        table = torch.from_numpy(np.stack([order, places[forest.parents[order]], forest.is_right[order]])).to(device)
        return cls(table[0], sizes.tolist(), table[1].split(sizes.tolist()), table[2].split(sizes.tolist()))

    def split(self, values: Tensor) -> tuple[Tensor, ...]:
        return values.index_select(0, self.order).split(self.sizes)

    def joined(self, levels: list[Tensor]) -> Tensor:
        return torch.cat(levels).index_select(0, self.order.argsort())


class TreeLSTMCell(nn.Module):
    """The gates that all directions share. `entry` is W z + b, and `recurrence` is U h.

    `entry` gives, in order: the gates i and o, the candidate u, and the forget gates. With `highway`, as in the
    authors' code, a gate r and a projection P z follow, and the output is r * h + (1 - r) * P z.
    """

    def __init__(self, inputs: int, width: int, highway: bool, neighbours: int = 1) -> None:
        super().__init__()
        self.width, self.highway, gates = width, highway, 3 + neighbours + highway
        self.entry = nn.Linear(inputs, (gates + highway) * width)
        self.recurrence = nn.Linear(neighbours * width, gates * width, bias=False)
        with torch.no_grad():
            for block in (*self.entry.weight.split(width), *self.recurrence.weight.split(width)):
                nn.init.orthogonal_(block)
            self.entry.bias.zero_()[3 * width : (3 + neighbours) * width] = 1

    def _next_state(self, entries: Tensor, gates: Tensor, kept: Tensor | float, dropout: Tensor | float) -> State:
        """c = i * u + `kept`, and h = o * tanh(c): equations 7 and 8, or 15 and 16. `kept` is the sum of f * c."""
        input_gate, output_gate, candidate, *rest = gates.split(self.width, 1)
        memory = input_gate.sigmoid() * candidate.tanh() + kept
        hidden = output_gate.sigmoid() * memory.tanh()
        if self.highway:
            hidden = entries[:, -self.width :].lerp(hidden, rest[-1].sigmoid())
        return hidden * dropout, memory

    def _gates(self, entries: Tensor, neighbour_hidden: Tensor | None) -> Tensor:
        own = entries[:, : self.recurrence.out_features]
        return own if neighbour_hidden is None else torch.addmm(own, neighbour_hidden, self.recurrence.weight.T)

    def _forget_logits(self, gates: Tensor, count: int = 1) -> Tensor:
        return gates[:, 3 * self.width : (3 + count) * self.width]


class TopDownTreeLSTM(TreeLSTMCell):
    """Section 1.3: an ordinary LSTM whose previous state is the parent's."""

    def forward(self, inputs: Tensor, levels: Levels, dropout: Tensor | float = 1.0) -> Tensor:
        state, outputs = None, []
        for entries, parent_rows in zip(levels.split(self.entry(inputs)), levels.parent_rows, strict=True):
            state = self.step(entries, state, parent_rows, dropout)
            outputs.append(state[0])
        return levels.joined(outputs)

    def step(self, entries: Tensor, above: State | None, parent_rows: Tensor, dropout: Tensor | float = 1.0) -> State:
        gates = self._gates(entries, above[0].index_select(0, parent_rows) if above else None)
        kept = self._forget_logits(gates).sigmoid() * above[1].index_select(0, parent_rows) if above else 0.0
        return self._next_state(entries, gates, kept, dropout)


class BottomUpTreeLSTM(TreeLSTMCell):
    def forward(self, inputs: Tensor, levels: Levels, dropout: Tensor | float = 1.0) -> Tensor:
        return levels.joined(list(self._leaves_to_root(levels.split(self.entry(inputs)), levels, dropout))[::-1])

    def _leaves_to_root(self, entries: tuple[Tensor, ...], levels: Levels, dropout: Tensor | float) -> Iterator[Tensor]:
        state = self._next_state(entries[-1], self._gates(entries[-1], None), 0.0, dropout)
        yield state[0]
        for depth in reversed(range(1, len(entries))):
            gates, kept = self._gates_from_children(
                entries[depth - 1], state, levels.parent_rows[depth], levels.is_right[depth]
            )
            state = self._next_state(entries[depth - 1], gates, kept, dropout)
            yield state[0]

    def _gates_from_children(
        self, entries: Tensor, children: State, parent_rows: Tensor, is_right: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The parents' gate logits, and the forget gates' term of their memories (parents, width)."""
        raise NotImplementedError


class BinaryTreeLSTM(BottomUpTreeLSTM):
    """The N-ary TreeLSTM with N = 2, equations 1 to 8. Each of the two forget gates sees both children."""

    def __init__(self, inputs: int, width: int, highway: bool) -> None:
        super().__init__(inputs, width, highway, neighbours=2)

    def _gates_from_children(
        self, entries: Tensor, children: State, parent_rows: Tensor, is_right: Tensor
    ) -> tuple[Tensor, Tensor]:
        empty, places = entries.new_zeros(2 * len(entries), self.width), 2 * parent_rows + is_right
        hidden, memory = (empty.index_copy(0, places, each).view(len(entries), -1) for each in children)
        gates = self._gates(entries, hidden)
        return gates, (self._forget_logits(gates, 2).sigmoid() * memory).view(len(entries), 2, -1).sum(1)


class ChildMeanTreeLSTM(BottomUpTreeLSTM):
    """The Child-Mean TreeLSTM, equations 9 to 16. On a chain, it is an ordinary LSTM that runs toward the root."""

    def _gates_from_children(
        self, entries: Tensor, children: State, parent_rows: Tensor, is_right: Tensor
    ) -> tuple[Tensor, Tensor]:
        shares = 1 / parent_rows.bincount(minlength=len(entries)).index_select(0, parent_rows)[:, None].to(
            entries.dtype
        )

        def mean(values: Tensor) -> Tensor:
            return values.new_zeros(len(entries), values.shape[1]).index_add(0, parent_rows, shares * values)

        neighbour_hidden = self.recurrence(children[0])
        forget_gates = (
            self._forget_logits(entries).index_select(0, parent_rows) + self._forget_logits(neighbour_hidden)
        ).sigmoid()
        return self._gates(entries, None) + mean(neighbour_hidden), mean(forget_gates * children[1])


class BiTreeLSTM(nn.Module):
    """The bidirectional TreeLSTM: [bottom-up; top-down], `width` in all. The two passes share no weights."""

    def __init__(self, inputs: int, width: int, is_binary: bool, highway: bool) -> None:
        super().__init__()
        self.up = (BinaryTreeLSTM if is_binary else ChildMeanTreeLSTM)(inputs, width // 2, highway)
        self.down = TopDownTreeLSTM(inputs, width // 2, highway)

    def forward(self, inputs: Tensor, levels: Levels, dropout: Tensor | None = None) -> Tensor:
        """`dropout` is one mask (width,) for all nodes."""
        up, down = (1.0, 1.0) if dropout is None else dropout.chunk(2)
        return torch.cat([self.up(inputs, levels, up), self.down(inputs, levels, down)], 1)


class AlternatingLSTM(nn.Module):
    """MOTIFS' stack of highway LSTMs along a chain, each against the direction of the last."""

    def __init__(self, inputs: int, width: int, layers: int) -> None:
        super().__init__()
        kinds = [(TopDownTreeLSTM, ChildMeanTreeLSTM)[layer % 2] for layer in range(layers)]
        self.layers = nn.ModuleList(kind(width if layer else inputs, width, True) for layer, kind in enumerate(kinds))

    def forward(self, inputs: Tensor, levels: Levels, dropout: Tensor | None = None) -> Tensor:
        for layer in self.layers:
            inputs = layer(inputs, levels, 1.0 if dropout is None else dropout)
        return inputs
