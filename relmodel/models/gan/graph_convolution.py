"""The graph convolution of Johnson, Gupta and Fei-Fei (2018)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from datagen.language.description import Description
from relmodel.models.gan.layers import GAIN, EqualizedLinear


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        EqualizedLinear(inputs, hidden, GAIN), nn.ReLU(), EqualizedLinear(hidden, outputs, GAIN), nn.ReLU()
    )


class GraphConvolution(nn.Module):
    """An MLP maps each triple to a vector for each of its parts, and an object takes the mean of its vectors."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.propose, self.update = _mlp(3 * width, 2 * width, 3 * width), _mlp(width, 2 * width, width)

    def forward(self, objects: Tensor, predicates: Tensor, ends: Tensor) -> tuple[Tensor, Tensor]:
        """`ends` is (2, triples): the subjects and the objects."""
        subjects, predicates, others = self.propose(
            torch.cat([objects[ends[0]], predicates, objects[ends[1]]], 1)
        ).chunk(3, 1)
        totals = torch.zeros_like(objects).index_add(0, ends.flatten(), torch.cat([subjects, others]))
        return self.update(totals / ends.flatten().bincount(minlength=len(objects)).clamp(min=1)[:, None]), predicates


class GraphEncoder(nn.Module):
    """An object that is stated alone is joined to itself by a predicate of its own."""

    def __init__(self, vocabulary: Vocabulary, width: int, layers: int) -> None:
        super().__init__()
        terms = [(name, word) for name in ATTRIBUTES for word in (None, *vocabulary.values(name))]
        self._codes = {term: code for code, term in enumerate(terms)}
        self._predicates = (None, *vocabulary.predicates)
        self.attributes, self.predicates = nn.Embedding(len(terms), width), nn.Embedding(len(self._predicates), width)
        self.layers = nn.ModuleList(GraphConvolution(width) for _ in range(layers))

    def forward(self, graphs: Sequence[Description]) -> Tensor:
        """Returns (graphs, width): the sum of each graph's object vectors, normalised."""
        words: list[list[int]] = []
        owners, triples, device = [], [], self.predicates.weight.device
        for number, graph in enumerate(graphs):
            first = len(words)
            triples += [
                (first + a, first + (a if b is None else b), self._predicates.index(name))
                for a, name, b, _ in graph.statements
            ]
            words += [[self._codes[term] for term in phrase._asdict().items()] for phrase in graph.phrases]
            owners += [number] * len(graph.phrases)
        table = torch.tensor(triples, device=device).T
        objects, predicates = self.attributes(torch.tensor(words, device=device)).sum(1), self.predicates(table[2])
        for layer in self.layers:
            messages, predicates = layer(objects, predicates, table[:2])
            objects = (
                objects + 0.5 * messages
            )  # Without this skip, a short run keeps the predicate and loses the objects.
        totals = objects.new_zeros(len(graphs), objects.shape[1]).index_add(
            0, torch.tensor(owners, device=device), objects
        )
        return functional.layer_norm(totals, totals.shape[1:])
