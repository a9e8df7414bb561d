"""One step for the discriminator, one for the generator, and one for the classifier, if there is one."""

import copy
import random
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional

from datagen.core.vocabulary import Vocabulary
from relmodel.core.randomness import RandomGenerator
from relmodel.models.gan.augmentation import augmented
from relmodel.models.gan.conditions import GraphCondition
from relmodel.models.gan.discriminator import Discriminator
from relmodel.models.gan.network import GanNetwork
from relmodel.models.gan.penalties import path_lengths, r1
from relmodel.models.gan.settings import GanSettings, GuidedSettings
from relmodel.training.batches import Batch, Batches
from relmodel.training.learner import Learner, as_metrics

_SCENES_IN_MEAN = 1000
_PATH_DECAY = 0.01
_MOST_AUGMENTATION = 0.8  # Above it, the changes leak into the generator.


class GanLearner(Learner):
    network: GanNetwork
    steps_taken: Tensor
    augmentation: Tensor
    usual_path: Tensor

    def __init__(self, settings: GanSettings, vocabulary: Vocabulary, device: torch.device) -> None:
        super().__init__()
        self._settings, self._device, self.network = settings, device, GanNetwork(settings, vocabulary)
        condition = self.network.condition
        self.discriminator = Discriminator(settings, condition.width)
        # The generator must not choose how the discriminator reads a graph.
        self.own_graphs = copy.deepcopy(condition) if isinstance(condition, GraphCondition) else None
        self.register_buffer("augmentation", torch.zeros(()))
        self.register_buffer("usual_path", torch.zeros(()))
        self.to(device)
        self.register_buffer("steps_taken", torch.zeros((), dtype=torch.int64))
        sides = ((self.discriminator, self.own_graphs), (self.network.generator, condition))
        self.optimizers = [
            torch.optim.Adam(_parameters(side), settings.learning_rate, settings.betas, settings.epsilon, fused=True)
            for side in sides
        ]
        if self.network.classifier and isinstance(settings, GuidedSettings):
            self.optimizers.append(
                torch.optim.Adam(self.network.classifier.parameters(), settings.classifier_rate, fused=True)
            )

    def prepare(self, batches: Batches) -> None:
        if self._settings.input_gain:
            self.network.middle.copy_(batches.take(0, _SCENES_IN_MEAN).images(self._device).mean(0))

    def learn(self, batch: Batch, seed: int) -> dict[str, float]:
        network, rng, torch_rng = self.network, random.Random(seed), RandomGenerator(seed, self._device)
        real, meanings = (
            network.scaled(batch.images(self._device)),
            [network.condition.true_of(scene, rng) for scene in batch.scenes],
        )
        conditions = network.condition(meanings)
        styles = self._mixed_styles(conditions, rng, torch_rng)
        fake = network.generator(styles, network.generator.noises(len(styles), torch_rng))

        def told() -> Tensor:
            return self.own_graphs(meanings) if self.own_graphs else conditions

        figures = self._optimize(0, self._discriminator_terms(real, fake.detach(), told(), torch_rng))
        figures |= self._optimize(1, self._generator_terms(fake, styles, told().detach(), torch_rng))
        if network.classifier:
            figures |= self._optimize(2, {"classifier": network.classifier.loss(real, batch.scenes, rng)})
        self.steps_taken += 1
        loss = figures["discriminator"] + figures["generator"]
        return as_metrics(figures | {"loss": loss, "augmentation": self.augmentation})

    def _mixed_styles(self, conditions: Tensor, rng: random.Random, torch_rng: RandomGenerator) -> Tensor:
        def styles() -> Tensor:
            return self.network.generator.styles(
                torch_rng.normal((len(conditions), self._settings.latent_width)), conditions
            )

        if rng.random() >= self._settings.mixing:
            return styles()
        cut = rng.randrange(1, len(self._settings.widths))
        return torch.cat([styles()[:, :cut], styles()[:, cut:]], 1)

    def _discriminator_terms(
        self, real: Tensor, fake: Tensor, conditions: Tensor, torch_rng: RandomGenerator
    ) -> dict[str, Tensor]:
        settings, discriminator = self._settings, self.discriminator
        is_penalized = bool(settings.r1_weight) and int(self.steps_taken) % settings.r1_every == 0
        real = self._augmented(real, torch_rng).requires_grad_(is_penalized)
        features = discriminator.features(real)
        on_real, on_fake = (
            discriminator(features, conditions),
            discriminator(discriminator.features(self._augmented(fake, torch_rng)), conditions),
        )
        terms = {"discriminator": (functional.softplus(-on_real) + functional.softplus(on_fake)).mean()}
        if settings.mismatch_weight and conditions.numel():
            on_others = discriminator(features, conditions.roll(1, 0))
            terms["mismatch"] = settings.mismatch_weight * functional.softplus(on_others - on_real).mean()
        if is_penalized:
            terms["r1"] = settings.r1_weight * settings.r1_every * r1(on_real, real)
        is_overfitting = (on_real.detach().sign().mean() - settings.augmentation_target).sign()
        self.augmentation.add_(is_overfitting * len(real) / settings.augmentation_images).clamp_(0, _MOST_AUGMENTATION)
        return terms

    def _generator_terms(
        self, fake: Tensor, styles: Tensor, conditions: Tensor, torch_rng: RandomGenerator
    ) -> dict[str, Tensor]:
        settings, discriminator, generator = self._settings, self.discriminator, self.network.generator
        terms = {
            "generator": functional.softplus(
                -discriminator(discriminator.features(self._augmented(fake, torch_rng)), conditions)
            ).mean()
        }
        if settings.path_weight and int(self.steps_taken) % settings.path_every == 0:
            some = styles[: len(styles) // 2]
            images = generator(some, generator.noises(len(some), torch_rng))
            lengths = path_lengths(images, some, torch_rng.normal(images.shape))
            self.usual_path.lerp_(
                lengths.detach().mean(),
                max(_PATH_DECAY, settings.path_every / (int(self.steps_taken) + settings.path_every)),
            )
            terms["path"] = settings.path_weight * settings.path_every * (lengths - self.usual_path).square().mean()
        return terms

    def _augmented(self, images: Tensor, torch_rng: RandomGenerator) -> Tensor:
        return augmented(images, float(self.augmentation), torch_rng).clone()

    def _optimize(self, number: int, terms: dict[str, Tensor]) -> dict[str, Tensor]:
        optimizer = self.optimizers[number]
        optimizer.zero_grad()
        torch.stack(list(terms.values())).sum().backward(inputs=optimizer.param_groups[0]["params"])
        self.ranks.average_gradients(optimizer.param_groups[0]["params"])
        optimizer.step()
        return {name: term.detach() for name, term in terms.items()}


def _parameters(modules: Iterable[nn.Module | None]) -> list[nn.Parameter]:
    return [weight for module in modules if module for weight in module.parameters()]
