"""No code knows "near", and the data has only boxes."""

import numpy as np
import pytest

import relmodel
from support.patches import NEAR, centers, patches

NEAR_TEXT, FAR_TEXT = "a red patch near a blue patch", "a red patch not near a blue patch"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return patches(tmp_path_factory.mktemp("patches"), {"train": 250, "test": 60})


@pytest.fixture(scope="module")
def model(data, tmp_path_factory):
    return relmodel.load(relmodel.train(data, tmp_path_factory.mktemp("run"), preset="tiny", steps=400, device="cpu"))


def are_near(picture):
    """None unless both show."""
    found = centers(picture)
    return bool(np.linalg.norm(found["red"] - found["blue"]) < NEAR) if {"red", "blue"} <= found.keys() else None


@pytest.fixture
def pictures(data):
    return [scene.image for scene in data["test"] if are_near(scene.image) is not None]


@pytest.mark.parametrize(("text", "wanted"), [(NEAR_TEXT, True), (FAR_TEXT, False)])
def test_generation_obeys_it(model, text, wanted):
    assert [are_near(picture) for picture in model.generate(text, 40)].count(wanted) >= 36


def test_retrieval_reads_it(model, pictures):
    hits = [
        (model.retrieve(each, [NEAR_TEXT, FAR_TEXT])[0].description == NEAR_TEXT) == are_near(each) for each in pictures
    ]
    assert np.mean(hits) >= 0.85


def test_editing_obeys_it(model, pictures):
    far = [picture for picture in pictures if not are_near(picture)][:15]
    assert [are_near(model.edit(picture, NEAR_TEXT)) for picture in far].count(True) >= 11


def test_a_model_from_boxes_takes_pins(model):
    pictures, layouts = model.pinned({"the red patch": (0.3, 0.7)}).sample_with_layouts(NEAR_TEXT, range(8))
    assert [are_near(picture) for picture in pictures].count(True) >= 6
    for red, _ in (layout["objects"] for layout in layouts):
        assert red["position"] is None
        assert np.reshape(red["box"], (2, 2)).mean(0) == pytest.approx((0.3, 0.7), abs=0.05)
