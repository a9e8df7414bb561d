"""How far two sets of pictures lie apart in the features of DINOv2 (Oquab et al., 2023)."""

import functools
import importlib.util
import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch

from datagen.core.errors import RelcError, require
from datagen.core.pictures import resize
from relmodel.core.calls import public_call
from relmodel.training.batches import to_images

NETWORK = "facebook/dinov2-small"
_SIDE = 126  # Nine patches: the nearest to our pictures' own size.
_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_BATCH_SIZE = 32


@functools.cache
def feature_network(device: torch.device) -> Any:
    require(importlib.util.find_spec("transformers"), "it needs transformers. Run: pip install transformers")
    import transformers

    transformers.logging.disable_progress_bar()
    try:
        return transformers.AutoModel.from_pretrained(NETWORK, use_safetensors=True).to(device).eval()
    except OSError:
        raise RelcError(f"{NETWORK} is not in the Hugging Face cache and could not be downloaded.") from None


@public_call
@torch.no_grad()
def features(pictures: Iterable[np.ndarray], device: torch.device) -> np.ndarray:
    """(pictures, 384): the class token."""
    mean, std = torch.tensor([_MEAN, _STD])[..., None, None]
    resized, parts = (resize(pixels, (_SIDE, _SIDE)) for pixels in pictures), []
    while some := list(itertools.islice(resized, _BATCH_SIZE)):
        images = ((to_images(some) - mean) / std).to(device)
        parts.append(feature_network(device)(pixel_values=images).pooler_output.cpu())
    return torch.cat(parts).double().numpy()


def frechet_distance(one: np.ndarray, other: np.ndarray) -> float:
    """The squared Fréchet distance, as in FID, between Gaussians fitted to two sets of features (pictures, width)."""
    first, second = (np.atleast_2d(np.cov(rows, rowvar=False)) for rows in (one, other))
    shared = np.sqrt(np.linalg.eigvals(first @ second).real.clip(0)).sum()
    return max(0.0, float(np.square(one.mean(0) - other.mean(0)).sum() + np.trace(first + second) - 2 * shared))


def kernel_distance(one: np.ndarray, other: np.ndarray) -> float:
    """KID: the unbiased squared MMD under the kernel (x . y / width + 1) ** 3. Near zero it may be negative."""

    def kernel(products: np.ndarray) -> float:
        return float(((products / one.shape[1] + 1) ** 3).sum())

    def total(rows: np.ndarray, columns: np.ndarray) -> float:
        return sum(kernel(rows[first : first + 512] @ columns.T) for first in range(0, len(rows), 512))

    def within(rows: np.ndarray) -> float:
        return (total(rows, rows) - kernel(np.square(rows).sum(1))) / len(rows) / (len(rows) - 1)

    return within(one) + within(other) - 2 * total(one, other) / len(one) / len(other)
