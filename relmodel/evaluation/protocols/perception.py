"""What the protocols see in a picture: boxes and colours. Each answer is cached by the picture's content."""

import functools
import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from datagen.core.errors import require, suggest
from relmodel.core.open_vocabulary import loading_detector, open_vocabulary_detector
from relmodel.core.text.models import CLIP, text_model
from relmodel.evaluation.cache import ResultCache

_LEAST_SCORE = 0.02  # Of a box that is stored. It is below every protocol's threshold.
_COLOR_QUERIES = ("a photo of a {color} {noun}", "a photo of a {color}-colored {noun}", "a photo of a {color} object")
# GenEval and the checkpoints of the hub spell some of COCO's classes in their own ways.
_COCO_SPELLINGS = {
    "computermouse": "mouse",
    "computerkeyboard": "keyboard",
    "tvremote": "remote",
    "tvmonitor": "tv",
    "motorbike": "motorcycle",
    "aeroplane": "airplane",
    "sofa": "couch",
    "hairdryer": "hairdrier",
}


class Detections(NamedTuple):
    boxes: Tensor  # (boxes, 4): x0, y0, x1, y1 as shares of the picture
    scores: Tensor  # (boxes, phrases), from 0 to 1


class Perception:
    """A network is loaded when the cache first lacks one of its answers."""

    def __init__(self, detector: str, device: torch.device, cache: ResultCache) -> None:
        self.detector, self._device, self._cache = detector, device, cache
        self._color_features: dict[tuple[str, str], Tensor] = {}

    def detect(self, pixels: np.ndarray, phrases: Sequence[str]) -> Detections:
        def compute() -> bytes:
            boxes, scores = self._detect(pixels, phrases)
            return torch.cat([boxes, scores], 1)[scores.amax(1) > _LEAST_SCORE].numpy().astype("<f4").tobytes()

        stored = self._cache.get(["boxes", self.detector, _digest(pixels), list(phrases)], compute)
        table = torch.from_numpy(np.frombuffer(stored, "<f4").astype(np.float32).reshape(-1, 4 + len(phrases)))
        return Detections(table[:, :4], table[:, 4:])

    def color(self, pixels: np.ndarray, box: Tensor, noun: str, colors: Sequence[str]) -> str:
        """CLIP's zero-shot choice among `colors`, on the crop of the box."""
        height, width, _ = pixels.shape
        x0, y0, x1, y1 = (box.clamp(0, 1) * torch.tensor([width, height] * 2)).round().int().tolist()
        x0, y0 = min(x0, width - 1), min(y0, height - 1)
        crop = pixels[y0 : max(y1, y0 + 1), x0 : max(x1, x0 + 1)]
        key: list[object] = ["color", CLIP, _digest(crop), noun, list(colors)]
        return self._cache.get(key, lambda: self._choose_color(crop, noun, colors).encode()).decode()

    def _detect(self, pixels: np.ndarray, phrases: Sequence[str]) -> Detections:
        raise NotImplementedError

    def _choose_color(self, crop: np.ndarray, noun: str, colors: Sequence[str]) -> str:
        clip: Any = text_model(CLIP, self._device)
        for color in colors:
            if (color, noun) not in self._color_features:
                features = clip.features([query.format(color=color, noun=noun) for query in _COLOR_QUERIES])
                self._color_features[color, noun] = functional.normalize(features.mean(0), dim=0)
        classes = torch.stack([self._color_features[color, noun] for color in colors])
        return colors[int((classes @ clip.picture_features(crop)).argmax())]


class OpenVocabularyPerception(Perception):
    def _detect(self, pixels: np.ndarray, phrases: Sequence[str]) -> Detections:
        detector = open_vocabulary_detector(self.detector, self._device)
        boxes, logits, _ = detector.detect(detector.encode(pixels), phrases)
        return Detections(boxes, logits.sigmoid())


class CocoPerception(Perception):
    """A detector of `transformers` with a fixed list of classes, such as DETR. Each box has one class."""

    @torch.no_grad()
    def _detect(self, pixels: np.ndarray, phrases: Sequence[str]) -> Detections:
        network, processor = self._loaded
        names = list(network.config.id2label.values())
        known = set(map(_class_key, names))
        for phrase in (phrase for phrase in phrases if _class_key(phrase) not in known):
            require(False, f"The detector {self.detector} has no class {phrase!r}. {suggest(phrase, names)}")
        outputs = network(**processor(images=Image.fromarray(pixels), return_tensors="pt").to(self._device))
        (found,) = processor.post_process_object_detection(outputs, threshold=_LEAST_SCORE)
        classes = [_class_key(network.config.id2label[label]) for label in found["labels"].tolist()]
        is_of = torch.tensor([[each == _class_key(phrase) for phrase in phrases] for each in classes])
        return Detections(found["boxes"].cpu(), found["scores"].cpu()[:, None] * is_of.view(-1, len(phrases)))

    @functools.cached_property
    def _loaded(self) -> tuple[Any, Any]:
        with loading_detector(self.detector) as transformers:
            network = transformers.AutoModelForObjectDetection.from_pretrained(self.detector, use_safetensors=True)
            processor = transformers.AutoImageProcessor.from_pretrained(self.detector)
        return network.float().to(self._device).eval(), processor


def _class_key(name: str) -> str:
    joined = "".join(filter(str.isalnum, name.lower()))
    return _COCO_SPELLINGS.get(joined, joined)


def _digest(pixels: np.ndarray) -> str:
    return f"{pixels.shape} {hashlib.sha256(pixels.tobytes()).hexdigest()}"
