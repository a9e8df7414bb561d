"""Open-vocabulary detectors from `transformers`: encode a picture once, then look for any phrases in it."""

import functools
import importlib.util
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from datagen.core.errors import RelcError, require
from relmodel.core.boxes import from_centers

OWL_VIT = "google/owlvit-base-patch32"
QUERY = "a photo of a {}"  # Whatever the phrase's first letter, as in VISOR.
# Above these overlaps, two boxes show one object: those of one noun, and those of any nouns.
SAME_NOUN_IOU, SAME_OBJECT_IOU = 0.4, 0.7
_TEXT_BATCH_SIZE = 64
_MOST_CACHED_QUERIES = 20_000
_ABSENT_LOGIT = -30.0


class Encoding(NamedTuple):
    """What a detector computes from a picture before it reads any phrase."""

    tensor: Tensor  # OWL's feature map (rows, columns, width), or Grounding DINO's normalised pixels.
    size: tuple[int, int]  # The picture's width and height.


class Proposals(NamedTuple):
    """Every box that a detector proposes, with no threshold and no NMS. The tensors are float32 and on the CPU."""

    boxes: Tensor  # (boxes, 4): x0, y0, x1, y1 as shares of the picture. They may reach a little outside it.
    logits: Tensor  # (boxes, phrases). The sigmoid is the detector's score.
    features: Tensor  # (boxes, width)


class OpenVocabularyDetector:
    """A frozen detector. `open_vocabulary_detector` loads one."""

    def __init__(self, name: str, network: Any, processor: Any) -> None:
        self.name, self.network, self.processor = name, network.eval().requires_grad_(False), processor

    @property
    def feature_width(self) -> int:
        raise NotImplementedError

    def encode(self, pixels: np.ndarray) -> Encoding:
        """The costly part, for a uint8 picture (height, width, 3)."""
        raise NotImplementedError

    def detect(self, encoding: Encoding, phrases: Sequence[str]) -> Proposals:
        """Phrases have no article, as in "red cup". There must be at least one."""
        raise NotImplementedError

    def _pixel_values(self, pixels: np.ndarray) -> Tensor:
        prepared = self.processor.image_processor(images=Image.fromarray(pixels), return_tensors="pt")
        return prepared["pixel_values"].to(self.network.device)


class Owl(OpenVocabularyDetector):
    """OWL-ViT (Minderer et al., 2022) and OWLv2 (2023). Their boxes and features do not depend on the phrases."""

    def __init__(self, name: str, network: Any, processor: Any) -> None:
        super().__init__(name, network, processor)
        self._queries: dict[str, Tensor] = {}

    @property
    def feature_width(self) -> int:
        return self.network.config.vision_config.hidden_size

    @torch.no_grad()
    def encode(self, pixels: np.ndarray) -> Encoding:
        feature_map = self.network.image_embedder(self._pixel_values(pixels))[0]
        return Encoding(feature_map[0], (pixels.shape[1], pixels.shape[0]))

    @torch.no_grad()
    def detect(self, encoding: Encoding, phrases: Sequence[str]) -> Proposals:
        feature_map = encoding.tensor[None]
        features = feature_map.flatten(1, 2)
        boxes = from_centers(*self.network.box_predictor(features, feature_map)[0].cpu().chunk(2, -1))
        if self.network.config.model_type == "owlv2":  # It pads a picture to a square, at the right or the bottom.
            boxes = boxes * max(encoding.size) / torch.tensor(encoding.size * 2)
        logits = self.network.class_predictor(features, self._query_embeddings(phrases)[None])[0]
        return Proposals(boxes, logits[0].cpu(), features[0].cpu())

    def _query_embeddings(self, phrases: Sequence[str]) -> Tensor:
        """(phrases, width). Each phrase is encoded once, however many pictures it is looked for in."""
        if len(self._queries) > _MOST_CACHED_QUERIES:
            self._queries.clear()
        towers = getattr(self.network, self.network.config.model_type)
        length = self.network.config.text_config.max_position_embeddings
        new = sorted(set(phrases) - set(self._queries), key=lambda phrase: (len(phrase), phrase))
        for start in range(0, len(new), _TEXT_BATCH_SIZE):
            some = new[start : start + _TEXT_BATCH_SIZE]
            texts = [QUERY.format(phrase) for phrase in some]
            tokens = self.processor.tokenizer(
                texts, padding=True, truncation=True, max_length=length, return_tensors="pt"
            ).to(self.network.device)
            pooled = towers.text_model(input_ids=tokens["input_ids"], attention_mask=tokens["attention_mask"])[1]
            self._queries.update(zip(some, towers.text_projection(pooled), strict=True))
        return torch.stack([self._queries[phrase] for phrase in phrases])


