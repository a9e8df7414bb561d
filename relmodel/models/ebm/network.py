"""E(image | clause): towers that read the image at full, half and quarter size."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from datagen.core.errors import require, require_range
from datagen.core.vocabulary import Vocabulary
from relmodel.core.layers import channels_last
from relmodel.models.ebm.blocks import (
    Block,
    ConditionalBlock,
    DownBlock,
    Layer,
    SelfAttention,
    normalized_layer,
    plain_layer,
)
from relmodel.training.clauses import Term
from relmodel.training.relation_encoder import Encoder, LearnedEncoder

Energy = Callable[[Tensor], Tensor]
"""Images (batch, 3, size, size) in [0, 1] to one number each, or to one for each of their clauses."""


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
    def __init__(
        self, layout: str, condition_width: int, settings: NetworkSettings, normalized: Layer = normalized_layer
    ) -> None:
        super().__init__()
        inputs, layer = 5 if settings.coordinates else 3, normalized if settings.normalize else plain_layer
        steps = [(name[0], int(name[1:])) for name in layout.split()]
        width, stride = steps[0][1], settings.stem_stride
        border = (stride + 1) // 2  # Every pixel is read equally often, or samples would show a grid.
        self.stem = nn.Sequential(nn.Conv2d(inputs, width, stride + 2 * border, stride, border), nn.SiLU())
        blocks: list[Block] = []
        for kind, after in steps:
            require(kind != "A" or after == width, f"Attention keeps the width: write A{width} in {layout!r}.")
            conditional = DownBlock if kind == "D" else ConditionalBlock
            blocks.append(SelfAttention(width) if kind == "A" else conditional(width, after, layer))
            width = after
        self.blocks = nn.ModuleList(blocks)
        self.shares = [block.modulation_width for block in blocks]
        self.modulate = nn.Linear(condition_width, sum(self.shares))
        self.head = nn.Linear(width, 1)
        if not settings.normalize:
            # PyTorch's own start shrinks the signal at each layer, which leaves learning on a long plateau.
            for each in self.modules():
                if isinstance(each, nn.Conv2d) and each.bias is not None:
                    nn.init.kaiming_uniform_(each.weight, a=0.7)
                    nn.init.zeros_(each.bias)

    def forward(self, images: Tensor, modulation: Tensor) -> Tensor:
        features = self.stem(images)
        for block, share in zip(self.blocks, modulation.split(self.shares, 1), strict=True):
            features = block(features, share)
        # Energies are compared with one another, which takes more digits than bfloat16 has.
        with torch.autocast(images.device.type, enabled=False):
            return self.head(features.mean((2, 3), dtype=self.head.weight.dtype))[:, 0]


class EnergyNetwork(nn.Module):
    mean_image: Tensor

    def __init__(
        self, settings: NetworkSettings, vocabulary: Vocabulary, image_size: int, encoder: Encoder | None = None
    ) -> None:
        super().__init__()
        self.settings = settings
        self.encoder = encoder or LearnedEncoder(vocabulary, settings.attribute_width, settings.condition_width)
        self.towers = nn.ModuleList(Tower(layout, self.encoder.width, settings) for layout in settings.towers)
        self.register_buffer("mean_image", torch.full((3, image_size, image_size), 0.5))

    def given(self, clauses: Sequence[Term]) -> Energy:
        """Returns a function from images to energies (clauses,). The images take the clauses in equal shares."""
        modulations = self.modulations(clauses)
        return lambda images: self.through(self.towers, self.pyramid(images), modulations)

    def modulations(self, clauses: Sequence[Term]) -> list[Tensor]:
        """Returns each tower's FiLM gains and biases, (clauses, parameters)."""
        condition = self.encoder(clauses)
        return [tower.get_submodule("modulate")(condition) for tower in self.towers]

    def pyramid(self, images: Tensor) -> list[Tensor]:
        """Returns each tower's input: the images at full size, half size, and so on."""
        if self.settings.input_gain:
            images = self.settings.input_gain * (images - self.mean_image)
        if self.settings.coordinates:
            ramp = torch.linspace(-2, 2, images.shape[-1], device=images.device).expand_as(images[:, :1])
            images = torch.cat([images, ramp, ramp.mT], 1)
        levels = [images]
        while len(levels) < len(self.towers):
            levels.append(halve(levels[-1]))
        return levels

    def through(self, towers: Iterable[nn.Module], pyramid: Sequence[Tensor], modulations: Sequence[Tensor]) -> Tensor:
        parts = zip(towers, pyramid, modulations, strict=True)
        energies = [tower(channels_last(seen), modulation) for tower, seen, modulation in parts]
        return self.settings.output_gain * torch.stack(energies).sum(0)


def halve(images: Tensor) -> Tensor:
    """A [1, 2, 1] blur with stride 2, as two blurs of [1, 1]."""
    return functional.avg_pool2d(functional.avg_pool2d(functional.pad(images, (1, 1, 1, 1), "reflect"), 2, 1), 2)
