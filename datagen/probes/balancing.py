"""Rejection sampling that leaves the text of a contrast no hint of which caption is true.

Worlds have regularities that need no picture: nothing stands on a sphere, and a small object behind a large one is
seldom seen. Where a cue, such as "the lower object is a sphere", marks false captions more often than true ones or the
other way round, contrasts on its commoner side are kept only with the probability that evens the two sides.
"""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from scipy import sparse

from datagen.language.description import Description, Phrase, Statement
from datagen.probes.contrasts import Contrast

# In standard errors. Evening out mere noise would cost probes, and make some scenes' answers predict the others'.
_SIGNIFICANT, _EVEN = 3.0, 0.5
_MAX_STEPS = 500


class Balancer:
    """Learns from contrasts of one kind, each with the number of its scene."""

    def __init__(self, contrasts: Sequence[Contrast], scenes: Sequence[int]) -> None:
        self._kept: dict[tuple[Hashable, bool], float] = {}  # By cue, and whether it marks the true caption.
        columns: dict[Hashable, int] = {}
        entries = [
            (lean, row, columns.setdefault(cue, len(columns)))
            for row, contrast in enumerate(contrasts)
            for cue, lean in _leanings(contrast).items()
        ]
        if entries:
            values, *indices = zip(*entries, strict=True)
            self._fit(sparse.csc_array((values, indices), (len(contrasts), len(columns))), scenes, list(columns))

    def acceptance(self, contrast: Contrast) -> float:
        """The probability with which to keep it."""
        if not self._kept:
            return 1.0
        return math.prod(self._kept.get((cue, lean > 0), 1.0) for cue, lean in _leanings(contrast).items())

    def _fit(self, leanings: sparse.csc_array, scenes: Sequence[int], cues: Sequence[Hashable]) -> None:
        """Evens the most uneven cue, again and again. `leanings` is (contrasts, cues)."""
        count = len(scenes)
        weights, thresholds = np.ones(count), np.full(len(cues), _SIGNIFICANT)
        for _ in range(_MAX_STEPS):
            by_scene = sparse.csr_array((weights, (scenes, np.arange(count)))) @ leanings
            scores = np.abs(by_scene.sum(0)) / np.sqrt(by_scene.power(2).sum(0) + 1e-6)
            scores = np.where(scores > thresholds, scores, 0).round(
                6
            )  # Rounded, so that all machines break ties alike.
            if not scores[worst := int(scores.argmax())]:
                return
            thresholds[worst] = _EVEN
            leans = weights * leanings[:, [worst]].toarray()[:, 0]
            for_true, for_false = leans[leans > 0].sum(), abs(leans[leans < 0].sum())
            side, share = bool(for_true > for_false), float(min(for_true, for_false) / max(for_true, for_false))
            weights[leans > 0 if side else leans < 0] *= share
            self._kept[cues[worst], side] = self._kept.get((cues[worst], side), 1.0) * share


def _leanings(contrast: Contrast) -> dict[Hashable, float]:
    """For each cue that tells its captions apart: 1 if the true caption has it, less the share of all that do."""
    each = list(map(_cues, contrast))
    counts = Counter(itertools.chain(*each))
    return {cue: (cue in each[0]) - count / len(each) for cue, count in counts.items() if count < len(each)}


def _cues(caption: Description) -> dict[Hashable, None]:
    statement = caption.statements[0]
    inverse = caption.predicate(statement.predicate).inverse if statement.predicate else None
    return _cues_of(caption.phrases, statement, inverse)


@functools.lru_cache(16384)
def _cues_of(phrases: tuple[Phrase, ...], statement: Statement, inverse: str | None) -> dict[Hashable, None]:
    """An ordered set. "A right of B" has the cues of "B left of A", apart from the predicate's own name."""
    cues: list[Hashable] = [word for phrase in phrases for word in _words(phrase)]
    for a, b in itertools.combinations(phrases, 2):
        cues += [("same", name) for name, x, y in zip(Phrase._fields, a, b, strict=True) if x and x == y]
    first, name, second, negated = statement
    if name and second is not None:
        a, b = phrases[first], phrases[second]
        cues.append((name, negated))
        if inverse and inverse < name:
            a, name, b = b, inverse, a
        cues += [(name, negated, word, None) for word in _words(a)]
        cues += [(name, negated, None, word) for word in _words(b)]
        cues += [(name, negated, x, y) for x, y in zip((*a, a), (*b, b), strict=True) if x and y]
    return dict.fromkeys(cues)


def _words(phrase: Phrase) -> Iterable[Hashable]:
    """Each of its words, and the whole."""
    return (*filter(None, phrase), phrase)
