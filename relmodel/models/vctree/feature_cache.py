"""What a frozen open-vocabulary detector makes of a photograph. It is computed once, and kept on disk for all runs.

A file is named by a hash of the pixels, so the same photograph is found again under any name and in any data set.
"""

import functools
import hashlib
import json
import logging
import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from datagen.core.errors import RelcError, require
from relmodel.core.open_vocabulary import QUERY, Encoding, Owl, Proposals, open_vocabulary_detector
from relmodel.core.tensor_files import read_tensors, write_tensors

_VERSION = 1  # Of what the files hold.
_SPARE_BYTES = 2 * 10**9  # The cache leaves this much of its disk free.
_log = logging.getLogger("relc")


def cache_folder() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "relc"
    return Path(os.environ.get("RELC_CACHE") or usual).expanduser() / "features"


def load_owl(model: str, device: torch.device) -> Owl:
    detector = open_vocabulary_detector(model, device)
    require(isinstance(detector, Owl), f"A parser needs an OWL-ViT or an OWLv2 as detector.owl, and {model} is not.")
    assert isinstance(detector, Owl)
    return detector


class FeatureCache:
    """A photograph has one file of features, which are costly, and a small one of boxes and logits for these nouns."""

    def __init__(self, model: str, nouns: Sequence[str]) -> None:
        self._model, self._nouns = model, sorted(nouns)
        self._columns = [self._nouns.index(noun) for noun in nouns]
        self.folder = cache_folder() / _digest(json.dumps([_VERSION, _identity(model)]).encode())
        self._nouns_digest = _digest(json.dumps([QUERY, *self._nouns]).encode())

    def proposals(self, pixels: np.ndarray, device: torch.device) -> Proposals:
        """On the CPU, with float16 features. The detector is loaded, on `device`, only if a file is missing."""
        features_path, proposals_path = self._paths(pixels)

        def encode() -> dict[str, Tensor]:
            return {"features": load_owl(self._model, device).encode(pixels).tensor.half().cpu()}

        features = _cached(features_path, encode)["features"]

        def detect() -> dict[str, Tensor]:
            encoding = Encoding(features.to(device).float(), (pixels.shape[1], pixels.shape[0]))
            boxes, logits, _ = load_owl(self._model, device).detect(encoding, self._nouns)
            return {"boxes": boxes, "logits": logits.half()}

        found = _cached(proposals_path, detect)
        return Proposals(found["boxes"], found["logits"][:, self._columns].float(), features.flatten(0, 1))

    def _paths(self, pixels: np.ndarray) -> tuple[Path, Path]:
        name = _digest(str(pixels.shape).encode() + pixels.tobytes())
        folder = self.folder / name[:2]
        return folder / f"{name}.safetensors", folder / f"{name}-{self._nouns_digest}.safetensors"


def _cached(path: Path, compute: Callable[[], dict[str, Tensor]]) -> dict[str, Tensor]:
    with suppress(RelcError, OSError):  # A missing or damaged file is made anew.
        return read_tensors(path, "")[0]
    tensors = compute()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if shutil.disk_usage(path.parent).free < _SPARE_BYTES:
            _warn_once(cache_folder(), "its disk is nearly full")
        else:
            write_tensors(path, tensors, {})
    except OSError as error:
        _warn_once(cache_folder(), error.strerror)
    return tensors


@functools.cache
def _warn_once(folder: Path, cause: str) -> None:
    _log.warning(
        "Features cannot be kept in %s (%s), so they will be computed again. Set RELC_CACHE to another folder.",
        folder,
        cause,
    )


def _identity(model: str) -> object:
    """A name on the hub stands for its weights. A folder's files may be replaced."""
    if not (folder := Path(model)).is_dir():
        return model
    files = sorted(path for path in folder.resolve().iterdir() if path.is_file())
    return [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
