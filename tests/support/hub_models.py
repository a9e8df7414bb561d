"""Small models of transformers with random weights, in folders as the hub has them."""

import string

import torch

_SPECIAL = ["<pad>", "<end>", "<image>", "<fake_token_around_image>", "<global-img>", "<end_of_utterance>"]
_TEMPLATE = "User:{% for p in messages[0].content %}{{ '<image>' if p.type == 'image' else p.text }}{% endfor %} Reply:"
_LAYERS = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
_VISION = _LAYERS | {"image_size": 16, "patch_size": 4}
_CROP = {"size": {"shortest_edge": 16}, "crop_size": {"height": 16, "width": 16}}


def small_model(kind, folder):
    """`kind` is "idefics3", "llava" or "clip". Its tokens are single characters."""
    import tokenizers
    import transformers as t

    characters = {token: index for index, token in enumerate([*_SPECIAL, *string.printable])}
    backend = tokenizers.Tokenizer(tokenizers.models.BPE(characters, []))
    backend.add_special_tokens(_SPECIAL)
    if kind == "clip":
        backend.post_processor = tokenizers.processors.TemplateProcessing("$A <end>", special_tokens=[("<end>", 1)])
    tokenizer = t.PreTrainedTokenizerFast(tokenizer_object=backend, pad_token="<pad>", eos_token="<end>")
    text = _LAYERS | {"vocab_size": len(characters), "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 1}
    text |= {"max_position_embeddings": 512, "initializer_range": 0.5}
    parts = {"text_config": text | {"model_type": "llama"}, "image_token_id": 2, "pad_token_id": 0}
    torch.manual_seed(0)
    if kind == "idefics3":
        config = t.Idefics3Config(**parts, vision_config=_VISION, scale_factor=2)
        network = t.Idefics3ForConditionalGeneration(config)
        pictures = t.Idefics3ImageProcessor(size={"longest_edge": 32}, max_image_size={"longest_edge": 16})
        processor = t.Idefics3Processor(pictures, tokenizer, image_seq_len=4, chat_template=_TEMPLATE)
    elif kind == "llava":
        config = t.LlavaConfig(**parts, vision_config=_VISION | {"model_type": "clip_vision_model"})
        network = t.LlavaForConditionalGeneration(config)
        options = {"patch_size": 4, "vision_feature_select_strategy": "default", "num_additional_image_tokens": 1}
        processor = t.LlavaProcessor(t.CLIPImageProcessor(**_CROP), tokenizer, chat_template=_TEMPLATE, **options)
    else:
        network = t.CLIPModel(t.CLIPConfig(text_config=text, vision_config=_VISION, projection_dim=16))
        processor = t.CLIPProcessor(t.CLIPImageProcessor(**_CROP), tokenizer)
    network.save_pretrained(folder)
    processor.save_pretrained(folder)
    return f"hf:{folder}"
