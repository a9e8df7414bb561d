"""Chat vision models of transformers. They reply by greedy decoding, and each question is a conversation of its own."""

import functools
import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from relmodel.core.model import Model, Picture, to_pixels

_DECODING = {"max_new_tokens": 24, "do_sample": False, "num_beams": 1}
# Types whose attention is plainly causal, with one position for each token, so that prompts can share a prefix.
_SHARES_PREFIX = ("idefics3", "smolvlm", "llava")


class ChatModel(Model):
    def __init__(self, network: Any, processor: Any) -> None:
        self.network, self._processor = network, processor
        if hasattr(processor.image_processor, "do_image_splitting"):
            processor.image_processor.do_image_splitting = False  # It would enlarge a picture to make 17 tiles of it.

    def ask(self, image: Picture, question: str) -> str:
        return self.ask_each(image, [question])[0]

    @torch.no_grad()
    def ask_each(self, image: Picture, questions: Sequence[str]) -> list[str]:
        """A reply to each question. The picture is encoded once."""
        picture = Image.fromarray(to_pixels(image))
        if len(questions) > 1 and self.network.config.model_type in _SHARES_PREFIX:
            return self._replies_after_prefix(picture, questions)
        with _first_image_features(self.network.base_model):
            return [self._replies(**self._inputs(picture, question))[0] for question in questions]

    def _replies_after_prefix(self, picture: Image.Image, questions: Sequence[str]) -> list[str]:
        """Runs the prompt up to the picture's end once, and goes on from that KV cache with all questions at once."""
        from transformers import DynamicCache

        tokenizer, image_token = self._processor.tokenizer, self.network.config.image_token_id
        prompts = [self._processor.apply_chat_template(_chat(each), add_generation_prompt=True) for each in questions]
        tokens = tokenizer(prompts, add_special_tokens=False).input_ids
        endings = [torch.tensor(each[each.index(image_token) + 1 :], device=self.network.device) for each in tokens]

        inputs = self._inputs(picture, questions[0])
        prefix = inputs["input_ids"][:, : -len(endings[0])]
        pixels = {name: value for name, value in inputs.items() if name.startswith(("pixel_", "image_"))}
        keyword = "cache" if "cache" in inspect.signature(self.network.forward).parameters else "past_key_values"
        cache = DynamicCache()
        self.network(input_ids=prefix, **pixels, **{keyword: cache}, use_cache=True, logits_to_keep=1)
        cache.batch_repeat_interleave(len(questions))

        padded = pad_sequence(endings, batch_first=True, padding_value=-1, padding_side="left")
        rows = torch.cat([prefix.expand(len(questions), -1), padded], 1)
        filled = rows.where(rows >= 0, tokenizer.pad_token_id or 0)
        return self._replies(filled, attention_mask=(rows >= 0).long(), **{keyword: cache})

    def _inputs(self, picture: Image.Image, question: str) -> Any:
        inputs = self._processor.apply_chat_template(
            _chat(question, image=picture),
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        )
        return inputs.to(self.network.device, self.network.dtype)

    def _replies(self, input_ids: Tensor, **inputs: Any) -> list[str]:
        tokens = self.network.generate(input_ids=input_ids, **inputs, **_DECODING)
        start = 0 if self.network.config.is_encoder_decoder else input_ids.shape[1]
        return [text.strip() for text in self._processor.batch_decode(tokens[:, start:], skip_special_tokens=True)]


def _chat(question: str, **picture: Image.Image) -> list[dict[str, Any]]:
    return [{"role": "user", "content": [{"type": "image", **picture}, {"type": "text", "text": question}]}]


@contextmanager
def _first_image_features(network: Any) -> Iterator[None]:
    """Within it, the network's vision encoder runs once, and every later call gets that result."""
    if not hasattr(network, "get_image_features"):
        yield
        return
    encode, kept = network.get_image_features, list[Any]()

    @functools.wraps(encode)
    def encode_once(*args: Any, **kwargs: Any) -> Any:
        if not kept:
            kept.append(encode(*args, **kwargs))
        return kept[0]

    network.get_image_features = encode_once
    try:
        yield
    finally:
        del network.get_image_features
