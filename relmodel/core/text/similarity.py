"""The retrieval baseline: CLIP's own similarity of a picture and a text, with no training."""

from collections.abc import Sequence

import torch

from relmodel.core.model import Match, Model, Picture, ranked, to_pixels
from relmodel.core.text.models import Clip, text_model


class Similarity(Model):
    def __init__(self, name: str, device: torch.device) -> None:
        clip = text_model(name, device)
        assert isinstance(clip, Clip)
        self._clip = clip

    def retrieve(self, image: Picture, descriptions: Sequence[str]) -> list[Match]:
        similarities = self._clip.features(descriptions) @ self._clip.picture_features(to_pixels(image))
        return ranked(descriptions, (-similarities).tolist())
