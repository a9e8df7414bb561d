"""A parser's losses on a batch, in the supervised and the REINFORCE phases of VCTree's hybrid learning."""

import weakref
from dataclasses import fields
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from datagen.store.rows import Labels
from relmodel.core import boxes as box
from relmodel.core.randomness import RandomGenerator
from relmodel.core.triplets import first_hits, ranked_triplets
from relmodel.models.vctree import augmentation, trees
from relmodel.models.vctree.detector import ObjectFeatures
from relmodel.models.vctree.frequency import count_predicates
from relmodel.models.vctree.network import ParserNetwork
from relmodel.models.vctree.photographs import PhotographReader
from relmodel.models.vctree.scorer import gate_loss, nearest_neighbours, policy, reinforce_loss
from relmodel.models.vctree.settings import HybridSettings, ParserSettings, TreeSettings
from relmodel.models.vctree.source_run import SourceRun
from relmodel.models.vctree.targets import Targets
from relmodel.training.batches import Batch, Batches

_REWARD_K = 100  # Where labels are incomplete. Elsewhere K is the number of true triplets.
_STANDARDIZING_SCENES = 64
Losses = dict[str, Tensor]


class ParserLosses:
    def __init__(self, settings: ParserSettings, network: ParserNetwork, device: torch.device) -> None:
        self._settings, self._network, self._device = settings, network, device
        is_hybrid = isinstance(settings, TreeSettings) and settings.learning == "hybrid"
        self._hybrid: HybridSettings | None = settings.hybrid if is_hybrid else None  # type: ignore[attr-defined]
        # A frozen detector's outputs, for as long as the scene itself is in memory.
        self._cache: weakref.WeakKeyDictionary[Labels, list[Tensor]] = weakref.WeakKeyDictionary()
        self._photographs = None
        if settings.detector.is_open_vocabulary:
            self._photographs = PhotographReader(settings.detector.owl, network.codec.vocabulary.shapes, device)
        if settings.detector.run:
            network.detector.requires_grad_(False).eval()

    @torch.no_grad()
    def prepare(self, batches: Batches) -> None:
        """Reads photographs, loads a source run's detector, and counts the frequency bias and the class prior."""
        network = self._network
        if run := self._settings.detector.run:
            network.detector.load_state_dict(SourceRun.of(run).weights("detector."))
        if self._photographs:
            self._photographs.read_ahead(batches)
            if not network.detector.feature_mean.any():  # One from another run keeps the scale that it learned with.
                network.detector.standardize_by(self._photographs.of_batch(batches.take(0, _STANDARDIZING_SCENES)))
        frequencies, cooccurrence = count_predicates(batches.all_labels(), network.codec)
        network.frequencies.copy_(frequencies * (self._settings.frequency_bias if network.context else 1))
        if network.scorer:
            network.scorer.cooccurrence.copy_(cooccurrence)

    def losses(self, batch: Batch, step: int, seed: int) -> Losses:
        """Scalar losses by name."""
        rng = RandomGenerator(seed, self._device)
        losses, objects, truth = self._detect(batch, seed, rng)
        if self._photographs:
            objects = augmentation.vary_objects(objects, rng)
        if self._hybrid and self._hybrid.reinforces(step):
            return self._reinforce_loss(objects, truth, self._hybrid, rng)
        # Once rewards have shaped the scorer, its own loss would undo that.
        trains_scorer = not self._hybrid or step < self._hybrid.first_steps
        return losses | self._supervised(objects, truth, trains_scorer, rng)

    def _detect(self, batch: Batch, seed: int, rng: RandomGenerator) -> tuple[Losses, ObjectFeatures, Targets]:
        """The detector's losses, its detached features of the true boxes, and the targets after augmentation."""
        codec, settings = self._network.codec, self._settings.detector
        augments = settings.kind == "own" and not settings.run
        can_mirror = augments and codec.complete and codec.vocabulary.mirror_images is not None
        mirrored = rng.uniform((len(batch.scenes),)) < (0.5 if can_mirror else 0)
        truth = Targets.of(batch.scenes, codec, self._device, seed, mirrored.tolist())
        if settings.run:
            return {}, self._cached_objects(batch), truth
        images = self._detector_input(batch)
        if augments:
            images, truth = augmentation.zoom_and_mirror(images, truth, mirrored, rng)
            images = augmentation.color_jitter(images, rng)
        losses, objects = self._network.detector.losses(images, truth, rng)
        return {f"detector/{name}": loss for name, loss in losses.items()}, objects.detached(), truth

    def _detector_input(self, batch: Batch) -> Any:
        return self._photographs.of_batch(batch) if self._photographs else batch.images(self._device)

    def _cached_objects(self, batch: Batch) -> ObjectFeatures:
        detector = self._network.detector
        for row, scene in enumerate(batch.scenes):
            if scene not in self._cache:
                truth = Targets.of([scene], self._network.codec, self._device)
                alone = Batch(batch.pictures[row : row + 1], [scene], files=batch.files[row : row + 1])
                objects = detector(detector.maps(self._detector_input(alone)), truth.boxes, truth.present)
                self._cache[scene] = [getattr(objects, field.name)[0].cpu() for field in fields(ObjectFeatures)]
        columns = zip(*(self._cache[scene] for scene in batch.scenes), strict=True)
        return ObjectFeatures(*(pad_sequence(list(column), batch_first=True).to(self._device) for column in columns))

    def _supervised(self, objects: ObjectFeatures, truth: Targets, trains_scorer: bool, rng: RandomGenerator) -> Losses:
        """Cross-entropy of labels and predicates on the greedy tree, and the scorer's own loss."""
        network, codec, losses, scores = self._network, self._network.codec, {}, None
        related = truth.predicates.any(-1)
        if network.scorer:
            scores, logits = network.scorer(objects, network.probabilities(objects))
            if trains_scorer:
                linked = nearest_neighbours(box.centers(truth.boxes), truth.present) if codec.complete else related
                losses["graph/scorer"] = gate_loss(logits, linked, truth.present)
        pairs = self._sample_pairs(related, truth.present, rng)
        with torch.no_grad():
            forest = network.build_forest(objects, scores)
        graph = network(objects, forest, pairs, rng=rng, teacher_labels=truth.labels)
        true = truth.predicates[pairs] + truth.predicates.new_tensor(codec.starts)
        errors = {
            "graph/labels": codec.cross_entropy(graph.logits, truth.labels[truth.present]),
            "graph/predicates": -codec.predicate_log_probs(graph.predicates).gather(1, true),
        }
        return losses | {name: error.sum() / max(1, len(error)) for name, error in errors.items()}

    def _sample_pairs(self, related: Tensor, present: Tensor, rng: RandomGenerator) -> Tensor:
        """A mask (scenes, objects, objects) of `settings.pairs` pairs a scene at most."""

        def some(allowed: Tensor, most: Tensor | int) -> Tensor:
            ranks = (rng.uniform(allowed.shape) + ~allowed).flatten(1).argsort(1).argsort(1)
            return allowed & (ranks < most).view_as(allowed)

        pairs, budget = trees.pair_mask(present), self._settings.pairs
        if self._network.codec.complete:
            return some(pairs, budget)
        chosen = some(pairs & related, budget // 4)
        return chosen | some(pairs & ~related, budget - chosen.sum((1, 2))[:, None])

    def _reinforce_loss(
        self, objects: ObjectFeatures, truth: Targets, hybrid: HybridSettings, rng: RandomGenerator
    ) -> Losses:
        """Trains the scorer on sampled trees, with the greedy tree's recall as the baseline (self-critic)."""
        network, many = self._network, objects.repeated(hybrid.samples)
        assert network.scorer
        scores, _ = network.scorer(objects, network.probabilities(objects))
        logits = policy(scores, objects.present, hybrid.temperature).repeat_interleave(hybrid.samples, 0)
        spanning = trees.prim(logits, many.present, rng)
        baselines = self._rewards(objects, network.build_forest(objects, scores), truth)
        rewards = self._rewards(many, network.forest_of(spanning, many.present), truth)
        return {"graph/reinforce": reinforce_loss(spanning.log_probs.sum(1), rewards, baselines)}

    @torch.no_grad()
    def _rewards(self, objects: ObjectFeatures, forest: trees.Forest, truth: Targets) -> Tensor:
        """(trees,): SGCls recall under the model's own constraint. `objects` may repeat each scene of `truth`."""
        codec, present, pairs = self._network.codec, objects.present, trees.pair_mask(objects.present)
        graph, times = self._network(objects, forest, pairs), len(present) // len(truth.present)
        probabilities = graph.predicates.new_zeros(*pairs.shape, len(codec.predicates))
        probabilities[pairs] = codec.predicate_probabilities(graph.predicates)
        confidences = torch.zeros_like(objects.boxes[..., 0])
        confidences[present] = codec.confidence(graph.logits, graph.labels)
        is_right = present.clone()
        is_right[present] = codec.scored(graph.labels == truth.labels.repeat_interleave(times, 0)[present]).all(-1)

        rewards, tables = [], truth.predicates.repeat_interleave(times, 0) * pairs[..., None]
        for probability, confidence, right, table in zip(
            *(x.cpu().numpy() for x in (probabilities, confidences, is_right, tables)), strict=True
        ):
            true = np.array(
                [(a, codec.groups[g][table[a, b, g] - 1], b) for a, b, g in np.argwhere(table)], int
            ).reshape(-1, 3)
            ranks = first_hits(ranked_triplets(probability, confidence, codec.groups), true, np.diag(right))
            rewards.append((ranks < (len(true) if codec.complete else _REWARD_K)).sum() / max(1, len(true)))
        return confidences.new_tensor(rewards)
