"""From a layout to a picture: a sketch, and a denoiser that adds what the sketch lacks."""

import itertools
import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from relmodel.core.devices import fast_precision
from relmodel.core.layers import Readout, UNet, channels_last
from relmodel.core.randomness import RandomGenerator
from relmodel.models.grounded.layouts import Layouts
from relmodel.models.grounded.settings import PainterSettings
from relmodel.models.grounded.sketch import HINTS, Sketch, Sketcher

_SIGMA_MIN, _SIGMA_MAX = 1.0, 30.0  # In units of `Painter.shortfall`.
_SILHOUETTE_WEIGHT = 0.1
_BARE = 0.05  # Objects cover less than this of a pixel of the floor, and of its neighbours.


class Denoiser(nn.Module):
    """Predicts the residual between a picture and its sketch from a noised copy. It does not predict the noise, so a
    plain floor stays plain."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3 + 3 + 1 + HINTS, width, 4, 2, 1)
        self.level = nn.Linear(1, width)
        self.body = UNet([width, width * 3 // 2, 2 * width])
        self.readout = Readout(width, 3 * 4)

    def forward(self, noised: Tensor, sigma: Tensor, guide: Tensor) -> Tensor:
        """`noised` is (pictures, 3, side, side), like the result, and `sigma` is (pictures, 1, 1, 1)."""
        maps = self.stem(channels_last(torch.cat([noised * 2 / (2 + sigma**2), guide], 1)))
        maps = self.body(maps + self.level(sigma.log() / 2 - 1).permute(0, 3, 1, 2))
        return functional.pixel_shuffle(self.readout(maps.permute(0, 2, 3, 1)).permute(0, 3, 1, 2), 2).float()


class Painter(nn.Module):
    shortfall: Tensor  # The root mean square of the residuals.

    def __init__(
        self, settings: PainterSettings, word_counts: Sequence[int], side: int, dimensions: int, latent_width: int
    ) -> None:
        super().__init__()
        self._steps, self._floor_weight = settings.steps, settings.floor_weight
        self.sketcher = Sketcher(word_counts, settings.sprite_width, side, dimensions, latent_width)
        self.denoiser = Denoiser(settings.width)
        self.register_buffer("shortfall", torch.tensor(0.1))

    def trajectory(self, sketch: Sketch, rng: RandomGenerator) -> Iterator[Tensor]:
        """The denoised pictures (scenes, 3, side, side) at each step of DDIM. The last is the finished one."""
        sigmas = torch.logspace(math.log10(_SIGMA_MAX), math.log10(_SIGMA_MIN), self._steps + 1).tolist()
        noised, guide = _SIGMA_MAX * rng.normal(sketch.image.shape), _guide(sketch)
        for sigma, lower in itertools.pairwise(sigmas):
            residual = self.denoiser(noised, noised.new_full((len(noised), 1, 1, 1), sigma), guide)
            noised = residual.lerp(noised, lower / sigma)
            yield sketch.image + self.shortfall * residual

    def losses(
        self, images: Tensor, masks: Tensor | None, truth: Layouts, sketch: Sketch, rng: RandomGenerator
    ) -> dict[str, Tensor]:
        """`sketch` is that of `truth`. `masks` (scenes, side, side) has i + 1 where object i shows."""
        losses = {"sketch": 10 * functional.smooth_l1_loss(sketch.image, images, beta=0.02)}
        if masks is not None:
            scenes, slots = truth.present.nonzero(as_tuple=True)
            theirs = (sketch.log_shown * (masks[scenes] == slots[:, None, None] + 1)).sum()
            losses["silhouettes"] = (
                -10 * _SILHOUETTE_WEIGHT * (theirs + (sketch.log_bare * (masks == 0)).sum()) / masks.numel()
            )

        crops = _crops(torch.cat([images - sketch.image.detach(), _guide(sketch)], 1), truth, rng)
        residual, guide = crops[:, :3].detach(), crops[:, 3:]
        self.shortfall.lerp_(residual.square().mean().sqrt().clamp(min=1e-3), 0.02)
        residual = residual / self.shortfall
        sigma = _SIGMA_MIN * (rng.uniform((len(images), 1, 1, 1)) * math.log(_SIGMA_MAX / _SIGMA_MIN)).exp()
        with fast_precision(images.device):
            predicted = self.denoiser(residual + sigma * rng.normal(residual.shape), sigma, guide)
        is_floor = functional.max_pool2d(guide[:, 3:4].detach(), 3, 1, 1) < _BARE
        weights = 1 + (self._floor_weight - 1) * is_floor
        return losses | {"denoising": 0.1 * (weights * (predicted - residual).square()).mean()}


def _guide(sketch: Sketch) -> Tensor:
    return torch.cat([4 * (sketch.image.detach() - 0.5), 1 - sketch.log_bare.detach().exp()[:, None], sketch.hints], 1)


def _crops(maps: Tensor, truth: Layouts, rng: RandomGenerator) -> Tensor:
    """A quarter of each picture, near one of its objects: the backdrop needs little training."""
    assert truth.centers is not None
    side = maps.shape[-1]
    picks = (rng.uniform(truth.present.shape) * truth.present).argmax(1)
    middles = truth.centers[torch.arange(len(maps)), picks] + 0.08 * rng.normal((len(maps), 2))
    corners = ((middles - 0.25).clamp(0, 0.5) * side).long().tolist()
    return torch.stack(
        [each[:, y : y + side // 2, x : x + side // 2] for each, (x, y) in zip(maps.unbind(), corners, strict=True)]
    )
