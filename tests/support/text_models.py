"""A small CLIP with random weights, in the folder layout of open_clip."""

import json

import torch
from safetensors.torch import save_file

_CONFIG = {
    "embed_dim": 32,
    "vision_cfg": {"image_size": 32, "layers": 1, "width": 64, "patch_size": 16},
    "text_cfg": {"context_length": 77, "vocab_size": 49408, "width": 32, "heads": 2, "layers": 1},
}


def small_clip(folder):
    import open_clip

    torch.manual_seed(0)
    save_file(open_clip.CLIP(**_CONFIG).state_dict(), folder / "open_clip_model.safetensors")
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": _CONFIG, "preprocess_cfg": {}}))
    return str(folder)
