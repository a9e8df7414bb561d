import numpy as np
import pytest
from PIL import Image

import relmodel
from datagen import RelcError

FIRST, SECOND = "a red square left of a blue square", "a green object right of a red square"


@pytest.fixture
def model(toy_run, monkeypatch):
    monkeypatch.setattr("relmodel.core.devices.has_bfloat16", lambda device: False)
    return relmodel.load(toy_run, "cpu")


def test_a_picture_depends_on_its_seed_and_not_on_its_batch(model):
    together, alone = model.generate(FIRST, n=3, seed=5), model.generate(FIRST, seed=7)
    assert (together.shape, together.dtype) == ((3, 16, 16, 3), np.uint8)
    assert np.abs(together[2].astype(int) - alone[0]).max() <= 1
    assert np.abs(together[1].astype(int) - alone[0]).mean() > 5


def test_energies_add_and_a_repeat_counts_once(model, toy):
    images = [scene.image for scene in toy["test"][:3]]
    both = model.energy(images, f"{FIRST} and {SECOND} and {FIRST}")
    assert both == pytest.approx(model.energy(images, FIRST) + model.energy(images, SECOND), abs=1e-5)


def test_retrieve_sorts_by_energy(model, toy):
    image, texts = toy["test"][0].image, [FIRST, SECOND, f"{FIRST}; {SECOND}", "a square"]
    matches = model.retrieve(Image.fromarray(image), texts)
    assert [match.energy for match in matches] == sorted(match.energy for match in matches)
    assert dict(matches) == pytest.approx({text: model.energy(image, text)[0] for text in texts}, abs=1e-5)


def test_an_edit_lowers_the_energy_and_keeps_the_size(model, toy):
    image = toy["test"][0].image
    assert model.energy(model.edit(image, FIRST), FIRST) < model.energy(image, FIRST)
    assert model.edit(np.zeros((30, 50), np.uint8), FIRST).shape == (30, 50, 3)


def test_a_contradiction_is_scored_but_not_drawn(model, toy):
    image, text = toy["test"][0].image, f"{FIRST} and the blue square left of the red square"
    assert np.isfinite(model.retrieve(image, [text])[0].energy)
    for attempt in (lambda: model.generate(text), lambda: model.edit(image, text)):
        with pytest.raises(RelcError, match="cannot hold"):
            attempt()


def test_what_only_the_grounded_model_does_is_refused(model, toy):
    image, denial = toy["test"][0].image, "a red square not left of a blue square"
    for attempt in (
        lambda: model.generate(denial),
        lambda: model.edit(image, denial),
        lambda: model.energy(image, denial),
    ):
        with pytest.raises(RelcError, match="cannot negate"):
            attempt()
