"""Ranking descriptions of a photograph, beside the detector's own pass with two queries."""

import itertools
from functools import partial

import numpy as np
import torch
from PIL import Image

from relmodel.benchmarks.timing import Row, Timer, Workload
from relmodel.core.model import Model
from relmodel.core.not_found import gathering_not_found
from relmodel.core.open_vocabulary import OWL_VIT, QUERY, open_vocabulary_detector

_COUNTS = (2, 200, 1000)
_NOUNS = ("cup", "laptop", "book", "chair", "dog", "cat", "person", "bottle", "table", "lamp", "plant", "phone")
_RELATIONS = ("left of", "right of", "above", "below", "in front of", "behind", "on", "near")


def bench_photos(timer: Timer, model: Model) -> list[Row]:
    """Each call gets new noise for a picture, since the model keeps the last one's encoding. The texts repeat."""
    rng, detector = np.random.default_rng(0), open_vocabulary_detector(OWL_VIT, timer.device)
    texts = [f"a {a} {relation} a {b}" for a, b in itertools.permutations(_NOUNS, 2) for relation in _RELATIONS]

    def picture() -> np.ndarray:
        return rng.integers(0, 256, (480, 640, 3), np.uint8)

    def rank(count: int) -> None:
        model.retrieve(picture(), texts[:count])

    @torch.no_grad()
    def own_pass() -> None:
        queries = [[QUERY.format(noun) for noun in _NOUNS[:2]]]
        inputs = detector.processor(text=queries, images=Image.fromarray(picture()), return_tensors="pt")
        detector.network(**inputs.to(timer.device))

    baseline = Workload(own_pass)
    workloads = {f"photos, {count:,} candidates": (Workload(partial(rank, count)), baseline) for count in _COUNTS}
    with gathering_not_found():
        rows = timer.compare_all("s/picture", workloads, in_float32=True)
    return [row | {"candidates": count, "cost": 1 / row["speedup"]} for row, count in zip(rows, _COUNTS, strict=True)]
