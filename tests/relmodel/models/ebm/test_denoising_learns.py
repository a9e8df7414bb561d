"""A small denoising run on plain files, each with one caption."""

import itertools

import numpy as np
import pytest
from PIL import Image

import relmodel
from support.commands import relc

COLORS = {
    "red": (200, 60, 60),
    "green": (60, 200, 60),
    "blue": (60, 60, 200),
    "yellow": (200, 200, 60),
    "cyan": (60, 200, 200),
    "purple": (200, 60, 200),
}
SIDE, SQUARE = 32, 6
SMALL = {"image_size": SIDE, "batch_size": 16, "average_decay": 0.97, "denoising": {"widths": [16, 32, 32]}}
TEXT = "a red square left of a blue square"


def drawn(colors, rng):
    """Squares of these colours, in this order from the left."""
    pixels = np.full((SIDE, SIDE, 3), 128, np.uint8)
    for color, slot in zip(colors, sorted(rng.choice(4, len(colors), replace=False)), strict=True):
        x, y = 8 * slot + rng.integers(3), rng.integers(SIDE - SQUARE)
        pixels[y : y + SQUARE, x : x + SQUARE] = COLORS[color]
    return pixels


def is_in_order(picture, colors):
    shown = [np.abs(picture.astype(int) - COLORS[name]).max(-1) < 40 for name in colors]
    if any(mask.sum() < SQUARE**2 / 3 for mask in shown):
        return False
    return bool(np.all(np.diff([np.nonzero(mask)[1].mean() for mask in shown]) > 0))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder, rng, rows = tmp_path_factory.mktemp("captioned"), np.random.default_rng(0), ["image,description"]
    for index in range(1000):
        colors = rng.permutation(list(COLORS))[: rng.integers(2, 4)]
        Image.fromarray(drawn(colors, rng)).save(folder / f"{index}.png")
        a, b = rng.choice(len(colors), 2, replace=False)
        rows.append(f"{index}.png,a {colors[a]} square {'left' if a < b else 'right'} of a {colors[b]} square")
    (folder / "captions.csv").write_text("\n".join(rows))
    relc("data", "import", "captions", folder, "--out", folder / "set")
    options = {"model": "ebm", "preset": "cpu", "steps": 500, "config": SMALL, "device": "cpu"}
    return relmodel.load(relmodel.train(folder / "set", folder / "run", **options), "cpu")


def test_it_composes_relations_that_it_has_only_seen_singly(model):
    text, hits = "a {0} square left of a {1} square and a {2} square right of the {1} square", []
    for colors in itertools.permutations(["red", "cyan", "blue"]):
        hits += [is_in_order(each, colors) for each in model.generate(text.format(*colors), 12)]
    assert np.mean(hits) >= 0.6  # With the right colours in any order, a sixth would pass.


def test_it_tells_a_relation_from_its_flip(model):
    rng = np.random.default_rng(1)
    pictures = [drawn(["red", "green", "blue"][:: 1 + index % 2], rng) for index in range(60)]
    assert np.mean(model.energy(pictures, TEXT) < model.energy(pictures, TEXT.replace("left", "right"))) >= 0.95


def test_an_edit_reverses_a_relation(model):
    rng = np.random.default_rng(2)
    edits = [model.edit(drawn(["blue", "red"], rng), TEXT, seed) for seed in range(16)]
    assert np.mean([is_in_order(each, ["red", "blue"]) for each in edits]) >= 0.6


def test_energies_add_and_retrieval_goes_by_them(model):
    picture, texts = drawn(["red", "blue"], np.random.default_rng(3)), [TEXT, "a green square right of a cyan square"]
    energies = {text: model.energy(picture, text)[0] for text in texts}
    energies[" and ".join(texts)] = sum(energies.values())
    assert dict(model.retrieve(picture, list(energies))) == pytest.approx(energies, abs=1e-3)


def test_a_picture_depends_on_its_seed_and_not_on_its_batch(model, monkeypatch):
    monkeypatch.setattr("relmodel.core.devices.has_bfloat16", lambda device: False)
    together, alone = model.generate(TEXT, n=4, seed=5).astype(int), model.generate(TEXT, seed=7)
    assert np.abs(together[2] - alone[0]).max() <= 2
    assert np.abs(together - alone).mean() > 2
