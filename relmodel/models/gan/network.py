"""The parts of a baseline that sampling needs: the condition, the generator, and any classifier."""

import torch
from torch import Tensor, nn

from datagen.core.vocabulary import Vocabulary
from relmodel.models.gan.classifier import RelationClassifier
from relmodel.models.gan.conditions import new_condition
from relmodel.models.gan.generator import Generator
from relmodel.models.gan.settings import GanSettings, GuidedSettings


class GanNetwork(nn.Module):
    middle: Tensor  # The picture that the generator's 0 stands for.

    def __init__(self, settings: GanSettings, vocabulary: Vocabulary) -> None:
        super().__init__()
        self._gain, self.condition = settings.input_gain or 2.0, new_condition(settings, vocabulary)
        self.generator = Generator(settings, self.condition.width)
        self.classifier = (
            RelationClassifier(vocabulary, settings.classifier_width) if isinstance(settings, GuidedSettings) else None
        )
        self.register_buffer("middle", torch.full((3, settings.image_size, settings.image_size), 0.5))

    def scaled(self, images: Tensor) -> Tensor:
        """From [0, 1] to what the networks work on."""
        return self._gain * (images - self.middle)

    def unscaled(self, values: Tensor) -> Tensor:
        return values / self._gain + self.middle
