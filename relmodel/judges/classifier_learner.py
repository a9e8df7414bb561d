"""Trains the classifier on true and false clauses about each picture."""

import itertools
import random
from collections.abc import Mapping

import torch
from torch import Tensor

from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Clause, Phrase
from datagen.store.rows import Labels
from relmodel.core.flipping import flipped_clause
from relmodel.judges.augmentation import AugmentedBatch
from relmodel.judges.classifier import ClassifierNetwork
from relmodel.judges.learner import JudgeLearner
from relmodel.judges.settings import ClassifierSettings
from relmodel.training.clauses import changed_phrase

_SAMPLES_PER_PICTURE = 4  # Calls of `_sample_clauses`.


class ClassifierLearner(JudgeLearner):
    _settings: ClassifierSettings

    def __init__(self, settings: ClassifierSettings, vocabulary: Vocabulary, device: torch.device) -> None:
        super().__init__(ClassifierNetwork(settings, vocabulary), settings, vocabulary, device)
        self._mirror_images = vocabulary.mirror_images or {}
        self.may_mirror = vocabulary.mirror_images is not None

    def losses(self, augmented: AugmentedBatch, scenes: list[Labels], rng: random.Random) -> dict[str, Tensor]:
        """Binary cross-entropy, with the true and the false clauses weighted equally."""
        facts = [
            _TrueClauses(scene, self._mirror_images if mirrored else {})
            for scene, mirrored in zip(scenes, augmented.mirrored, strict=True)
        ]
        asked = [
            [
                clause
                for _ in range(_SAMPLES_PER_PICTURE)
                for clause in self._sample_clauses(own, rng.choice(facts), rng)
            ]
            for own in facts
        ]
        answers = [
            [not blank and clause in own.true for clause in row]
            for own, row, blank in zip(facts, asked, augmented.blank, strict=True)
        ]
        log_yes, is_true = self.network(augmented.images, asked), torch.tensor(answers, device=self._device)
        log_no = (-torch.expm1(log_yes.clamp(max=-1e-6))).log()
        return {
            "true": -(log_yes * is_true).sum() / is_true.sum().clamp(min=1),
            "false": -(log_no * ~is_true).sum() / (~is_true).sum().clamp(min=1),
        }

    def _sample_clauses(self, own: "_TrueClauses", other: "_TrueClauses", rng: random.Random) -> list[Clause]:
        """A true clause and likely negatives, equally many for every picture. Their labels come from `own`."""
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
            self._hard_negative(true, own, rng),
            true._replace(predicate=rng.choice(words.predicates)),
            *about_objects,
        ]

    def _hard_negative(self, true: Clause, own: "_TrueClauses", rng: random.Random) -> Clause:
        """A clause about objects that are there, whose relation fails.

        A predicate such as "near" has no opposite, so it is stated of another pair of the scene.
        """
        assert true.predicate
        if self._vocabulary.predicate(true.predicate).rule and not self._vocabulary.opposites(true.predicate):
            pairs = (Clause(a, true.predicate, b) for a, b in itertools.permutations(own.phrases, 2))
            if false := [clause for clause in pairs if clause not in own.true]:
                return rng.choice(false)
        return flipped_clause(true, self._vocabulary)


class _TrueClauses:
    """Every true clause about a picture, with all attributes stated."""

    def __init__(self, scene: Labels, renamed: Mapping[str, str]) -> None:
        """`renamed` gives each predicate's mirror image, if the picture is mirrored."""
        self.phrases = [Phrase.of(thing) for thing in scene.objects]
        self._pairs = [
            Clause(self.phrases[a], renamed.get(name, name), self.phrases[b]) for a, name, b in scene.relations
        ]
        self.true = {*self._pairs, *map(Clause, self.phrases)}

    def statement(self, rng: random.Random) -> Clause:
        return rng.choice(self._pairs) if self._pairs else Clause(rng.choice(self.phrases))
