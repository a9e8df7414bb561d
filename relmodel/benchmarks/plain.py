"""The energy model as the paper's release runs it: eager float32, a relation at a time, and the buffer on the host.

It uses the weights of our network, so it is also what the fast path is tested against.
"""

import math
import random
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torchvision.transforms.v2 import functional as transforms

from datagen.core.vocabulary import Vocabulary
from relmodel.core.randomness import RandomGenerator
from relmodel.models.ebm import augmentation, losses
from relmodel.models.ebm.augmentation import Augmentation
from relmodel.models.ebm.blocks import ConditionalBlock, DownBlock
from relmodel.models.ebm.langevin import Langevin
from relmodel.models.ebm.learner import NEIGHBOURS
from relmodel.models.ebm.network import Energy, EnergyNetwork, Tower
from relmodel.models.ebm.settings import EnergySettings
from relmodel.training.batches import Batch, to_images, to_picture
from relmodel.training.clauses import Term


def energies(network: EnergyNetwork, images: Tensor, clauses: Sequence[Term]) -> Tensor:
    """Of image i under clause i. Each pass workloads out the conditions and the spectral norm anew."""
    parts = zip(network.towers, network.pyramid(images.contiguous()), network.modulations(clauses), strict=True)
    return network.settings.output_gain * torch.stack([_tower(*part) for part in parts]).sum(0)  # type: ignore[arg-type]


def summed(network: EnergyNetwork, clauses: Sequence[Term]) -> Energy:
    return lambda images: torch.stack([energies(network, images, [each] * len(images)) for each in clauses]).sum(0)


def _tower(tower: Tower, images: Tensor, modulation: Tensor) -> Tensor:
    features = tower.stem(images)
    for block, share in zip(tower.blocks, modulation.split(tower.shares, 1), strict=True):
        is_down = isinstance(block, DownBlock)
        features = block.down(ConditionalBlock.forward(block, features, share)) if is_down else block(features, share)  # type: ignore[arg-type,operator]
    return tower.head(features.mean((2, 3)))[:, 0]


def augmented(image: Tensor, settings: Augmentation, numbers: Sequence[float]) -> Tensor:
    """One image, by torchvision."""
    area, aspect, top, left, jitter, gray, *amounts = numbers
    size, side = image.shape[-1], image.shape[-1] * math.sqrt(1 - area * (1 - settings.least_area))
    stretch = augmentation.MAX_ASPECT ** (aspect - 0.5)
    height, width = (min(size, max(1, round(length))) for length in (side / stretch, side * stretch))
    corner = int(top * (size - height + 1)), int(left * (size - width + 1))
    image = transforms.resized_crop(image, *corner, height, width, [size, size], antialias=False)
    if jitter < augmentation.JITTER_SHARE:
        brightness, contrast, saturation, hue = (settings.color_strength * (2 * amount - 1) for amount in amounts)
        image = transforms.adjust_brightness(image, 1 + 0.8 * brightness)
        image = transforms.adjust_contrast(image, 1 + 0.8 * contrast)
        image = transforms.adjust_saturation(image, 1 + 0.8 * saturation)
        image = transforms.adjust_hue(image, 0.2 * hue)
    return transforms.rgb_to_grayscale(image, 3) if gray < augmentation.GRAY_SHARE else image


class PlainLearner:
    """Algorithm 1, without aids. It leaves the KL term's second network out, as ours does, which is to its favour."""

    def __init__(self, settings: EnergySettings, vocabulary: Vocabulary, device: torch.device) -> None:
        self._settings, self._device, self._network = settings, device, settings.new_network(vocabulary).to(device)
        self._optimizer = torch.optim.Adam(self._network.parameters(), settings.learning_rate, settings.betas)
        self._buffer = list[np.ndarray]()

    def learn(self, batch: Batch, seed: int) -> float:
        settings, chains, rng, torch_rng = (
            self._settings,
            self._settings.chains,
            random.Random(seed),
            RandomGenerator(seed, self._device),
        )
        clauses = [self._network.encoder.true_term(scene, settings.dropout, rng) for scene in batch.scenes]
        langevin, known = Langevin(chains.step_size, chains.noise), self._buffer or batch.pictures

        def energy(images: Tensor) -> Tensor:
            return energies(self._network, images, clauses)

        starts = [
            augmented(image, settings.augmentation, [rng.random() for _ in range(augmentation.DRAWS_PER_IMAGE)])
            for image in to_images(rng.choices(known, k=chains.count))
        ]
        samples = langevin.run(energy, torch.stack(starts).to(self._device), chains.steps - 1, torch_rng)
        samples = langevin.step(energy, samples, torch_rng, differentiable=True)
        sampled = energy(detached := samples.detach().requires_grad_())
        loss = losses.contrastive_divergence(energy(to_images(batch.pictures).to(self._device)), sampled, 1.0)
        loss = loss + losses.kl_term(sampled, detached, samples)
        loss = loss + losses.negative_entropy(samples, to_images(rng.choices(known, k=NEIGHBOURS)).to(self._device))
        self._optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self._network.parameters(), settings.gradient_limit)
        self._optimizer.step()
        self._buffer = [*self._buffer, *to_picture(samples.detach())][-chains.replay_size :]
        return loss.item()
