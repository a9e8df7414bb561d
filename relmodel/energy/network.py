"""E(image | clause): towers that read the image at full, half and quarter size."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from datagen.core.errors import require, require_range
from datagen.core.vocabulary import Vocabulary
from relmodel.energy.blocks import Block, ConditionalBlock, DownBlock, SelfAttention
from relmodel.energy.encoder import Encoder, LearnedEncoder
from relmodel.training.clauses import Term

Energy = Callable[[Tensor], Tensor]
"""Images (batch, 3, size, size) in [0, 1] to one number each."""


@dataclass(frozen=True, kw_only=True)
class NetworkSettings:
    # Table 3 of the supplement. B: conditional block; D: down block; A: self-attention; the number: its output width.
    towers: tuple[str, ...] = (
        "B128 D128 B128 D256 A256 B256 D256 B512 D512",
        "B128 D128 B128 D256 A256 B256 D256",
        "B128 D128 A128 B128 D128",
    )
    attribute_width: int = 64
    condition_width: int = 512  # For each object, and for the predicate.
    normalize: bool = True  # Spectral norm and GroupNorm.
    stem_stride: int = 1  # Above 1, a tower's first convolution already shrinks the image.
    input_gain: float = 0.0  # An aid: above 0, the input is this times the image's difference from the mean image.
    output_gain: float = 1.0  # An aid, above 1: it makes up for how little of the pooled picture an object covers.
    coordinates: bool = False  # An aid: each pixel's column and row are inputs too.

    def __post_init__(self) -> None:
        require_range("The number of towers", len(self.towers), 1, 4)
        for tower in self.towers:
            fits = re.fullmatch(r"[BD][1-9]\d{0,3}( [ABD][1-9]\d{0,3}){0,31}", tower)
            require(fits, f"towers must be blocks with their widths, such as 'B32 D64 A64', not {tower!r}.")
        require_range("attribute_width", self.attribute_width, 1, 4096)
        require_range("condition_width", self.condition_width, 1, 4096)
        require_range("stem_stride", self.stem_stride, 1, 4)
        require_range("input_gain", self.input_gain, 0, 1000)
        require_range("output_gain", self.output_gain, 0.001, 1000)


class Tower(nn.Module):
    def __init__(self, layout: str, inputs: int, condition_width: int, settings: NetworkSettings) -> None:
        super().__init__()
        steps = [(name[0], int(name[1:])) for name in layout.split()]
        width, stride = steps[0][1], settings.stem_stride
        border = (stride + 1) // 2  # Every pixel is read equally often, or samples would show a grid.
        self.stem = nn.Sequential(nn.Conv2d(inputs, width, stride + 2 * border, stride, border), nn.SiLU())
        blocks: list[Block] = []
        for kind, after in steps:
            require(kind != "A" or after == width, f"Attention keeps the width: write A{width} in {layout!r}.")
            conditional = DownBlock if kind == "D" else ConditionalBlock
            blocks.append(SelfAttention(width) if kind == "A" else conditional(width, after, settings.normalize))
            width = after
        self.blocks = nn.ModuleList(blocks)
        self._shares = [block.modulation_width for block in blocks]
        self.modulate = nn.Linear(condition_width, sum(self._shares))
        self.head = nn.Linear(width, 1)
        if not settings.normalize:
            # PyTorch's own start shrinks the signal at each layer, which leaves learning on a long plateau.
            for layer in self.modules():
                if isinstance(layer, nn.Conv2d) and layer.bias is not None:
                    nn.init.kaiming_uniform_(layer.weight, a=0.7)
                    nn.init.zeros_(layer.bias)

    def forward(self, images: Tensor, modulation: Tensor) -> Tensor:
        features = self.stem(images)
        for block, share in zip(self.blocks, modulation.split(self._shares, 1), strict=True):
            features = block(features, share)
        # Energies are compared with one another, which takes more digits than bfloat16 has.
        with torch.autocast(images.device.type, enabled=False):
            return self.head(features.to(self.head.weight.dtype).mean((2, 3)))[:, 0]


class EnergyNetwork(nn.Module):
    mean_image: Tensor

    def __init__(
        self, settings: NetworkSettings, vocabulary: Vocabulary, image_size: int, encoder: Encoder | None = None
    ) -> None:
        super().__init__()
        self._settings = settings
        self.encoder = encoder or LearnedEncoder(vocabulary, settings.attribute_width, settings.condition_width)
        inputs = 3 + 2 * settings.coordinates
        self.towers = nn.ModuleList(Tower(layout, inputs, self.encoder.width, settings) for layout in settings.towers)
        self.register_buffer("mean_image", torch.full((3, image_size, image_size), 0.5))

    def given(self, clauses: Sequence[Term]) -> Energy:
        """The energy of image i under clause i. The conditions are worked out once, for a whole chain."""
        condition = self.encoder(clauses)
        modulations = [tower.get_submodule("modulate")(condition) for tower in self.towers]

        def energy(images: Tensor) -> Tensor:
            seen = self._inputs(images)
            energies = []
            for level, (tower, modulation) in enumerate(zip(self.towers, modulations, strict=True)):
                seen = halve(seen) if level else seen
                energies.append(tower(seen, modulation))
            return self._settings.output_gain * torch.stack(energies).sum(0)

        return energy

    def composed(self, clauses: Sequence[Term], count: int) -> Energy:
        """The sum over all `clauses` for each of `count` images, from one pass of the network."""
        each = self.given([*clauses] * count)
        return lambda images: each(images.repeat_interleave(len(clauses), 0)).view(count, -1).sum(1)

    def _inputs(self, images: Tensor) -> Tensor:
        if self._settings.input_gain:
            images = self._settings.input_gain * (images - self.mean_image)
        if self._settings.coordinates:
            ramp = torch.linspace(-2, 2, images.shape[-1], device=images.device).expand_as(images[:, :1])
            images = torch.cat([images, ramp, ramp.mT], 1)
        return images.contiguous(memory_format=torch.channels_last)


def halve(images: Tensor) -> Tensor:
    """A [1, 2, 1] blur with stride 2."""
    taps = images.new_tensor([0.25, 0.5, 0.25])
    kernel = torch.outer(taps, taps).expand(images.shape[1], 1, 3, 3)
    return functional.conv2d(functional.pad(images, (1, 1, 1, 1), "reflect"), kernel, stride=2, groups=images.shape[1])
