"""Captions as tensors: one statement for each picture."""

import functools
import random
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from datagen.core.errors import RelcError
from datagen.core.vocabulary import ATTRIBUTES, Vocabulary
from datagen.language.description import Clause
from datagen.language.parser import parse
from relmodel.core.devices import upload
from relmodel.models.grounded.prior import AttributePrior

NO_PREDICATE = -1


class Targets(NamedTuple):
    named: Tensor  # (pictures, 2): whether the statement has a subject, and an object
    words: Tensor  # (pictures, 2, attributes): their codes, with 0 for what is not stated
    predicates: Tensor  # (pictures,): a code, or `NO_PREDICATE`
    unrelated: Tensor  # (pictures,): whether the whole caption states no relation


@functools.lru_cache(maxsize=65_536)
def read_clauses(caption: str, vocabulary: Vocabulary) -> tuple[Clause, ...]:
    """The statements of all of a caption's lines. A line that cannot be read, or that offers a choice, has none."""
    clauses: list[Clause] = []
    for line in caption.splitlines():
        try:
            clauses += parse(line, vocabulary).clauses
        except RelcError:
            continue
    return tuple(clauses)


def draw_targets(captions: Sequence[str], vocabulary: Vocabulary, prior: AttributePrior, seed: int) -> Targets:
    """One statement of each caption, at random. One with an inverse is turned round half of the time."""
    rng, unstated = random.Random(seed), [0] * len(ATTRIBUTES)
    named, words, predicates, unrelated = [], [], [], []
    for caption in captions:
        clauses = read_clauses(caption, vocabulary)
        subject, predicate, other, negated = rng.choice(clauses) if clauses else (None, None, None, False)
        if predicate and (inverse := vocabulary.inverse(predicate)) and rng.random() < 0.5:
            subject, predicate, other = other, inverse, subject
        named.append([end is not None for end in (subject, other)])
        words.append([unstated if end is None else prior.codes(end) for end in (subject, other)])
        predicates.append(vocabulary.predicates.index(predicate) if predicate and not negated else NO_PREDICATE)
        unrelated.append(not any(each.predicate for each in clauses))
    return Targets(*(upload(torch.tensor(each), prior.words.device) for each in (named, words, predicates, unrelated)))
