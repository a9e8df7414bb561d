"""The relation classifier that guides the unconditional model. It shares nothing with the judges."""

import random
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.resnet import BasicBlock

from datagen.core.vocabulary import Vocabulary
from datagen.language.description import Clause
from datagen.store.rows import Labels
from relmodel.core.layers import channels_last, mlp
from relmodel.training.clauses import Dropout, is_true, negative_clauses, true_clause
from relmodel.training.relation_encoder import LearnedEncoder

_WORD_WIDTH = 16


class RelationClassifier(nn.Module):
    """A ResNet-18 with a stem for small pictures, which also reads each pixel's place."""

    def __init__(self, vocabulary: Vocabulary, width: int) -> None:
        super().__init__()
        self._vocabulary = vocabulary
        stages: list[nn.Module] = [nn.Conv2d(5, width, 4, 2, 1, bias=False), nn.BatchNorm2d(width), nn.ReLU()]
        for stage in range(4):
            before, after = width << max(0, stage - 1), width << stage
            # The pooling is the stride. A narrow 1 x 1 convolution with a stride of its own can crash on the CPU.
            skip = nn.Sequential(nn.AvgPool2d(1, 2), nn.Conv2d(before, after, 1, bias=False), nn.BatchNorm2d(after))
            stages += [
                BasicBlock(before, after, 2, skip) if stage else BasicBlock(before, after),
                BasicBlock(after, after),
            ]
        self.trunk, self.clauses = nn.Sequential(*stages), LearnedEncoder(vocabulary, _WORD_WIDTH, 2 * width)
        self.seen = nn.Linear(8 * width, 8 * width)
        self.wanted = nn.Sequential(mlp(self.clauses.width, 8 * width), nn.Linear(8 * width, 8 * width))
        self.head = nn.Sequential(mlp(8 * width, 8 * width), nn.Linear(8 * width, 1))

    def forward(self, images: Tensor, clauses: Sequence[Clause]) -> Tensor:
        """Logits (pictures, clauses of each). The pictures take the clauses in equal shares."""
        ramp = torch.linspace(-1, 1, images.shape[-1], device=images.device).expand_as(images[:, :1])
        seen = self.seen(self.trunk(channels_last(torch.cat([images, ramp, ramp.mT], 1))).mean((2, 3)))
        return self.head(seen[:, None] * self.wanted(self.clauses(clauses)).unflatten(0, (len(images), -1)))[..., 0]

    def loss(self, images: Tensor, scenes: Sequence[Labels], rng: random.Random) -> Tensor:
        """Each picture meets two true clauses and their negatives."""
        true = [true_clause(scene, Dropout(), rng) for scene in scenes for _ in range(2)]
        clauses = [each for own in true for each in (own, *negative_clauses(own, true, self._vocabulary, rng))]
        logits = self(images, clauses)
        holds = [
            is_true(clause, scenes[index // logits.shape[1]], self._vocabulary) for index, clause in enumerate(clauses)
        ]
        return functional.binary_cross_entropy_with_logits(logits.flatten(), logits.new_tensor(holds))
