"""The probes of a split. The same scenes always give the same probes."""

import itertools
import math
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from datagen.core.errors import RelcError, require
from datagen.language.description import Clause, Description, Statement
from datagen.language.parser import parse
from datagen.probes.balancing import Balancer
from datagen.probes.contrasts import (
    ARGUMENTS_SWAPPED,
    KINDS,
    MULTIPLE_CHOICE,
    YES_NO,
    Contrast,
    ContrastSampler,
    reversed_clauses,
    swapped,
)
from datagen.probes.facts import Facts
from datagen.probes.inventory import Inventory
from datagen.store.dataset import Dataset
from datagen.store.rows import Labels, Row

NEEDS = (
    "two visible objects that words tell apart, in a relation that looks clear and that the text alone does not give "
    "away. If all scenes have the same arrangement, render them with --pairs"
)
_SAMPLE_SIZE, _MAX_DRAWS = 4000, 8  # Balancing learns from this many contrasts of each kind, several from a picture.


@dataclass(frozen=True)
class Probe:
    """A question about a picture. One of its `captions` is true, and stands at the place `answer`.

    A yes-or-no question asks about its first caption, and the second is that caption's counterpart.
    """

    kind: str
    captions: tuple[Description, ...]
    answer: int
    is_paired: bool = False  # The picture's twin has the same captions, with the other answer.

    @property
    def question(self) -> str:
        if self.kind == YES_NO:
            return f"Is there {self.captions[0]}?"
        if self.kind == MULTIPLE_CHOICE:
            (clause,) = self.captions[0].clauses
            return f"Which of these is {self.captions[0].predicate(str(clause.predicate)).text} the {clause.object}?"
        return "Which caption describes the picture?"

    @property
    def choices(self) -> list[str]:
        if self.kind == YES_NO:
            return ["yes", "no"]
        if self.kind == MULTIPLE_CHOICE:
            return [str(Description(each.phrases[:1], (Statement(0),))) for each in self.captions]
        return list(map(str, self.captions))


class _Draw(NamedTuple):
    kind: str
    contrast: Contrast
    threshold: float  # It is kept if its acceptance is higher.


class _Picture(NamedTuple):
    labels: Labels
    draws: list[list[_Draw]]  # Rounds of draws, each with one of every kind that is possible.
    pair: Probe | None


class ProbeSet:
    def __init__(self, data: Dataset, split: str) -> None:
        require_places(data, split)
        self._manifest, self._split = data.manifest, data.split(split)
        self._inventory = Inventory([row.labels.objects for row in itertools.islice(self._split.rows(), _SAMPLE_SIZE)])
        rounds = min(_MAX_DRAWS, math.ceil(_SAMPLE_SIZE / len(self._split)))
        self._sample = [picture for _, picture in itertools.islice(self._pictures(rounds), _SAMPLE_SIZE)]
        self._balancers = {kind: self._balancer(kind) for kind in KINDS}

    def __iter__(self) -> Iterator[tuple[Row, list[Probe]]]:
        """Each row that has probes: one of each kind at most, and a question with each answer for `yes_no`."""
        positions = _Positions()
        for row, picture in self._pictures(1):
            if probes := self._probes(picture, positions):
                yield row, probes

    def sample(self) -> Iterator[tuple[int, Probe]]:
        """Probes with their scenes, for measuring the text alone. A small split gives further ones of each picture."""
        positions = _Positions()
        for picture in self._sample:
            yield from ((scene_of(picture.labels), probe) for probe in self._probes(picture, positions))

    def _balancer(self, kind: str) -> Balancer:
        drawn = [
            (draw.contrast, scene_of(picture.labels))
            for picture in self._sample
            for draw in itertools.chain(*picture.draws)
            if draw.kind == kind
        ]
        return Balancer([contrast for contrast, _ in drawn], [scene for _, scene in drawn])

    def _probes(self, picture: _Picture, positions: "_Positions") -> list[Probe]:
        probes = [picture.pair] if picture.pair else []
        for kind, contrast, threshold in itertools.chain(*picture.draws):
            if self._balancers[kind].acceptance(contrast) > threshold:
                answer = positions.next(kind, len(contrast))
                answers = (answer, 1 - answer) if kind == YES_NO else (answer,)
                probes += [_probe(kind, contrast, each) for each in answers]
        return sorted(probes, key=lambda probe: KINDS.index(probe.kind))

    def _pictures(self, rounds: int) -> Iterator[tuple[Row, _Picture]]:
        positions = _Positions()
        for _, group in itertools.groupby(self._split.rows(), lambda row: (scene_of(row.labels), row.labels.view)):
            rows = list(group)
            facts = [Facts(row, self._manifest) for row in rows]
            samplers = [ContrastSampler(each, self._inventory) for each in facts]
            pairs: Sequence[Probe | None] = [None] * len(rows)
            if len(rows) == 2 and (contrast := _twin_contrast(facts[0], facts[1], samplers[0].clauses)):
                first = _probe(ARGUMENTS_SWAPPED, contrast, positions.next(ARGUMENTS_SWAPPED, 2))
                pairs = [Probe(first.kind, first.captions, each, True) for each in (first.answer, 1 - first.answer)]
            for row, sampler, pair in zip(rows, samplers, pairs, strict=True):
                rng = random.Random(f"{self._split.name} {row.labels.id}")
                kinds = [kind for kind in KINDS if not (pair and kind == pair.kind)]
                yield row, _Picture(row.labels, [list(_draws(sampler, kinds, rng)) for _ in range(rounds)], pair)


class _Positions:
    """Deals the places of right answers. Each place comes once before any comes again, in a random order."""

    def __init__(self) -> None:
        self._rng, self._waiting = random.Random(0), defaultdict[tuple[str, int], list[int]](list)

    def next(self, kind: str, choices: int) -> int:
        waiting = self._waiting[kind, choices]
        if not waiting:
            waiting += self._rng.sample(range(choices), choices)
        return waiting.pop()


def require_places(data: Dataset, split: str) -> None:
    require(
        data.manifest.rules and any(thing.center for thing in data.split(split)[0].objects),
        f"{data.path} has no positions of objects, which probes need. Use a rendered set, or imported CLEVR.",
    )


def scene_of(labels: Labels) -> int:
    """The same for all views and twins of a scene."""
    return labels.id if labels.scene is None else labels.scene


def _draws(sampler: ContrastSampler, kinds: Sequence[str], rng: random.Random) -> Iterator[_Draw]:
    for kind in kinds:
        if contrast := sampler.draw(kind, rng):
            yield _Draw(kind, contrast, rng.random())


def _probe(kind: str, contrast: Contrast, answer: int) -> Probe:
    true, *false = contrast
    return Probe(kind, (*false[:answer], true, *false[answer:]), answer)


def _twin_contrast(original: Facts, twin: Facts, clauses: Sequence[Clause]) -> Contrast | None:
    """The captions of the two, or if those do not look clear in both pictures, another relation that was reversed."""
    stated = []
    with suppress(RelcError):
        stated = [each for each in parse(original.labels.caption, original.vocabulary).clauses if each.object]
    shuffled = random.Random(original.labels.id).sample(clauses, len(clauses))
    clause = next(reversed_clauses(original, twin, stated + shuffled), None)
    return tuple(each.described(original.vocabulary) for each in (clause, swapped(clause))) if clause else None
