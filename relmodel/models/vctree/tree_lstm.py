"""TreeLSTMs that take one step for each depth of a whole forest. Inputs and outputs are (nodes, width)."""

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
    seats: tuple[Tensor, ...]  # For each level, the place of each node's parent in the level above.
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


class Cell(nn.Module):
    """`entry` gives, in order: the gates i and o, the candidate u, the forget gates, and for a highway r and Pz."""

    def __init__(self, inputs: int, width: int, highway: bool, neighbours: int = 1) -> None:
        super().__init__()
        self.width, self.highway, gates = width, highway, 3 + neighbours + highway
        self.entry = nn.Linear(inputs, (gates + highway) * width)
        self.recurrence = nn.Linear(neighbours * width, gates * width, bias=False)
        with torch.no_grad():
            for block in (*self.entry.weight.split(width), *self.recurrence.weight.split(width)):
                nn.init.orthogonal_(block)
            self.entry.bias.zero_()[3 * width : (3 + neighbours) * width] = 1

    def _finish(self, entries: Tensor, gates: Tensor, kept: Tensor | float, dropout: Tensor | float) -> State:
        """`kept` is what the forget gates left of the neighbours' memories."""
        admit, emit, candidate, *rest = gates.split(self.width, 1)
        memory = admit.sigmoid() * candidate.tanh() + kept
        hidden = emit.sigmoid() * memory.tanh()
        if self.highway:
            hidden = entries[:, -self.width :].lerp(hidden, rest[-1].sigmoid())
        return hidden * dropout, memory

    def _gates(self, entries: Tensor, heard: Tensor | None) -> Tensor:
        own = entries[:, : self.recurrence.out_features]
        return own if heard is None else torch.addmm(own, heard, self.recurrence.weight.T)

    def _forgetting(self, gates: Tensor, count: int = 1) -> Tensor:
        return gates[:, 3 * self.width : (3 + count) * self.width]


class TopDown(Cell):
    """An ordinary LSTM whose previous state is the parent's."""

    def forward(self, inputs: Tensor, levels: Levels, dropout: Tensor | float = 1.0) -> Tensor:
        state, outputs = None, []
        for entries, seats in zip(levels.split(self.entry(inputs)), levels.seats, strict=True):
            state = self.step(entries, state, seats, dropout)
            outputs.append(state[0])
        return levels.joined(outputs)

    def step(self, entries: Tensor, above: State | None, seats: Tensor, dropout: Tensor | float = 1.0) -> State:
        gates = self._gates(entries, above[0].index_select(0, seats) if above else None)
        kept = self._forgetting(gates).sigmoid() * above[1].index_select(0, seats) if above else 0.0
        return self._finish(entries, gates, kept, dropout)


class BottomUp(Cell):
    def forward(self, inputs: Tensor, levels: Levels, dropout: Tensor | float = 1.0) -> Tensor:
        return levels.joined(list(self._climb(levels.split(self.entry(inputs)), levels, dropout))[::-1])

    def _climb(self, entries: tuple[Tensor, ...], levels: Levels, dropout: Tensor | float) -> Iterator[Tensor]:
        state = self._finish(entries[-1], self._gates(entries[-1], None), 0.0, dropout)
        yield state[0]
        for depth in reversed(range(1, len(entries))):
            gates, kept = self._hear(entries[depth - 1], state, levels.seats[depth], levels.is_right[depth])
            state = self._finish(entries[depth - 1], gates, kept, dropout)
            yield state[0]

    def _hear(self, entries: Tensor, children: State, seats: Tensor, is_right: Tensor) -> tuple[Tensor, Tensor]:
        """The parents' gates, and what they keep of their children's memories."""
        raise NotImplementedError


class Binary(BottomUp):
    """Each of the two forget gates sees both children."""

    def __init__(self, inputs: int, width: int, highway: bool) -> None:
        super().__init__(inputs, width, highway, neighbours=2)

    def _hear(self, entries: Tensor, children: State, seats: Tensor, is_right: Tensor) -> tuple[Tensor, Tensor]:
        empty, places = entries.new_zeros(2 * len(entries), self.width), 2 * seats + is_right
        hidden, memory = (empty.index_copy(0, places, each).view(len(entries), -1) for each in children)
        gates = self._gates(entries, hidden)
        return gates, (self._forgetting(gates, 2).sigmoid() * memory).view(len(entries), 2, -1).sum(1)


class ChildMean(BottomUp):
    """For any number of children. With one, it is an ordinary LSTM that runs toward the root."""

    def _hear(self, entries: Tensor, children: State, seats: Tensor, is_right: Tensor) -> tuple[Tensor, Tensor]:
        shares = 1 / seats.bincount(minlength=len(entries)).index_select(0, seats)[:, None].to(entries.dtype)

        def mean(values: Tensor) -> Tensor:
            return values.new_zeros(len(entries), values.shape[1]).index_add(0, seats, shares * values)

        heard = self.recurrence(children[0])
        forgetting = (self._forgetting(entries).index_select(0, seats) + self._forgetting(heard)).sigmoid()
        return self._gates(entries, None) + mean(heard), mean(forgetting * children[1])


class Bidirectional(nn.Module):
    """[bottom-up; top-down], `width` in all. The two passes share nothing."""

    def __init__(self, inputs: int, width: int, is_binary: bool, highway: bool) -> None:
        super().__init__()
        self.up = (Binary if is_binary else ChildMean)(inputs, width // 2, highway)
        self.down = TopDown(inputs, width // 2, highway)

    def forward(self, inputs: Tensor, levels: Levels, dropout: Tensor | None = None) -> Tensor:
        """`dropout` is one mask (width,) for all nodes."""
        up, down = (1.0, 1.0) if dropout is None else dropout.chunk(2)
        return torch.cat([self.up(inputs, levels, up), self.down(inputs, levels, down)], 1)


class Alternating(nn.Module):
    """MOTIFS' stack of highway LSTMs along a chain, each against the direction of the last."""

    def __init__(self, inputs: int, width: int, layers: int) -> None:
        super().__init__()
        kinds = [(TopDown, ChildMean)[layer % 2] for layer in range(layers)]
        self.layers = nn.ModuleList(kind(width if layer else inputs, width, True) for layer, kind in enumerate(kinds))

    def forward(self, inputs: Tensor, levels: Levels, dropout: Tensor | None = None) -> Tensor:
        for layer in self.layers:
            inputs = layer(inputs, levels, 1.0 if dropout is None else dropout)
        return inputs
