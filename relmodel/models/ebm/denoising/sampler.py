"""Composed diffusion (Liu et al., 2022): from noise to an image, with one term for each relation at every step."""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from relmodel.core.devices import fast_precision
from relmodel.core.layers import scaled
from relmodel.core.randomness import RandomGenerator
from relmodel.models.ebm.denoising.features import TermFeatures
from relmodel.models.ebm.denoising.network import DenoisingNetwork
from relmodel.models.ebm.denoising.settings import MAX_SIGMA, DiffusionSettings
from relmodel.models.ebm.denoising.unet import CELL

CLEAN_SIGMA = 0.05  # The level at which the network reads an image without noise.
_LEAST_FOREGROUND = 0.1  # How far a pixel of an object differs from the median image.
_MASK_GAIN = 3.0  # A cell is free to change if it has a third of its end's strongest attention.
_MASK_REACH = 2 / 16  # As a share of the side: how far an object and its shadow reach beyond such cells.


class DiffusionSampler:
    """Its state is only the noised image. Images are (images, 3, side, side), less the median image."""

    def __init__(self, network: DenoisingNetwork, settings: DiffusionSettings, terms: TermFeatures) -> None:
        self._network, self._terms = network, terms
        self._settings = replace(settings, sigma_max=min(MAX_SIGMA, settings.sigma_max * float(network.contrast)))

    def generate(self, count: int, rng: RandomGenerator, after_step: Callable[[], None]) -> Tensor:
        start = self._network.median_image.new_zeros(count, *self._network.median_image.shape)
        return reverse_diffusion(lambda *state: self.denoise(*state)[0], start, self._settings, rng, after_step)

    def edit(self, images: Tensor, rng: RandomGenerator, after_step: Callable[[], None]) -> Tensor:
        """As `generate`, but it changes only where a phrase attends: in the given image, or now and on background."""
        with torch.no_grad():
            encoding = self._network.denoiser.encode(images, images.new_full((len(images),), CLEAN_SIGMA))
            named = self._network.energy(encoding.cells, self._terms.repeated(len(images))).phrase_attention
        vacated = _mask(named, images)
        is_foreground = images.abs().amax(1, keepdim=True) > _LEAST_FOREGROUND * self._network.contrast
        background = 1 - functional.max_pool2d(is_foreground.float(), 3, 1, 1)

        def blended(noised: Tensor, sigma: float) -> Tensor:
            denoised, attention = self.denoise(noised, sigma)
            return images.lerp(denoised, vacated.maximum(background * _mask(attention, images)))

        return reverse_diffusion(blended, images * (1 - vacated), self._settings, rng, after_step)

    def denoise(self, noised: Tensor, sigma: float) -> tuple[Tensor, Tensor]:
        """The guided estimate of the clean images, and the attention of `RelationOutput`:

        D(x) + sum_r [score_weight * (D(x | r) - D(x)) - energy_weight * sigma^2 * grad E(x | r)]
        """
        network, settings, count = self._network, self._settings, len(self._terms.phrases)
        terms = self._terms.repeated(len(noised))
        with torch.enable_grad(), fast_precision(noised.device):
            noised = noised.detach().requires_grad_()
            encoding = network.denoiser.encode(noised, noised.new_full((len(noised),), sigma))
            relations = network.energy(encoding.cells, terms)
            # Each end's energy holds log_presence, which rises with every object that it does not name. K of those
            # in full would erase one another's objects, so together they get the weight of sqrt(K).
            surplus = (1 - count**-0.5) * (count + self._terms.has_object.sum()) * relations.log_presence.sum()
            (gradient,) = torch.autograd.grad(relations.energies.sum() - surplus, noised)
        with torch.no_grad(), fast_precision(noised.device):
            conditions = network.conditions(relations.attention, terms).unflatten(0, (len(noised), count))
            conditions = torch.cat([torch.zeros_like(conditions[:, :1]), conditions], 1).flatten(0, 1)
            estimates = network.denoiser.decode(encoding.repeat_interleave(1 + count), conditions)
        unconditional, conditional = estimates.unflatten(0, (len(noised), -1)).split([1, count], 1)
        guidance = settings.score_weight * (conditional - unconditional).sum(1)
        denoised = unconditional[:, 0] + guidance - settings.energy_weight * sigma**2 * gradient
        return denoised.clamp(-network.median_image, 1 - network.median_image), relations.attention.detach()


def reverse_diffusion(
    denoise: Callable[[Tensor, float], Tensor],
    start: Tensor,
    settings: DiffusionSettings,
    rng: RandomGenerator,
    after_step: Callable[[], None] = lambda: None,
) -> Tensor:
    """Noises `start` to `sigma_max`, and takes the noise out level by level. Returns the last estimate."""
    sigmas = torch.logspace(math.log10(settings.sigma_max), math.log10(settings.sigma_min), settings.steps).tolist()
    noised = start + sigmas[0] * rng.normal(start.shape)
    for sigma, lower in itertools.pairwise([*sigmas, 0.0]):
        kept = (lower / sigma) ** (1 + settings.eta)
        fresh = math.sqrt(max(0, lower**2 - (kept * sigma) ** 2))
        noised = denoise(noised, sigma).lerp(noised, kept) + fresh * rng.normal(start.shape)
        after_step()
    return noised


def _mask(attention: Tensor, images: Tensor) -> Tensor:
    """(images, 1, side, side), from 0 to 1: the surroundings of the cells to which any end attends."""
    across, side = attention.shape[-1], images.shape[-1]
    relative = attention / attention.amax((2, 3), keepdim=True).clamp(min=1e-12)
    cells = (_MASK_GAIN * relative.reshape(len(images), -1, across, across).amax(1, keepdim=True)).clamp(max=1)
    reach = round(_MASK_REACH * across)
    return scaled(functional.max_pool2d(cells, 2 * reach + 1, 1, reach), across * CELL)[..., :side, :side]
