"""Trains an answerer, its blind baseline, and unless it has borrowed one, a parser."""

import random
import weakref

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from datagen.core.vocabulary import Vocabulary
from datagen.language.questioning import GroundedQuestion, generate_questions
from datagen.store.rows import Labels
from relmodel.core.randomness import RandomGenerator, mixed_seed
from relmodel.models.vctree import trees
from relmodel.models.vctree.answering import regions
from relmodel.models.vctree.answering.language import Language
from relmodel.models.vctree.answering.network import AnswerNetwork, Attended, greedy_forest
from relmodel.models.vctree.answering.regions import Regions
from relmodel.models.vctree.answering.settings import AnswererSettings
from relmodel.models.vctree.borrowing import Lender
from relmodel.models.vctree.lessons import Lessons
from relmodel.models.vctree.scorer import gate_loss, nearest_neighbours, policy, reinforce_loss
from relmodel.training.batches import Batch, Batches, to_images
from relmodel.training.optimizer import OptimizingLearner

_PLACE_NOISE = 0.05  # About what a parser's places have.
_MENTION_WEIGHT = 5.0


class AnswerLearner(OptimizingLearner):
    network: AnswerNetwork

    def __init__(self, settings: AnswererSettings, vocabulary: Vocabulary, device: torch.device) -> None:
        super().__init__(AnswerNetwork(settings), settings, device)
        self._settings, self._vocabulary, self._device, parser = settings, vocabulary, device, self.network.parser
        self._language, self._answers = Language(settings), {word: code for code, word in enumerate(settings.answers)}
        self._parsing = Lessons(settings.parser, parser, device) if parser and settings.trains_parser else None
        self._seen: weakref.WeakKeyDictionary[Labels, Regions] = weakref.WeakKeyDictionary()

    def prepare(self, batches: Batches) -> None:
        if self._parsing:
            self._parsing.prepare(batches)
        elif self.network.parser and self._settings.parser_run:
            self.network.parser.load_state_dict(Lender.of(self._settings.parser_run).weights())

    def learn(self, batch: Batch, seed: int) -> dict[str, float]:
        settings, step, rng, answerer = (
            self._settings,
            int(self.steps_taken),
            RandomGenerator(seed, self._device),
            self.network.answerer,
        )
        posed = [each for row, scene in enumerate(batch.scenes) for each in self._posed(scene, mixed_seed(seed, row))]
        asked = self._language.encode([each.question.text for each in posed], self._device)
        shown = self._regions(batch, rng).repeated(settings.questions)
        seen, (votes, credits) = answerer.attend(asked, shown), self._targets(posed)
        is_hybrid = settings.learning == "hybrid"
        if is_hybrid and settings.hybrid.reinforces(step):
            return self.optimize({"answerer/reinforce": self._reinforced(seen, credits, rng)})

        losses = {
            "answerer/answers": functional.cross_entropy(answerer(seen, greedy_forest(seen), rng), votes),
            "blind/answers": functional.cross_entropy(self.network.blind(asked), votes),
        }
        if not is_hybrid or step < settings.hybrid.first_steps:
            places = shown.places.gather(1, seen.kept[..., None].expand(-1, -1, 3))
            losses["answerer/scorer"] = gate_loss(seen.gate, nearest_neighbours(places, seen.present), seen.present)
        if seen.mentions is not None:
            losses["answerer/mentions"] = _MENTION_WEIGHT * _mention_loss(seen.mentions, posed, shown.present)
        if self._parsing:
            count = settings.parser.batch_size
            losses |= self._parsing.losses(Batch(batch.pictures[:count], batch.scenes[:count]), step, mixed_seed(seed))
        return self.optimize(losses)

    def _posed(self, scene: Labels, seed: int) -> list[GroundedQuestion]:
        """The scene's own questions, or else new ones."""
        if scene.questions:
            return [
                GroundedQuestion(each, {})
                for each in random.Random(seed).choices(scene.questions, k=self._settings.questions)
            ]
        return generate_questions(scene.objects, scene.relations, self._vocabulary, self._settings.questions, seed)

    def _regions(self, batch: Batch, rng: RandomGenerator) -> Regions:
        if self.network.parser:
            true = regions.of_scenes(batch.scenes, self.network.parser.codes, self._device)
            return true._replace(places=true.places + _PLACE_NOISE * rng.normal(true.places.shape))
        for picture, scene in zip(batch.pictures, batch.scenes, strict=True):
            if scene not in self._seen:
                found = regions.of_photographs(self._settings.parser.detector, to_images([picture], self._device))
                self._seen[scene] = Regions(*(each[0].cpu() for each in found))
        columns = zip(*(self._seen[scene] for scene in batch.scenes), strict=True)
        return Regions(*(pad_sequence(list(column), batch_first=True).to(self._device) for column in columns))

    def _targets(self, posed: list[GroundedQuestion]) -> tuple[Tensor, Tensor]:
        """Each answer's share of the votes, and the accuracy that it would earn."""
        table = np.zeros((2, len(posed), len(self._answers)), np.float32)
        for row, (question, _) in enumerate(posed):
            for answer in self._answers.keys() & question.answers:
                share = question.answers.count(answer) / len(question.answers)
                table[:, row, self._answers[answer]] = share, question.credit(answer)
        votes, credits = torch.from_numpy(table).to(self._device)
        return votes, credits

    def _reinforced(self, seen: Attended, credits: Tensor, rng: RandomGenerator) -> Tensor:
        hybrid = self._settings.hybrid

        @torch.no_grad()
        def rewards(forest: trees.Forest) -> Tensor:
            return credits.gather(1, self.network.answerer(seen, forest).argmax(1, keepdim=True))[:, 0]

        logits = policy(seen.scores, seen.present, hybrid.temperature)
        growths = [trees.grow(logits, seen.present, rng) for _ in range(hybrid.samples)]
        log_chances = torch.stack([each.log_chances.sum(1) for each in growths], 1).flatten()
        earned = torch.stack([rewards(trees.binary(each, seen.present)) for each in growths], 1).flatten()
        return reinforce_loss(log_chances, earned, rewards(greedy_forest(seen)))


def _mention_loss(logits: Tensor, posed: list[GroundedQuestion], present: Tensor) -> Tensor:
    """Only questions that we pose say which objects their nouns stand for."""
    wanted, is_noun = np.zeros(logits.shape, np.float32), np.zeros(logits.shape[:2], bool)
    for row, (_, mentions) in enumerate(posed):
        for place, group in mentions.items():
            if place < logits.shape[1]:
                is_noun[row, place], wanted[row, place] = True, [slot in group for slot in range(logits.shape[2])]
    counted = torch.from_numpy(is_noun).to(logits.device)[..., None] & present[:, None]
    errors = functional.binary_cross_entropy_with_logits(logits, logits.new_tensor(wanted), reduction="none")
    return (errors * counted).sum() / counted.sum().clamp(min=1)
