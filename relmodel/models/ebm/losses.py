"""The terms of the loss of Algorithm 1, and of two aids. Each returns a scalar, the mean over the batch."""

import torch
from torch import Tensor
from torch.nn import functional

from relmodel.models.ebm.network import Energy


def contrastive_divergence(real: Tensor, sampled: Tensor, squares_weight: float) -> Tensor:
    """mean E(real) - mean E(sampled), from energies (batch,), plus their squares, which keep both near zero."""
    return real.mean() - sampled.mean() + squares_weight * (real.square().mean() + sampled.square().mean())


def kl_term(energies: Tensor, detached: Tensor, samples: Tensor) -> Tensor:
    """The KL term: the samples' energy, with a gradient that reaches the weights only through `samples`.

    `energies` were computed from `detached`, a copy of `samples` that requires a gradient. Their slope there, held
    fixed, gives the gradient that a second, frozen network would, and saves its pass.
    """
    (slope,) = torch.autograd.grad(energies.mean(), detached, retain_graph=True)
    return energies.mean().detach() + (slope * (samples - samples.detach())).sum()


def negative_entropy(samples: Tensor, neighbours: Tensor) -> Tensor:
    """Minus the log of each sample's distance to the nearest of `neighbours`."""
    samples, neighbours = samples.flatten(1), neighbours.flatten(1)
    nearest = neighbours[torch.cdist(samples.detach(), neighbours).argmin(1)]
    return -0.5 * ((samples - nearest).square().sum(1) + 1e-6).log().mean()


def ranking(energies: Tensor, also_true: Tensor) -> Tensor:
    """Cross-entropy for picking column 0 of (batch, clauses) by lowest energy. Rivals that are true do not count."""
    return -functional.log_softmax(-energies.masked_fill(also_true, torch.inf), 1)[:, 0].mean()


def restoring(energy: Energy, real: Tensor, faded: Tensor, slope: float) -> Tensor:
    """Score matching toward a quadratic: the relative error of grad E(faded) against `slope` * (faded - real)."""
    faded = faded.detach().requires_grad_()
    (gradient,) = torch.autograd.grad(energy(faded).sum(), faded, create_graph=True)
    wanted = slope * (faded.detach() - real)
    return (gradient - wanted).square().sum() / wanted.square().sum().clamp(min=1e-12)
