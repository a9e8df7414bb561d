from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

import relmodel
from support.commands import refusal, relc
from support.squares import COLORS

MODELS = ["stylegan2", "stylegan2-clip", "stylegan2-clip-multi", "scene-graph-gan"]


@pytest.fixture(scope="module")
def one_square(tmp_path_factory):
    """Each picture is one coloured square on gray."""
    folder, rng, rows = tmp_path_factory.mktemp("one-square"), np.random.default_rng(0), ["image,description"]
    for index, name in enumerate(list(COLORS) * 60):
        pixels, (x, y) = np.full((16, 16, 3), 128, np.uint8), rng.integers(2, 7, 2)
        pixels[y : y + 8, x : x + 8] = COLORS[name]
        Image.fromarray(pixels).save(folder / f"{index}.png")
        rows.append(f"{index}.png,a {name} square")
    (folder / "list.csv").write_text("\n".join(rows))
    relc("data", "import", "captions", folder, "--out", folder / "set")
    return folder / "set"


def train(data, model, clip, steps, out="run"):
    text_model = clip if "clip" in model else None
    return relmodel.train(data, out, model=model, text_model=text_model, preset="tiny", steps=steps, device="cpu")


def shown(picture):
    """The colour that covers the most pixels, if that is at least half a square."""
    leads = picture - np.sort(picture.astype(int))[..., 1:2]
    areas = {name: (leads[..., np.argmax(color)] > 80).sum() for name, color in COLORS.items()}
    return max(areas, key=areas.get) if max(areas.values()) >= 32 else None


@pytest.mark.parametrize("model", MODELS[1:])
def test_a_conditional_model_draws_and_edits_to_the_colour_asked_for(one_square, clip, model):
    # Each processor rounds its way to other weights. With fewer steps, some of them still draw faint squares.
    trained = relmodel.load(train(one_square, model, clip, 600), "cpu")
    for name in COLORS:
        pictures = trained.generate(f"a {name} square", 30)
        assert np.mean([shown(picture) == name for picture in pictures]) >= 0.9
        assert np.abs(pictures[17].astype(int) - trained.generate(f"a {name} square", seed=17)[0]).max() <= 1
    assert shown(trained.edit(pictures[0], "a red square")) == "red" != name


def test_the_classifier_steers_the_unconditional_model(one_square):
    Path("c.toml").write_text("search = { steps = 20 }")
    run = relmodel.train(one_square, "run", model="stylegan2", preset="tiny", steps=250, config="c.toml", device="cpu")
    trained = relmodel.load(run, "cpu")
    hits = [shown(each) == name for name in COLORS for each in trained.generate(f"a {name} square", 64)]
    # Unsteered, a seed draws one picture for all colours, so a third at most. Steered, some stick in a local minimum.
    assert np.mean(hits) > 0.45


@pytest.mark.parametrize("model", ["stylegan2", "scene-graph-gan"])
def test_a_resumed_run_equals_an_unbroken_one(toy, model):
    train(toy, model, None, 2, "broken")
    runs = (train(toy, model, None, 4, out) for out in ("broken", "whole"))
    torch.testing.assert_close(*(load_file(run / "state.safetensors") for run in runs))
    assert "cannot negate" in refusal("generate", "a red square not left of a blue square", "--run", "whole")