class GroundingDino(OpenVocabularyDetector):
    """Grounding DINO (Liu et al., 2023). It fuses text and picture early, so each `detect` is a whole pass."""

    @property
    def feature_width(self) -> int:
        return self.network.config.d_model

    def encode(self, pixels: np.ndarray) -> Encoding:
        return Encoding(self._pixel_values(pixels)[0], (pixels.shape[1], pixels.shape[0]))

    @torch.no_grad()
    def detect(self, encoding: Encoding, phrases: Sequence[str]) -> Proposals:
        parts = []
        for tokens, spans in self._captions(phrases):
            input_ids = torch.tensor([tokens], device=self.network.device)
            outputs = self.network(pixel_values=encoding.tensor[None], input_ids=input_ids)
            by_token = outputs.logits[0].cpu()
            logits = torch.full((len(by_token), len(phrases)), _ABSENT_LOGIT)
            for index, span in spans.items():
                logits[:, index] = by_token[:, span].amax(1)
            boxes = from_centers(*outputs.pred_boxes[0].cpu().chunk(2, -1))
            parts.append((boxes, logits, outputs.last_hidden_state[0].cpu()))
        return Proposals(*(torch.cat(tensors) for tensors in zip(*parts, strict=True)))

    def _captions(self, phrases: Sequence[str]) -> Iterator[tuple[list[int], dict[int, slice]]]:
        """The tokens of texts such as "cup. laptop." that fit the network, and where each phrase lies in them."""
        tokenizer, limit = self.processor.tokenizer, self.network.config.max_text_len
        tokens, spans = [tokenizer.cls_token_id], dict[int, slice]()
        for index, phrase in enumerate(phrases):
            *words, period = tokenizer(f"{phrase}.", add_special_tokens=False)["input_ids"][-(limit - 2) :]
            if len(tokens) + len(words) + 2 > limit:
                yield [*tokens, tokenizer.sep_token_id], spans
                tokens, spans = [tokenizer.cls_token_id], {}
            spans[index] = slice(len(tokens), len(tokens) + len(words))
            tokens = [*tokens, *words, period]
        yield [*tokens, tokenizer.sep_token_id], spans


_DETECTORS = {"owlvit": Owl, "owlv2": Owl, "grounding-dino": GroundingDino}


@contextmanager
def loading_detector(name: str) -> Iterator[Any]:
    """Gives the `transformers` module, and turns a failure to load `name` with it into a message."""
    remedy = "Run: pip install transformers timm"
    require(importlib.util.find_spec("transformers"), f"The detector {name} needs transformers. {remedy}")
    import transformers

    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        with torch.random.fork_rng(devices=[]):
            yield transformers
    except RelcError:
        raise
    except (OSError, ImportError, RuntimeError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0][:200].rstrip(".")
        raise RelcError(
            f"The detector {name} could not be loaded from the Hugging Face hub or from a folder ({cause}). "
            f"Run `hf download {name}` where the hub can be reached, or name a folder that holds it."
        ) from None


@functools.lru_cache(1)
def open_vocabulary_detector(name: str, device: torch.device) -> OpenVocabularyDetector:
    """An OWL-ViT, OWLv2 or Grounding DINO, by its name on the Hugging Face hub or by its folder."""
    with loading_detector(name) as transformers:
        kind = transformers.AutoConfig.from_pretrained(name).model_type
        require(kind in _DETECTORS, f"{name} is a {kind} model. Name an OWL-ViT, an OWLv2 or a Grounding DINO.")
        network = transformers.AutoModelForZeroShotObjectDetection.from_pretrained(name, use_safetensors=True)
        processor = transformers.AutoProcessor.from_pretrained(name)
    return _DETECTORS[kind](name, network.float().to(device), processor)
