"""A parser's losses on a batch, in a supervised or a reinforcement phase."""

import weakref
from dataclasses import fields

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from datagen.store.rows import Labels
from relmodel.core import boxes as box
from relmodel.core.randomness import RandomGenerator
from relmodel.core.triplets import first_hits, ranked_triplets
from relmodel.models.vctree import augmentation, trees
from relmodel.models.vctree.borrowing import Lender
from relmodel.models.vctree.detector import Objects
from relmodel.models.vctree.frequency import count_predicates
from relmodel.models.vctree.network import ParserNetwork
from relmodel.models.vctree.scorer import gate_loss, nearest_neighbours, policy, reinforce_loss
from relmodel.models.vctree.settings import HybridSettings, ParserSettings, TreeSettings
from relmodel.models.vctree.targets import Targets
from relmodel.training.batches import Batch, Batches, to_images

_REWARD_K = 100  # Where labels are incomplete. Elsewhere K is the number of true triplets.
Losses = dict[str, Tensor]


class Lessons:
    def __init__(self, settings: ParserSettings, network: ParserNetwork, device: torch.device) -> None:
        self._settings, self._network, self._device = settings, network, device
        is_hybrid = isinstance(settings, TreeSettings) and settings.learning == "hybrid"
        self._hybrid: HybridSettings | None = settings.hybrid if is_hybrid else None  # type: ignore[attr-defined]
        # What a frozen detector saw, for as long as the scene itself is in memory.
        self._seen: weakref.WeakKeyDictionary[Labels, list[Tensor]] = weakref.WeakKeyDictionary()
        if settings.detector.run:
            network.detector.requires_grad_(False).eval()

    @torch.no_grad()
    def prepare(self, batches: Batches) -> None:
        network = self._network
        if run := self._settings.detector.run:
            network.detector.load_state_dict(Lender.of(run).weights("detector."))
        frequencies, cooccurrence = count_predicates(batches.all_labels(), network.codes)
        network.frequencies.copy_(frequencies)
        if network.scorer:
            network.scorer.cooccurrence.copy_(cooccurrence)

    def losses(self, batch: Batch, step: int, seed: int) -> Losses:
        rng = RandomGenerator(seed, self._device)
        losses, objects, truth = self._detect(batch, seed, rng)
        if self._hybrid and self._hybrid.reinforces(step):
            return self._reinforced(objects, truth, self._hybrid, rng)
        # Once rewards have shaped the scorer, its own loss would undo that.
        teaches_scorer = not self._hybrid or step < self._hybrid.first_steps
        return losses | self._supervised(objects, truth, teaches_scorer, rng)

    def _detect(self, batch: Batch, seed: int, rng: RandomGenerator) -> tuple[Losses, Objects, Targets]:
        codes, settings = self._network.codes, self._settings.detector
        varies = settings.kind == "own" and not settings.run
        can_mirror = varies and codes.complete and ("left" in codes.predicates) == ("right" in codes.predicates)
        mirrored = rng.uniform((len(batch.scenes),)) < 0.5 * can_mirror
        truth = Targets.of(batch.scenes, codes, self._device, seed, mirrored.tolist())
        if settings.run:
            return {}, self._remembered(batch), truth
        images = batch.images(self._device)
        if varies:
            images, truth = augmentation.moved(images, truth, mirrored, rng)
            images = augmentation.retouched(images, rng)
        losses, objects = self._network.detector.losses(images, truth, rng)
        return {f"detector/{name}": loss for name, loss in losses.items()}, objects.detached(), truth

    def _remembered(self, batch: Batch) -> Objects:
        detector = self._network.detector
        for picture, scene in zip(batch.pictures, batch.scenes, strict=True):
            if scene not in self._seen:
                truth = Targets.of([scene], self._network.codes, self._device)
                objects = detector(detector.maps(to_images([picture], self._device)), truth.boxes, truth.present)
                self._seen[scene] = [getattr(objects, field.name)[0].cpu() for field in fields(Objects)]
        columns = zip(*(self._seen[scene] for scene in batch.scenes), strict=True)
        return Objects(*(pad_sequence(list(column), batch_first=True).to(self._device) for column in columns))

    def _supervised(self, objects: Objects, truth: Targets, teaches_scorer: bool, rng: RandomGenerator) -> Losses:
        network, codes, losses, scores = self._network, self._network.codes, {}, None
        related = truth.predicates.any(-1)
        if network.scorer:
            scores, logits = network.scorer(objects, network.chances(objects))
            if teaches_scorer:
                linked = nearest_neighbours(box.middles(truth.boxes), truth.present) if codes.complete else related
                losses["graph/scorer"] = gate_loss(logits, linked, truth.present)
        pairs = self._some_pairs(related, truth.present, rng)
        with torch.no_grad():
            forest = network.arrange(objects, scores)
        graph = network(objects, forest, pairs, rng=rng, taught=truth.labels)
        true = truth.predicates[pairs] + truth.predicates.new_tensor(codes.starts)
        errors = {
            "graph/labels": codes.surprise(graph.logits, truth.labels[truth.present]),
            "graph/predicates": -codes.predicate_log_chances(graph.predicates).gather(1, true),
        }
        return losses | {name: error.sum() / max(1, len(error)) for name, error in errors.items()}

    def _some_pairs(self, related: Tensor, present: Tensor, rng: RandomGenerator) -> Tensor:
        def some(allowed: Tensor, most: Tensor | int) -> Tensor:
            ranks = (rng.uniform(allowed.shape) + ~allowed).flatten(1).argsort(1).argsort(1)
            return allowed & (ranks < most).view_as(allowed)

        pairs, budget = trees.both_present(present), self._settings.pairs
        if self._network.codes.complete:
            return some(pairs, budget)
        chosen = some(pairs & related, budget // 4)
        return chosen | some(pairs & ~related, budget - chosen.sum((1, 2))[:, None])

    def _reinforced(self, objects: Objects, truth: Targets, hybrid: HybridSettings, rng: RandomGenerator) -> Losses:
        network, many = self._network, objects.repeated(hybrid.samples)
        assert network.scorer
        scores, _ = network.scorer(objects, network.chances(objects))
        logits = policy(scores, objects.present, hybrid.temperature).repeat_interleave(hybrid.samples, 0)
        growth = trees.grow(logits, many.present, rng)
        baselines = self._rewards(objects, network.arrange(objects, scores), truth)
        rewards = self._rewards(many, network.grown(growth, many.present), truth)
        return {"graph/reinforce": reinforce_loss(growth.log_chances.sum(1), rewards, baselines)}

    @torch.no_grad()
    def _rewards(self, objects: Objects, forest: trees.Forest, truth: Targets) -> Tensor:
        """SGCls recall under the model's own constraint. `objects` may hold each scene of `truth` several times."""
        codes, present, pairs = self._network.codes, objects.present, trees.both_present(objects.present)
        graph, times = self._network(objects, forest, pairs), len(present) // len(truth.present)
        chances = graph.predicates.new_zeros(*pairs.shape, len(codes.predicates))
        chances[pairs] = codes.predicate_chances(graph.predicates)
        confidences = torch.zeros_like(objects.boxes[..., 0])
        confidences[present] = codes.confidence(graph.logits, graph.labels)
        is_right = present.clone()
        is_right[present] = codes.counted(graph.labels == truth.labels.repeat_interleave(times, 0)[present]).all(-1)

        rewards, tables = [], truth.predicates.repeat_interleave(times, 0) * pairs[..., None]
        for chance, confidence, right, table in zip(
            *(x.cpu().numpy() for x in (chances, confidences, is_right, tables)), strict=True
        ):
            true = np.array(
                [(a, codes.groups[g][table[a, b, g] - 1], b) for a, b, g in np.argwhere(table)], int
            ).reshape(-1, 3)
            ranks = first_hits(ranked_triplets(chance, confidence, codes.groups), true, np.diag(right))
            rewards.append((ranks < (len(true) if codes.complete else _REWARD_K)).sum() / max(1, len(true)))
        return confidences.new_tensor(rewards)
