"""Our wrapper against the pass that `transformers` itself makes, on tiny random detectors."""

import importlib.util

import numpy as np
import pytest
import torch
from PIL import Image

from datagen import RelcError
from relmodel.core.open_vocabulary import QUERY, open_vocabulary_detector
from relmodel.evaluation.cache import ResultCache
from relmodel.evaluation.protocols.perception import CocoPerception
from support.commands import relc_json
from support.detectors import small_detr, small_grounding_dino, small_owl

pytest.importorskip("transformers")

CPU = torch.device("cpu")
PIXELS = np.random.default_rng(0).integers(0, 256, (30, 60, 3), np.uint8)


@pytest.mark.parametrize(("family", "scale"), [("OwlViT", (1, 1)), ("Owlv2", (1, 2))])
def test_owl_gives_the_librarys_boxes_and_scores_from_one_encoding(tmp_path, family, scale):
    detector, phrases = open_vocabulary_detector(small_owl(tmp_path, family), CPU), ["stop sign", "dog"]
    encoding = detector.encode(PIXELS)
    detector.detect(encoding, ["dog", "cat"])  # "dog" is cached from a batch with other padding.
    boxes, logits, features = detector.detect(encoding, phrases)
    queries = [[QUERY.format(phrase) for phrase in phrases]]
    outputs = detector.network(**detector.processor(text=queries, images=Image.fromarray(PIXELS), return_tensors="pt"))
    torch.testing.assert_close(logits, outputs.logits[0], atol=1e-4, rtol=1e-4)
    # OWLv2 pads this picture to twice its height.
    torch.testing.assert_close((boxes[:, :2] + boxes[:, 2:]) / 2, outputs.pred_boxes[0, :, :2] * torch.tensor(scale))
    assert features.shape == (16, detector.feature_width)
    assert (logits[:, 0] - logits[:, 1]).abs().max() > 1e-3


def test_grounding_dino_scores_a_phrase_by_its_best_token_and_splits_long_lists(tmp_path):
    detector = open_vocabulary_detector(small_grounding_dino(tmp_path), CPU)
    boxes, logits, features = detector.detect(detector.encode(PIXELS), ["stop sign", "dog", "cat"])
    inputs = detector.processor(text="stop sign. dog.", images=Image.fromarray(PIXELS), return_tensors="pt")
    by_token = detector.network(**inputs).logits[0]
    torch.testing.assert_close(logits[:6, :2], torch.stack([by_token[:, 1:3].amax(1), by_token[:, 4]], 1))
    assert (boxes.shape, features.shape) == ((12, 4), (12, detector.feature_width))
    assert logits[:6, 2].max() < -20 < logits[6:, 2].min()


def test_a_coco_detector_is_read_under_genevals_names(tmp_path):
    perception = CocoPerception(small_detr(tmp_path, ["mouse", "remote", "dog"]), CPU, ResultCache())
    theirs, ours = (
        perception.detect(PIXELS, each) for each in (["computer mouse", "tv remote", "dog"], ["mouse", "remote", "dog"])
    )
    assert theirs.scores.count_nonzero(1).tolist() == [1] * 6
    assert torch.equal(theirs.scores, ours.scores)
    assert theirs.boxes.abs().max() < 1.5
    with pytest.raises(RelcError, match=r"no class 'dogs'. Did you mean 'dog'"):
        perception.detect(PIXELS, ["dogs"])
    with pytest.raises(RelcError, match=r"is a detr model. Name an OWL-ViT"):
        open_vocabulary_detector(str(tmp_path), CPU)


def test_the_benchmark_times_both_passes(tmp_path, monkeypatch):
    detector = open_vocabulary_detector(small_owl(tmp_path), CPU)
    for module in ("relmodel.benchmarks.photos", "relmodel.models.photos.model"):
        monkeypatch.setattr(f"{module}.open_vocabulary_detector", lambda *_: detector)
    monkeypatch.setattr("relmodel.benchmarks.photos._COUNTS", (2, 20))
    monkeypatch.setattr("relmodel.benchmarks.timing._CPU_MATRIX_SIDE", 64)
    result = relc_json("bench", "photos", "--n", 1, "--device", "cpu")
    assert [row["candidates"] for row in result["results"]] == [2, 20]
    assert all(row["cost"] == pytest.approx(row["ours"] / row["baseline"]) for row in result["results"])


def test_the_message_says_what_to_install_or_download(tmp_path, monkeypatch):
    with pytest.raises(RelcError, match=r"could not be loaded.*hf download"):
        open_vocabulary_detector(str(tmp_path), CPU)
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(RelcError, match="pip install transformers"):
        open_vocabulary_detector(str(tmp_path), CPU)
