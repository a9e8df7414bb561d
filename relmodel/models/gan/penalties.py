"""StyleGAN2's two regularisers."""

import math

import torch
from torch import Tensor


def r1(logits: Tensor, images: Tensor) -> Tensor:
    """Half the mean squared gradient of the discriminator at real pictures."""
    (slopes,) = torch.autograd.grad(logits.sum(), images, create_graph=True)
    return slopes.square().flatten(1).sum(1).mean() / 2


def path_lengths(images: Tensor, styles: Tensor, noise: Tensor) -> Tensor:
    """Returns (pictures,): the norm of J^T `noise`, where J is the Jacobian by the styles (pictures, blocks, width)."""
    moved = (images * noise).sum() / math.sqrt(images.shape[2] * images.shape[3])
    (slopes,) = torch.autograd.grad(moved, styles, create_graph=True)
    return (slopes.square().sum(2).mean(1) + 1e-12).sqrt()
