"""Pretrained text models, by their name on the Hugging Face hub or by their folder."""

import functools
import importlib.util
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from datagen.core.errors import RelcError, require
from datagen.core.progress import Progress, unwatched

CLIP = "timm/vit_base_patch32_clip_224.openai"  # OpenAI's ViT-B/32, as in the paper.
_BATCH_SIZE = 64


def is_clip(name: str) -> bool:
    """Everything but a model of sentence-transformers is read with open_clip."""
    return not (name.startswith("sentence-transformers/") or (Path(name) / "modules.json").is_file())


def short_name(name: str) -> str:
    """For tables. Only OpenAI's weights are called CLIP."""
    return "CLIP" if name == CLIP else Path(name).name


class TextModel:
    network: Any

    @torch.no_grad()
    def features(self, texts: Sequence[str], progress: Progress = unwatched) -> Tensor:
        """(texts, width), of unit length and on the CPU. Batches hold texts of like length, to save padding."""
        order, parts = torch.tensor(list(map(len, texts))).argsort(stable=True), list[Tensor]()
        for some in order.split(_BATCH_SIZE):
            progress(_BATCH_SIZE * len(parts), len(texts))
            parts.append(self._encode([texts[index] for index in some.tolist()]).float().cpu())
        return torch.nn.functional.normalize(torch.cat(parts)[order.argsort()], dim=1)

    def _encode(self, texts: list[str]) -> Tensor:
        raise NotImplementedError


class Clip(TextModel):
    def __init__(self, name: str, device: torch.device) -> None:
        require(importlib.util.find_spec("open_clip"), "CLIP needs open_clip. Run: pip install open_clip_torch")
        import open_clip

        source = f"local-dir:{name}" if Path(name).is_dir() else f"hf-hub:{name}"
        has_weights = not Path(name).is_dir() or any(Path(name).glob("*.safetensors"))
        require(has_weights, f"{name} has no weights in a .safetensors file.")  # open_clip would make up random ones.
        network, self._prepare = open_clip.create_model_from_pretrained(source, device=device)
        self.network, self._tokenize, self._device = network.eval(), open_clip.get_tokenizer(source), device

    @torch.no_grad()
    def picture_features(self, pixels: np.ndarray) -> Tensor:
        image = self._prepare(Image.fromarray(pixels))[None].to(self._device)
        return self.network.encode_image(image, normalize=True)[0].float().cpu()

    def _encode(self, texts: list[str]) -> Tensor:
        network, tokens = self.network, self._tokenize(texts).to(self._device)
        if getattr(network, "attn_mask", None) is None or network.text_pool_type != "argmax":
            return network.encode_text(tokens)
        # No word sees a later one, so the padding, which is most of the work, can be left out.
        length = int(tokens.argmax(1).max()) + 1
        shortened = {"positional_embedding": network.positional_embedding[:length]}
        shortened["attn_mask"] = network.attn_mask[:length, :length]
        outputs = torch.func.functional_call(network, shortened, kwargs={"text": tokens[:, :length]})
        return outputs["text_features"] if isinstance(outputs, dict) else outputs[1]


class SentenceModel(TextModel):
    """A model of sentence-transformers, with mean pooling over the tokens."""

    def __init__(self, name: str, device: torch.device) -> None:
        require(importlib.util.find_spec("transformers"), f"{name} needs transformers. Run: pip install transformers")
        import transformers

        transformers.logging.disable_progress_bar()
        self._tokenize = transformers.AutoTokenizer.from_pretrained(name)
        self.network = transformers.AutoModel.from_pretrained(name, use_safetensors=True).to(device).eval()

    def _encode(self, texts: list[str]) -> Tensor:
        tokens = self._tokenize(texts, padding=True, truncation=True, return_tensors="pt").to(self.network.device)
        return (self.network(**tokens).last_hidden_state * tokens["attention_mask"][..., None]).sum(1)


@functools.lru_cache(2)
def text_model(name: str, device: torch.device) -> TextModel:
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        with torch.random.fork_rng(devices=[]):
            return (Clip if is_clip(name) else SentenceModel)(name, device)
    except RelcError:
        raise
    except (OSError, RuntimeError, ValueError) as error:
        raise RelcError(
            f"The text model {name} could not be loaded from the Hugging Face hub or from a folder "
            f"({str(error).splitlines()[0][:200].rstrip('.')}). Name another with --text-model."
        ) from None
