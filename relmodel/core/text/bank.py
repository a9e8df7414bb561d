"""The features of all texts that a run trains on. They are computed once, and stored with it."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from datagen.core.errors import require_range
from datagen.core.progress import Progress
from relmodel.core.devices import upload
from relmodel.core.tensor_files import read_tensors, write_tensors
from relmodel.core.text.models import CLIP, text_model

BANK_NAME = "text.safetensors"
_MOST_CACHED = 50_000  # Other texts, while a model is in use.
_LEAST_VARIANCE = 0.002  # As a share of the whole. Weaker directions are not blown up further.


@dataclass(frozen=True, kw_only=True)
class TextSettings:
    model: str = CLIP
    width: int = 64  # Features are turned to this many principal directions of the training texts, and whitened.
    per_scene: int = 1  # Sentences. The paper's data has one for each picture.

    def __post_init__(self) -> None:
        require_range("width", self.width, 1, 4096)
        require_range("per_scene", self.per_scene, 1, 100)


class TextBank:
    """Whitened principal components (PCA) of the training texts' features. Any other text needs the text model."""

    def __init__(self, settings: TextSettings, tensors: dict[str, Tensor]) -> None:
        self._settings, self._tensors = settings, tensors
        self._rows = {key: row for row, key in enumerate(tensors["keys"].tolist())}
        self._others: dict[str, Tensor] = {}

    @classmethod
    def computed(
        cls, settings: TextSettings, texts: Iterable[str], whiten: bool, device: torch.device, progress: Progress
    ) -> "TextBank":
        model, distinct = text_model(settings.model, device), sorted(set(texts))
        raw = model.features(distinct, progress).double()
        centered = raw - raw.mean(0)
        variances, directions = (
            each.flip(-1)[..., : settings.width] for each in torch.linalg.eigh(centered.T @ centered)
        )
        scales = (len(raw) / (variances + _LEAST_VARIANCE * variances.sum() + 1e-6)).sqrt()
        projection = functional.pad(directions * scales**whiten, (0, settings.width - len(scales)))
        projection = projection / (centered @ projection).square().mean().sqrt().clamp(min=1e-3)
        tensors = {
            "mean": raw.mean(0).float(),
            "projection": projection.float(),
            "features": (centered @ projection).half(),
        }
        return cls(settings, tensors | {"keys": torch.tensor(list(map(_key, distinct)))})

    @classmethod
    def read(cls, settings: TextSettings, folder: Path) -> "TextBank":
        return cls(settings, read_tensors(folder / BANK_NAME, "Restore it from a copy, or train anew.")[0])

    def write(self, folder: Path) -> None:
        write_tensors(folder / BANK_NAME, self._tensors, {})

    def __contains__(self, text: str) -> bool:
        return _key(text) in self._rows

    def features(self, texts: Sequence[str], device: torch.device) -> Tensor:
        """(texts, settings.width)."""
        if len(self._others) > _MOST_CACHED:
            self._others.clear()
        if new := sorted({text for text in texts if text not in self} - self._others.keys()):
            raw = text_model(self._settings.model, device).features(new)
            self._others |= zip(new, ((raw - self._tensors["mean"]) @ self._tensors["projection"]).half(), strict=True)
        stored = self._tensors["features"]
        rows = [self._others[text] if text in self._others else stored[self._rows[_key(text)]] for text in texts]
        return upload(torch.stack([row.float() for row in rows]), device)


def _key(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode(errors="replace")).digest()[:8], signed=True)
