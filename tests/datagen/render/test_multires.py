"""The backdrop at a lower resolution, against the whole picture at full resolution."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import datagen
from datagen.worlds.catalog import load_config
from datagen.worlds.recipe import Output, Recipe
from support.commands import refusal

ON_AN_EDGE = 2  # Pixels. The width of the filter moves the ray through a centre by a thousandth of a pixel.


def build(folder, n=6, config="", **options):
    (path := folder.with_suffix(".toml")).write_text(config)
    options = {"size": (128, 96), "val_n": 0, "test_n": 0, "workers": 1} | options
    return datagen.build("clevr", n, folder, config=path, **options)


@pytest.fixture(scope="module")
def sets(blender, tmp_path_factory):
    folder = tmp_path_factory.mktemp("multires")
    return build(folder / "coarse", depth=True), build(folder / "fine", config="samples = 24", depth=True)


def test_only_the_colours_differ_from_a_finer_render(sets):
    for coarse, fine in zip(*(each["train"] for each in sets), strict=True):
        assert [each.position for each in coarse.objects] == [each.position for each in fine.objects]
        assert (coarse.mask != fine.mask).sum() <= ON_AN_EDGE
        assert (np.abs(coarse.depth - fine.depth) > 0.01).sum() <= ON_AN_EDGE
        assert 35 < -10 * np.log10(np.mean((coarse.image / 255 - fine.image / 255) ** 2)) < 60
    assert sets[0].manifest.look == sets[1].manifest.look


def test_a_picture_depends_neither_on_earlier_scenes_nor_on_depth(sets, tmp_path):
    build(tmp_path / "parts", n=3)
    for whole, resumed in zip(sets[0]["train"], build(tmp_path / "parts")["train"], strict=True):
        assert np.array_equal(whole.image, resumed.image)


def test_a_set_begun_without_it_goes_on_without_it(blender, tmp_path):
    unbroken = build(tmp_path / "unbroken", n=3, config="multires = false")
    build(tmp_path / "begun", n=1, config="multires = false")
    assert "multires" not in json.loads((tmp_path / "begun/manifest.json").read_text())["config"]["world"]
    for expected, scene in zip(unbroken["train"], build(tmp_path / "begun", n=3)["train"], strict=True):
        assert np.array_equal(expected.image, scene.image)


def test_objects_at_the_edge_or_around_the_camera_keep_their_masks(blender, tmp_path):
    world = "camera = { position = [1.2, -1.2, 1.0], fov = 80 }\nlayout = { in_frame = false, min_visible = 0.0 }\n"
    coarse, fine = build(tmp_path / "coarse", config=world + "multires = {}"), build(tmp_path / "fine", config=world)
    assert any(scene.mask[[0, -1]].any() or scene.mask[:, [0, -1]].any() for scene in fine["train"])
    for one, other in zip(coarse["train"], fine["train"], strict=True):
        assert (one.mask != other.mask).sum() <= ON_AN_EDGE


@pytest.mark.parametrize(
    ("config", "applies"),
    [
        ("objects = [2, 8]", True),
        ("samples = 32", False),
        ("props.floor.material.texture = 'planks'", False),
        ("lights.key.size = 1", False),
        ("lights.key.size = 30\nmultires.samples = 8", True),
        ("size = [64, 64]", False),
    ],
)
def test_it_is_inherited_only_where_the_backdrop_stays_plain(config, applies):
    Path("world.toml").write_text(config)
    recipe = Recipe(load_config("clevr", "world.toml"))
    assert ("multires" in recipe.settings["world"]) == bool(recipe.multires) == applies
    assert not replace(recipe, output=Output(quality="reference")).multires


def test_a_bad_scale_is_named():
    Path("world.toml").write_text("multires.backdrop_scale = 4")
    assert "backdrop_scale" in refusal("datagen", "clevr", "--config", "world.toml")
