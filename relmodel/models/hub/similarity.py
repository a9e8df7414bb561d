"""CLIP-like models. A description's energy is minus its similarity to the picture."""

from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from relmodel.core.model import Match, Model, Picture, ranked, to_pixels
from relmodel.core.text.models import Clip

_MAX_KEPT_TEXTS = 50_000


class OpenClipModel(Model):
    def __init__(self, name: str, device: torch.device) -> None:
        self._clip = Clip(name, device)
        self.network = self._clip.network
        self._features: dict[str, Tensor] = {}  # Many pictures meet the same captions.

    def retrieve(self, image: Picture, descriptions: Sequence[str]) -> list[Match]:
        if len(self._features) > _MAX_KEPT_TEXTS:
            self._features.clear()
        if new := [text for text in dict.fromkeys(map(str, descriptions)) if text not in self._features]:
            self._features.update(zip(new, self._clip.features(new), strict=True))
        texts = torch.stack([self._features[text] for text in descriptions])
        return ranked(descriptions, (-texts @ self._clip.picture_features(to_pixels(image))).tolist())


class TransformersClipModel(Model):
    def __init__(self, network: Any, processor: Any) -> None:
        self.network, self._processor = network, processor

    @torch.no_grad()
    def retrieve(self, image: Picture, descriptions: Sequence[str]) -> list[Match]:
        # SigLIP reads a text at its last position, and so has to be padded as in its training.
        is_siglip = self.network.config.model_type.startswith("siglip")
        length = self.network.config.text_config.max_position_embeddings if is_siglip else None
        inputs = self._processor(
            text=list(map(str, descriptions)),
            images=[Image.fromarray(to_pixels(image))],
            padding="max_length" if is_siglip else True,
            max_length=length,
            truncation=True,
            return_tensors="pt",
        )
        logits = self.network(**inputs.to(self.network.device, self.network.dtype)).logits_per_image
        return ranked(descriptions, (-logits[0]).tolist())
