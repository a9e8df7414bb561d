"""Trains an answerer, its question-only baseline, and a parser unless it takes one from another run."""

import random
import weakref

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from datagen.core.questions import normalize_answer
from datagen.core.vocabulary import Vocabulary
from datagen.language.questioning import GroundedQuestion, generate_questions
from datagen.store.rows import Labels
from relmodel.core.randomness import RandomGenerator, mixed_seed
from relmodel.models.vctree import trees
from relmodel.models.vctree.answering import regions
from relmodel.models.vctree.answering.network import AnswerNetwork, AttentionOutputs, greedy_forest
from relmodel.models.vctree.answering.regions import Regions
from relmodel.models.vctree.answering.settings import AnswererSettings
from relmodel.models.vctree.answering.tokenizer import Tokenizer
from relmodel.models.vctree.losses import ParserLosses
from relmodel.models.vctree.scorer import gate_loss, nearest_neighbours, policy, reinforce_loss
from relmodel.models.vctree.source_run import SourceRun
from relmodel.training.batches import Batch, Batches, to_images
from relmodel.training.optimizer import OptimizingLearner

_PLACE_NOISE = 0.05  # About what a parser's places have.
_MENTION_WEIGHT = 5.0


class AnswerLearner(OptimizingLearner):
    network: AnswerNetwork

    def __init__(self, settings: AnswererSettings, vocabulary: Vocabulary, device: torch.device) -> None:
        super().__init__(AnswerNetwork(settings), settings, device)
        self._settings, self._vocabulary, self._device, parser = settings, vocabulary, device, self.network.parser
        self._tokenizer = Tokenizer(settings)
        self._answers = {normalize_answer(answer): code for code, answer in enumerate(settings.answers)}
        self._parser_losses = (
            ParserLosses(settings.parser, parser, device) if parser and settings.trains_parser else None
        )
        self._cache: weakref.WeakKeyDictionary[Labels, Regions] = weakref.WeakKeyDictionary()

    def prepare(self, batches: Batches) -> None:
        if self._parser_losses:
            self._parser_losses.prepare(batches)
        elif self.network.parser and self._settings.parser_run:
            self.network.parser.load_state_dict(SourceRun.of(self._settings.parser_run).weights())

    def learn(self, batch: Batch, seed: int) -> dict[str, float]:
        settings, answerer = self._settings, self.network.answerer
        step, rng = int(self.steps_taken), RandomGenerator(seed, self._device)
        questions = [
            each for row, scene in enumerate(batch.scenes) for each in self._questions(scene, mixed_seed(seed, row))
        ]
        tokens = self._tokenizer.encode([each.question.text for each in questions], self._device)
        scene_regions = self._regions(batch, rng).repeated(settings.questions)
        attended, (votes, credits) = answerer.attend(tokens, scene_regions), self._targets(questions)
        is_hybrid = settings.learning == "hybrid"
        if is_hybrid and settings.hybrid.reinforces(step):
            return self.optimize({"answerer/reinforce": self._reinforce_loss(attended, credits, rng)})

        losses = {
            "answerer/answers": functional.cross_entropy(answerer(attended, greedy_forest(attended), rng), votes),
            "blind/answers": functional.cross_entropy(self.network.blind(tokens), votes),
        }
        if not is_hybrid or step < settings.hybrid.first_steps:
            places = scene_regions.places.gather(1, attended.kept[..., None].expand(-1, -1, 3))
            neighbours = nearest_neighbours(places, attended.present)
            losses["answerer/scorer"] = gate_loss(attended.gate, neighbours, attended.present)
        if attended.mentions is not None:
            mention_loss = _mention_loss(attended.mentions, questions, scene_regions.present)
            losses["answerer/mentions"] = _MENTION_WEIGHT * mention_loss
        if self._parser_losses:
            count = settings.parser.batch_size
            first_scenes = Batch(batch.pictures[:count], batch.scenes[:count])
            losses |= self._parser_losses.losses(first_scenes, step, mixed_seed(seed))
        return self.optimize(losses)

    def _questions(self, scene: Labels, seed: int) -> list[GroundedQuestion]:
        """The scene's own questions, or else new ones."""
        if scene.questions:
            return [
                GroundedQuestion(each, {})
                for each in random.Random(seed).choices(scene.questions, k=self._settings.questions)
            ]
        return generate_questions(scene.objects, scene.relations, self._vocabulary, self._settings.questions, seed)

    def _regions(self, batch: Batch, rng: RandomGenerator) -> Regions:
        if self.network.parser:
            true = regions.of_scenes(batch.scenes, self.network.parser.codec, self._device)
            return true._replace(places=true.places + _PLACE_NOISE * rng.normal(true.places.shape))
        for picture, scene in zip(batch.pictures, batch.scenes, strict=True):
            if scene not in self._cache:
                found = regions.of_photographs(self._settings.parser.detector, to_images([picture], self._device))
                self._cache[scene] = Regions(*(each[0].cpu() for each in found))
        columns = zip(*(self._cache[scene] for scene in batch.scenes), strict=True)
        return Regions(*(pad_sequence(list(column), batch_first=True).to(self._device) for column in columns))

    def _targets(self, questions: list[GroundedQuestion]) -> tuple[Tensor, Tensor]:
        """Each answer's share of the votes, and its VQA accuracy, both (questions, answers)."""
        table = np.zeros((2, len(questions), len(self._settings.answers)), np.float32)
        for row, (question, _) in enumerate(questions):
            for answer in question.answers:
                if (code := self._answers.get(normalize_answer(answer))) is not None:
                    table[0, row, code] += 1 / len(question.answers)
                    table[1, row, code] = question.credit(answer)
        votes, credits = torch.from_numpy(table).to(self._device)
        return votes, credits

    def _reinforce_loss(self, attended: AttentionOutputs, credits: Tensor, rng: RandomGenerator) -> Tensor:
        hybrid = self._settings.hybrid

        @torch.no_grad()
        def rewards(forest: trees.Forest) -> Tensor:
            return credits.gather(1, self.network.answerer(attended, forest).argmax(1, keepdim=True))[:, 0]

        logits = policy(attended.scores, attended.present, hybrid.temperature)
        sampled = [trees.prim(logits, attended.present, rng) for _ in range(hybrid.samples)]
        log_probs = torch.stack([each.log_probs.sum(1) for each in sampled], 1).flatten()
        forests = [trees.left_child_right_sibling(each, attended.present) for each in sampled]
        sampled_rewards = torch.stack(list(map(rewards, forests)), 1).flatten()
        return reinforce_loss(log_probs, sampled_rewards, rewards(greedy_forest(attended)))


def _mention_loss(logits: Tensor, questions: list[GroundedQuestion], present: Tensor) -> Tensor:
    """Binary cross-entropy of the grounding logits. Only generated questions say which objects a noun names."""
    wanted, is_noun = np.zeros(logits.shape, np.float32), np.zeros(logits.shape[:2], bool)
    for row, (_, mentions) in enumerate(questions):
        for place, group in mentions.items():
            if place < logits.shape[1]:
                is_noun[row, place], wanted[row, place] = True, [slot in group for slot in range(logits.shape[2])]
    counted = torch.from_numpy(is_noun).to(logits.device)[..., None] & present[:, None]
    errors = functional.binary_cross_entropy_with_logits(logits, logits.new_tensor(wanted), reduction="none")
    return (errors * counted).sum() / counted.sum().clamp(min=1)
