"""Teaches the classifier with true and false statements about each picture."""

import random

import torch
from torch import Tensor

from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Clause, Phrase
from datagen.store.rows import Labels
from relmodel.judges.classifier import ClassifierNetwork, ClassifierSettings
from relmodel.judges.distortion import Distorted
from relmodel.judges.training import JudgeLearner
from relmodel.training.clauses import changed_phrase, flipped_clause

_ROUNDS = 4  # Of questions about one picture.
_IN_A_MIRROR = {"left": "right", "right": "left"}


class ClassifierLearner(JudgeLearner):
    _settings: ClassifierSettings

    def __init__(self, settings: ClassifierSettings, vocabulary: Vocabulary, device: torch.device) -> None:
        super().__init__(ClassifierNetwork(settings, vocabulary), settings, vocabulary, device)

    def terms(self, seen: Distorted, scenes: list[Labels], rng: random.Random) -> dict[str, Tensor]:
        facts = [_Facts(scene, mirrored) for scene, mirrored in zip(scenes, seen.mirrored, strict=True)]
        asked = [
            [clause for _ in range(_ROUNDS) for clause in self._questions(own, rng.choice(facts), rng)] for own in facts
        ]
        answers = [
            [not emptied and clause in own.true for clause in row]
            for own, row, emptied in zip(facts, asked, seen.emptied, strict=True)
        ]
        log_yes, is_true = self.network(seen.images, asked), torch.tensor(answers, device=self._device)
        log_no = (-torch.expm1(log_yes.clamp(max=-1e-6))).log()
        # Yes and no weigh the same, however many of each there are.
        return {
            "true": -(log_yes * is_true).sum() / is_true.sum().clamp(min=1),
            "false": -(log_no * ~is_true).sum() / (~is_true).sum().clamp(min=1),
        }

    def _questions(self, own: "_Facts", other: "_Facts", rng: random.Random) -> list[Clause]:
        true, foreign = own.statement(rng), other.statement(rng)
        if self._settings.negatives == "paper":
            return [true, foreign]
        words, lone = self._vocabulary, rng.choice(own.phrases)
        end = rng.choice(("subject", "object")) if true.object else "subject"
        changed = true._replace(**{end: changed_phrase(getattr(true, end), words, rng)})  # type: ignore[arg-type]
        about_objects = [Clause(lone), Clause(changed_phrase(lone, words, rng)), changed, foreign]
        if true.object is None:
            return [true, true, true, *about_objects]
        return [
            true,
            flipped_clause(true, words),
            true._replace(predicate=rng.choice(words.predicates)),
            *about_objects,
        ]


class _Facts:
    """Every true clause about a picture, with all attributes stated."""

    def __init__(self, scene: Labels, mirrored: bool) -> None:
        self.phrases = [Phrase.of(thing) for thing in scene.objects]
        swaps = _IN_A_MIRROR if mirrored else {}
        self._pairs = [
            Clause(self.phrases[a], swaps.get(name, name), self.phrases[b]) for a, name, b in scene.relations
        ]
        self.true = {*self._pairs, *map(Clause, self.phrases)}

    def statement(self, rng: random.Random) -> Clause:
        return rng.choice(self._pairs) if self._pairs else Clause(rng.choice(self.phrases))
