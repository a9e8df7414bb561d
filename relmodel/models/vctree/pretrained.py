"""For photographs: a detector and a backbone, loaded by name. They stay frozen, and a run does not store them."""

import functools
import importlib.util
from typing import Any

import torch
from torch import Tensor

from datagen.core.errors import RelcError, require
from relmodel.core.boxes import from_centers

_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@functools.cache
def backbone(name: str) -> Any:
    return _loaded("MODEL_FOR_BACKBONE_MAPPING", name, out_indices=[-2])


@functools.cache
def _detector(name: str) -> Any:
    return _loaded("MODEL_FOR_OBJECT_DETECTION_MAPPING", name)


@torch.no_grad()
def feature_maps(name: str, images: Tensor) -> Tensor:
    return backbone(name).to(images.device)(_normalized(images)).feature_maps[0]


@torch.no_grad()
def proposals(name: str, images: Tensor) -> tuple[Tensor, Tensor]:
    """Boxes (images, queries, 4), and the probability (images, queries) that each holds any object."""
    outputs = _detector(name).to(images.device)(pixel_values=_normalized(images))
    return from_centers(*outputs.pred_boxes.chunk(2, -1)), 1 - outputs.logits.softmax(-1)[..., -1]


def _normalized(images: Tensor) -> Tensor:
    mean, std = images.new_tensor([_MEAN, _STD])[..., None, None]
    return (images - mean) / std


def _loaded(classes: str, name: str, **options: Any) -> Any:
    """`classes` names a table of transformers. Its AutoBackbone would ask the hub about a folder, too."""
    is_installed = all(map(importlib.util.find_spec, ("transformers", "timm")))
    require(is_installed, "Photographs need transformers and timm. In relc's folder, run: pip install '.[photos]'")
    import transformers

    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()  # It lists the classifier's weights, which a backbone does not use.
    try:
        kind = getattr(transformers, classes)[type(transformers.AutoConfig.from_pretrained(name))]
        with torch.random.fork_rng(devices=[]):
            return kind.from_pretrained(name, use_safetensors=True, **options).eval()
    except KeyError:
        raise RelcError(f"{name} is the wrong kind of network for this setting.") from None
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise RelcError(f"{name} could not be loaded from the Hugging Face hub or from a folder: {cause}") from None
