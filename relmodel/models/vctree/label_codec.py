"""Turns labels and predicates into integer codes, and logits into probabilities.

An object's label is one code for each attribute, and its class is its shape's code.
"""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from datagen.core.scene import SceneObject
from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from relmodel.core.triplets import predicate_axes


class LabelCodec:
    """Code 0 is "none" (the background), for an attribute and for a group of predicates alike.

    Label logits are (..., width), with the attributes side by side. Predicate logits are (..., predicate_width), with a
    softmax for each of `groups`.
    """

    def __init__(self, vocabulary: Vocabulary, complete: bool) -> None:
        """Where labels are `complete`, a pair has a predicate on each axis. Elsewhere all predicates compete."""
        self.vocabulary, self.complete = vocabulary, complete
        self._values = [(None, *vocabulary.values(name)) for name in ATTRIBUTES]
        self._codes = [{word: code for code, word in enumerate(values)} for values in self._values]
        self.counts = [len(values) for values in self._values]
        self.width, self.classes = sum(self.counts), self.counts[-1]

        predicates = vocabulary.predicates
        self.groups = predicate_axes(vocabulary) if complete and predicates else [list(range(len(predicates)))]
        self.group_counts = [len(group) + 1 for group in self.groups]
        self.starts = list(itertools.accumulate(self.group_counts, initial=0))
        self.predicate_width = self.starts.pop()
        # By name: a predicate's group, and its code there.
        self.predicates = {
            predicates[index]: (number, code)
            for number, group in enumerate(self.groups)
            for code, index in enumerate(group, 1)
        }

    def of(self, thing: SceneObject) -> list[int]:
        return [codes.get(getattr(thing, name), 0) for name, codes in zip(ATTRIBUTES, self._codes, strict=True)]

    def words(self, label: Sequence[int]) -> dict[str, str | None]:
        return {name: values[code] for name, values, code in zip(ATTRIBUTES, self._values, label, strict=True)}

    def log_probs(self, logits: Tensor) -> list[Tensor]:
        """One tensor (..., codes) for each attribute. The shape is never "none", if the world has shapes."""
        *others, shapes = logits.split(self.counts, -1)
        shapes = torch.cat([torch.full_like(shapes[..., :1], -1e4), shapes[..., 1:]], -1)
        return [each.log_softmax(-1) for each in (*others, shapes)]

    def probabilities(self, logits: Tensor) -> Tensor:
        return torch.cat(self.log_probs(logits), -1).exp()

    def one_hot(self, labels: Tensor) -> Tensor:
        """(..., width), for labels (..., attributes)."""
        return torch.cat([*map(functional.one_hot, labels.unbind(-1), self.counts)], -1).float()

    def cross_entropy(self, logits: Tensor, labels: Tensor) -> Tensor:
        """(..., attributes), for labels of the same shape."""
        pairs = zip(self.log_probs(logits), labels.split(1, -1), strict=True)
        return -torch.cat([each.gather(-1, codes) for each, codes in pairs], -1)

    def predicate_log_probs(self, logits: Tensor) -> Tensor:
        return torch.cat([each.log_softmax(-1) for each in logits.split(self.group_counts, -1)], -1)

    def predicate_probabilities(self, logits: Tensor) -> Tensor:
        """(..., predicates), in the vocabulary's order and without "none"."""
        places = (self.predicates[name] for name in self.vocabulary.predicates)
        return self.predicate_log_probs(logits)[..., [self.starts[group] + code for group, code in places]].exp()

    def scored(self, attributes: Tensor) -> Tensor:
        """Those of (..., attributes) that make a label right or wrong: where labels are incomplete, the shape alone."""
        return attributes if self.complete else attributes[..., -1:]

    def confidence(self, logits: Tensor, labels: Tensor) -> Tensor:
        """(...): the probability of the labels (..., attributes)."""
        return (-self.scored(self.cross_entropy(logits, labels)).sum(-1)).exp()
