"""The losses by which the painter and the encoder learn silhouettes, sizes and latent codes without masks."""

from dataclasses import replace

import torch
from torch import Tensor

from relmodel.core.layers import pixel_centers
from relmodel.core.randomness import RandomGenerator
from relmodel.models.grounded.layouts import Layouts
from relmodel.models.grounded.network import GroundedNetwork
from relmodel.models.grounded.sketch import Sketch
from relmodel.models.grounded.spaces import Space

# Noise, dropout and a cost make a latent code carry only what the words and the place do not, as in a VAE.
_LATENT_NOISE, _LATENT_DROPOUT, _LATENT_COST = 0.25, 0.1, 6e-4
_SIZE_COST = 0.03  # Without it the latent code takes over perspective, and an object that moves keeps its size.
_COVER_COST = 0.015  # In pixel values: how much better than the floor an object has to explain a pixel.
_COVER_SPREAD = 0.38  # The standard deviation of an object's pixels, as a share of half its frame.


def reconstruction_losses(
    network: GroundedNetwork, images: Tensor, layouts: Layouts, rng: RandomGenerator
) -> dict[str, Tensor]:
    """`layouts` are what the encoder made of `images` (scenes, 3, side, side)."""
    assert layouts.latents is not None and network.encoder
    painter, space = network.painter, network.space
    kept = rng.uniform((*layouts.present.shape, 1)) > _LATENT_DROPOUT
    noised = replace(
        layouts,
        latents=kept * (layouts.latents + _LATENT_NOISE * rng.normal(layouts.latents.shape)),
        views=layouts.views + _LATENT_NOISE / 2 * rng.normal(layouts.views.shape),
    )
    sketch = painter.sketcher(noised, space)
    return painter.losses(images, None, noised, sketch, rng) | {
        "latents": _LATENT_COST * (layouts.latents.square().sum() + layouts.views.square().sum()) / len(images),
        "sizes": _SIZE_COST * network.encoder.size_residuals(layouts.latents).square().sum() / len(images),
        "layers": 4 * _layer_error(sketch, images, layouts),
        "frames": 0.02 * _frame_error(sketch, layouts, space),
    }


def _layer_error(sketch: Sketch, images: Tensor, layouts: Layouts) -> Tensor:
    """The error of each layer on its own, weighted by its share of the pixel.

    It is linear in the alphas, so they become opaque or clear. The composite's error alone leaves them half clear.
    """
    of_objects = (sketch.colors - images[layouts.present.nonzero()[:, 0]]).abs().mean(1) + _COVER_COST
    of_floor = (sketch.floor - images).abs().mean(1)
    bare, shown = sketch.log_bare.clamp(min=-30).exp(), sketch.log_shown.clamp(min=-30).exp()
    return ((shown * of_objects).sum() + (bare * of_floor).sum()) / bare.numel()


def _frame_error(sketch: Sketch, layouts: Layouts, space: Space) -> Tensor:
    """How far the objects' silhouettes are from being centred in their frames and filling them.

    Reconstruction alone cannot tell a small sprite in a large frame from a large one in a small frame.
    """
    centers, half_sizes, _ = (each[layouts.present] for each in space.frames(layouts))
    alphas = sketch.covers.sigmoid() + 1e-4
    ramp = 2 * pixel_centers(alphas.shape[-1], alphas.device) - 1
    profiles = torch.stack([alphas.sum(1), alphas.sum(2)], 1) / alphas.sum((1, 2))[:, None, None]
    means = profiles @ ramp
    spreads = (profiles @ ramp.square() - means.square() + 1e-4).sqrt()
    # The differences are zero, and carry the gradient that moves a frame toward its silhouette.
    shift = means + (centers.detach() - centers) / half_sizes.detach()
    growth = (spreads / _COVER_SPREAD).log() + (half_sizes.detach().log() - half_sizes.log())
    return (4 * shift.square() + growth.square()).sum(-1).mean()
