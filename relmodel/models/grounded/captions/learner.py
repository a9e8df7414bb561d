"""One step of training from pictures and captions. It reads no other label.

Perception learns from the captions' likelihood. After a warm-up, its detections stand in for labels: the painter and
the encoder learn to reconstruct the picture from them, and the planner learns from the layouts that result.
"""

import torch
from torch import Tensor, nn

from datagen.core.errors import require
from datagen.core.vocabulary import Vocabulary
from relmodel.core.randomness import RandomGenerator
from relmodel.models.grounded.captions.inference import AugmentedPass, cell_losses, infer
from relmodel.models.grounded.captions.likelihood import foreground
from relmodel.models.grounded.captions.predicates import PredicateClassifier
from relmodel.models.grounded.captions.reconstruction import reconstruction_losses
from relmodel.models.grounded.captions.replay import LayoutBuffer
from relmodel.models.grounded.captions.targets import draw_targets, read_clauses
from relmodel.models.grounded.energies import layout_losses
from relmodel.models.grounded.network import GroundedNetwork
from relmodel.models.grounded.settings import GroundedSettings
from relmodel.models.grounded.visibility import unseen_shares
from relmodel.training.batches import Batch, Batches
from relmodel.training.optimizer import OptimizingLearner

_SCENES_IN_MEDIAN = 200
_BUFFER_SIZE, _STEPS_PER_REFIT = 1024, 50


class CaptionLearner(OptimizingLearner):
    network: GroundedNetwork

    def __init__(self, settings: GroundedSettings, vocabulary: Vocabulary, device: torch.device) -> None:
        network, own = GroundedNetwork(settings, vocabulary), settings.captions
        dimensions, counts = network.space.dimensions, network.perception.word_counts
        classifier = PredicateClassifier(counts, vocabulary.records, 2 * own.width, dimensions)
        super().__init__(nn.ModuleList([network, classifier]), settings, device)
        self.network, self.classifier = network, classifier  # Both are optimised, and only the first is the model.
        self.buffer = LayoutBuffer(_BUFFER_SIZE, own.most_objects, dimensions, own.latent_width).to(device)
        self._settings, self._vocabulary, self._device = settings, vocabulary, device

    def prepare(self, batches: Batches) -> None:
        batch, network = batches.take(0, _SCENES_IN_MEDIAN), self.network
        require(
            any(read_clauses(scene.caption, self._vocabulary) for scene in batch.scenes),
            "The grounded model cannot read this data's captions. Use --model ebm --encoder clip-sentence.",
        )
        assert network.encoder
        images = batch.images(self._device)
        network.painter.sketcher.backdrop.start_from(images)
        network.encoder.median.copy_(images.median(0).values)
        network.prior.fullest.fill_(self._settings.captions.most_objects)

    def learn(self, batch: Batch, seed: int) -> dict[str, float]:
        network, own, rng = self.network, self._settings.captions, RandomGenerator(seed, self._device)
        assert network.encoder
        targets = draw_targets([scene.caption for scene in batch.scenes], self._vocabulary, network.prior, seed)
        images, steps_painted = batch.images(self._device), int(self.steps_taken) - own.warmup_steps
        painted = self._settings.painter.images if steps_painted >= 0 else 0
        seen = AugmentedPass.of(network.perception, images, painted, own.mirror, rng)
        contrast = foreground(images, network.encoder.median, network.perception.across)
        losses, labels = infer(network, self.classifier, seen, targets, own.most_objects, rng)
        parts = {"perception": cell_losses(network.perception, seen, targets, contrast, not painted) | losses}
        if painted:
            found, named, agrees = labels.layouts[:painted], labels.named[:painted], labels.agrees[:painted]
            layouts = network.encoder(images[:painted], found, network.space)
            self.buffer.add(layouts[agrees], found.places[agrees], named[agrees])
            parts["painter"] = reconstruction_losses(network, images[:painted], layouts, rng)
        if len(self.buffer):
            parts["planner"] = self._planner_losses(rng)
            if steps_painted % _STEPS_PER_REFIT == 0:
                self._refit_prior()
        terms = {f"{part}/{name}": term for part, losses in parts.items() for name, term in losses.items()}
        return self.optimize(terms) | {"captions_found": labels.agrees.float().mean().item()}

    def _planner_losses(self, rng: RandomGenerator) -> dict[str, Tensor]:
        network, settings = self.network, self._settings
        rows = (rng.uniform((settings.batch_size,)) * len(self.buffer)).long().clamp(max=len(self.buffer) - 1)
        layouts, space = self.buffer.layouts(rows), network.space
        true = self.classifier.truth(layouts.words, space.standard(self.buffer.votes[rows]))
        return layout_losses(network.relations, network.scene, space, layouts, true, settings.planner.copies, rng)

    @torch.no_grad()
    def _refit_prior(self) -> None:
        prior, rows = self.network.prior, slice(len(self.buffer))
        layouts, named = self.buffer.layouts(rows), self.buffer.named[rows]
        unseen = unseen_shares(layouts, prior.space)
        prior.fit_visibility(unseen[layouts.present])
        # The latent code of a partly hidden object is a guess.
        prior.store(layouts, named & (unseen[..., 0] <= unseen[named][:, 0].quantile(0.7)))
        # A quantile, since some scenes have a false detection.
        prior.fullest.copy_(layouts.present.sum(1).float().quantile(0.97, interpolation="higher").clamp(min=2))
