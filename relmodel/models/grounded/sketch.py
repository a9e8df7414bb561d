"""A layout drawn as feature maps: a learned sprite for each object, stacked by depth on the backdrop."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from relmodel.core.devices import fast_precision
from relmodel.core.layers import Readout, channels_last, mlp, pixel_centers, scaled
from relmodel.models.grounded.backdrop import Backdrop, Shadows
from relmodel.models.grounded.embedding import AttributeEmbedding
from relmodel.models.grounded.layouts import VIEW_WIDTH, Layouts
from relmodel.models.grounded.spaces import Frames, Space

HINTS = 2  # Channels that mean whatever helps the denoiser.
_CLEAR = 12.0  # Minus the logit of an object's cover outside its frame.
_LOOK_WIDTH = 64


class Sketch(NamedTuple):
    image: Tensor  # (scenes, 3, side, side)
    hints: Tensor  # (scenes, HINTS, side, side)
    log_shown: Tensor  # (objects, side, side): the share of each pixel that shows the object
    log_bare: Tensor  # (scenes, side, side): and that shows the backdrop
    colors: Tensor  # (objects, 3, side, side): each object's own layer
    floor: Tensor  # (scenes, 3, side, side): the backdrop with the shadows on it
    covers: Tensor  # (objects, sprite side, sprite side): the logit of each sprite's alpha, within its frame
    sprites: Tensor  # (objects, 3, sprite side, sprite side): its colours there
    shadows: Tensor  # (objects, side / 2, side / 2): minus the logarithm of the share of light that each one leaves


class Sprites(nn.Module):
    """An object's state to two maps (objects, channels, side, side) of its frame: cover, and colour with hints."""

    def __init__(self, width: int, state_width: int, image_size: int) -> None:
        super().__init__()
        self._seed_side = max(2, round(image_size * 3 / 64))
        widths = [2 * width, width * 3 // 2, width]
        self.seed = nn.Linear(state_width, widths[0] * self._seed_side**2)
        self.doublings = nn.ModuleList(nn.Conv2d(widths[i], 4 * widths[i + 1], 3, padding=1) for i in range(2))
        self.tone = Readout(state_width, 2 * width)
        self.finish = nn.Sequential(
            nn.Conv2d(width, width, 3, padding=1), nn.ReLU(True), nn.Conv2d(width, width, 3, padding=1)
        )
        self.tint = Readout(state_width, 3)
        self.readout = Readout(width, 4 * (5 + HINTS))

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        with fast_precision(states.device) if self.training else torch.autocast(states.device.type, enabled=False):
            maps = self.seed(states).unflatten(1, (self._seed_side, self._seed_side, -1)).permute(0, 3, 1, 2)
            for doubling in self.doublings:
                maps = functional.pixel_shuffle(doubling(channels_last(maps).relu()), 2)
            gain, bias = self.tone(states)[..., None, None].chunk(2, 1)  # FiLM
            maps = torch.addcmul(bias, maps, 1 + gain)
            maps = (maps + self.finish(maps.relu())).relu()
        output = functional.pixel_shuffle(self.readout(maps.float().permute(0, 2, 3, 1)).permute(0, 3, 1, 2), 2)
        cover, shade, color, hints = output.contiguous().split([1, 1, 3, HINTS], 1)
        # Shade times tint is shared by all colours, so what one of them teaches serves the others.
        color = 0.4 + 0.3 * color + (1 + shade) * 0.3 * self.tint(states)[..., None, None]
        return 6 * cover + _CLEAR, torch.cat([color, hints], 1)


class Sketcher(nn.Module):
    def __init__(self, word_counts: Sequence[int], width: int, side: int, dimensions: int, latent_width: int) -> None:
        super().__init__()
        self._side, state_width = side, 5 * width
        self.looks = AttributeEmbedding(word_counts, _LOOK_WIDTH, latent_width)
        self.state = mlp(_LOOK_WIDTH + dimensions + 4 + VIEW_WIDTH, state_width, state_width)
        self.deeper = mlp(state_width, state_width, state_width)
        self.sprites = Sprites(width, state_width, side)
        self.backdrop, self.shadows = Backdrop(side, tinted=bool(latent_width)), Shadows(state_width, side)
        # Shadows that saw the latent code would store an object's elevation in it.
        self.shadow_state = mlp(_LOOK_WIDTH + dimensions + VIEW_WIDTH, state_width) if latent_width else None

    def forward(self, layouts: Layouts, space: Space) -> Sketch:
        scenes = layouts.present.nonzero()[:, 0]
        centers, half_sizes, depths = Frames(*(each[layouts.present] for each in space.frames(layouts)))
        points, views = space.standard(layouts.places[layouts.present]), 0.3 * layouts.views[scenes]
        where = torch.cat([points, 4 * centers - 2, half_sizes.log() + 2], 1).detach()
        states = self.state(torch.cat([self.looks(layouts), where, views], 1))
        states = states + self.deeper(states)
        states = functional.rms_norm(states, states.shape[-1:])

        sprites = self.sprites(states)
        across, down = self._resampling(centers, half_sizes, sprites[0].shape[-1]).unbind(1)
        cover, content = (
            (down[:, None] @ (maps.flatten(1, 2) @ across.mT).unflatten(1, maps.shape[1:3])).flatten(2)
            for maps in sprites
        )
        cover = cover.squeeze(1) - _CLEAR

        owns = (torch.arange(len(layouts), device=scenes.device)[:, None] == scenes).float()
        order = depths.argsort(stable=True).argsort()
        in_front = ((scenes[:, None] == scenes) & (order < order[:, None])).float()
        log_clear = -functional.softplus(cover)
        log_shown, log_bare = cover + log_clear + in_front @ log_clear, owns @ log_clear

        square = (self._side, self._side)
        shown = (owns @ (log_shown.clamp(min=-30).exp()[:, None] * content).flatten(1)).view(len(layouts), -1, *square)
        if self.shadow_state:
            states = self.shadow_state(
                torch.cat([self.looks(replace(layouts, latents=None)), points.detach(), views], 1)
            )
        shadows = self.shadows(states, centers, half_sizes)
        darkness = scaled(torch.tensordot(owns, shadows, 1)[:, None], self._side)
        floor, log_bare = self.backdrop(layouts.views) * (-darkness.clamp(max=30)).exp(), log_bare.unflatten(1, square)
        return Sketch(
            image=torch.addcmul(shown[:, :3], floor, log_bare[:, None].clamp(min=-30).exp()),
            hints=shown[:, 3:],
            log_shown=log_shown.unflatten(1, square),
            log_bare=log_bare,
            colors=content[:, :3].unflatten(2, square),
            floor=floor,
            covers=sprites[0][:, 0] - _CLEAR,
            sprites=sprites[1][:, :3],
            shadows=shadows,
        )

    def _resampling(self, centers: Tensor, half_sizes: Tensor, sprite_side: int) -> Tensor:
        """(objects, 2, side, sprite side): for each axis, the linear interpolation from a frame into the picture."""
        pixels, texels = (pixel_centers(side, centers.device) for side in (self._side, sprite_side))
        within = (pixels - centers[..., None]) / (2 * half_sizes[..., None]) + 0.5
        return (1 - (within[..., None] - texels).abs() * sprite_side).clamp(min=0)
