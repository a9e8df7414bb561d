"""What no caption states, inferred from the picture: the encoder of an autoencoder whose decoder is the painter."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from relmodel.core.layers import Readout, channels_last, mlp, pixel_grid
from relmodel.models.grounded.embedding import WordEmbedding
from relmodel.models.grounded.layouts import VIEW_WIDTH, Layouts
from relmodel.models.grounded.spaces import Space

_GLIMPSE_SIDE, _GLIMPSE_REACH = 20, 1.2  # In pixels, and as a multiple of the object's frame.
_THUMBNAIL_SIDE = 32

_VIEW_RANGE = 2.5


class LatentEncoder(nn.Module):
    median: Tensor  # (3, side, side): the median training picture

    def __init__(self, word_counts: Sequence[int], latent_width: int, width: int, side: int) -> None:
        super().__init__()
        self.register_buffer("median", torch.full((3, side, side), 0.5))
        self.glimpse = nn.Sequential(
            nn.Conv2d(6, width, 4, 2, 1),
            nn.ReLU(True),
            nn.Conv2d(width, width * 3 // 2, 4, 2, 1),
            nn.ReLU(True),
            nn.Flatten(),
            nn.Linear(width * 3 // 2 * (_GLIMPSE_SIDE // 4) ** 2, 4 * width),
        )
        self.words = WordEmbedding(word_counts, 4 * width, std=0.2)
        self.hidden = mlp(4 * width, 4 * width)
        self.latent, self.offset = Readout(4 * width, latent_width), Readout(4 * width, 2)
        nn.init.normal_(self.latent.weight, std=width**-0.5)  # From zero, the painter would learn to ignore it.
        self.word_sizes, self.latent_sizes = WordEmbedding(word_counts, 2, std=0), Readout(latent_width, 2)
        self.view = nn.Sequential(nn.Flatten(), mlp(3 * _THUMBNAIL_SIDE**2, width), Readout(width, VIEW_WIDTH))
        nn.init.normal_(self.view[-1].weight, std=width**-0.5)  # type: ignore[arg-type]

    def forward(self, images: Tensor, found: Layouts, space: Space) -> Layouts:
        """`found`, with each object's latent code, extents and exact centre, and with each picture's view.

        `images` is (scenes, 3, side, side). Of `found`, only the words and the places are read.
        """
        present = found.present
        rough = space.frames(replace(found, extents=self._extents(self.word_sizes(found.words))))
        centers, half_sizes = rough.centers[present].detach(), rough.half_sizes[present].detach()
        maps = torch.cat([4 * (images - 0.5), (8 * (images - self.median)).tanh()], 1)
        ramp = _GLIMPSE_REACH * (2 * pixel_grid(_GLIMPSE_SIDE, images.device) - 1)
        grid = 2 * (centers[:, None, None] + half_sizes[:, None, None] * ramp) - 1
        glimpses = functional.grid_sample(maps[present.nonzero()[:, 0]], grid, "bilinear", "border", False)
        hidden = self.hidden(functional.silu(self.glimpse(channels_last(glimpses)) + self.words(found.words[present])))
        hidden = functional.rms_norm(hidden, hidden.shape[-1:]) / 2

        def padded(values: Tensor) -> Tensor:
            return values.new_zeros(*present.shape, values.shape[-1]).index_put((present,), values)

        latents, offsets = padded(self.latent(hidden)), padded(half_sizes * (0.3 * self.offset(hidden)).tanh())
        thumbnails = functional.adaptive_avg_pool2d(maps[:, 3:], _THUMBNAIL_SIDE)
        return replace(
            found,
            turns=torch.zeros_like(found.turns),
            extents=self._extents(self.word_sizes(found.words) + self.size_residuals(latents)),
            latents=latents,
            places=found.places + functional.pad(offsets, (0, 1)),
            centers=found.places[..., :2] + offsets,
            views=_VIEW_RANGE * (self.view(thumbnails) / _VIEW_RANGE).tanh(),
        )

    def size_residuals(self, latents: Tensor) -> Tensor:
        """(..., 2): what latent codes add to the logarithms of an object's width and height."""
        return 0.1 * self.latent_sizes(latents)

    def _extents(self, log_sizes: Tensor) -> Tensor:
        """(..., 3): half the width and the height in the picture, in units of the first frames; and 1."""
        return functional.pad(log_sizes.clamp(-2, 1.5), (0, 1)).exp()
