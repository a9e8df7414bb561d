import gc
import itertools
import tracemalloc
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.spatial import ConvexHull

from datagen import RelcError
from datagen.language.description import Phrase
from datagen.language.logic import holds
from datagen.worlds import settling
from datagen.worlds.catalog import load_config
from datagen.worlds.recipe import Output, Recipe
from datagen.worlds.rejection import Rejected
from datagen.worlds.sampling import candidate_scenes


def scenes(recipe, count, split="train"):
    return [next(candidate_scenes(recipe, split, index, Counter())) for index in range(count)]


def vertices(recipe, thing):
    return recipe.mesh(thing.design).hull_of(thing)


def overlap(first, second):
    """The diameter of the largest ball inside both convex hulls; negative if they are apart."""
    planes = np.concatenate([ConvexHull(points).equations for points in (first, second)])
    solution = linprog([0, 0, 0, -1], np.c_[planes[:, :3], np.ones(len(planes))], -planes[:, 3], bounds=(None, None))
    return 2 * solution.x[3]


def test_a_scene_follows_from_seed_split_and_index():
    recipe, other_seed = (Recipe(load_config("clevr"), Output(seed)) for seed in (0, 1))
    assert scenes(recipe, 5) == scenes(Recipe(load_config("clevr")), 5)
    drawn = [*scenes(recipe, 5), *scenes(recipe, 5, "val"), *scenes(recipe, 5, "test"), *scenes(other_seed, 5)]
    assert len({scene.objects for scene in drawn}) == 20


def test_clevr_is_balanced_and_half_stacked():
    drawn = scenes(Recipe(load_config("clevr")), 300)
    counts = Counter(len(scene.objects) for scene in drawn)
    assert sorted(counts) == [1, 2, 3, 4, 5] and min(counts.values()) > 40
    assert 0.4 < np.mean([any(p == "above" for _, p, _ in scene.relations) for scene in drawn]) < 0.6


@pytest.mark.parametrize("world", ["clevr", "igibson", "blocks", "zeroshot"])
def test_objects_rest_on_something_and_stay_apart(blender, world):
    recipe = Recipe(load_config(world))
    for scene in scenes(recipe, 12, "test"):
        hulls = [vertices(recipe, thing) for thing in scene.objects]
        for index, (thing, hull) in enumerate(zip(scene.objects, hulls, strict=True)):
            under = [hulls[b][:, 2].max() for a, p, b in scene.relations if (a, p) == (index, "above")]
            assert abs(hull[:, 2].min() - max(under, default=0)) < 0.01 * 2 * max(thing.extent)
            seen = scene.camera.project(hull, recipe.world.size)
            assert seen[:, :2].min() >= 0 and seen[:, :2].max() <= 128
        assert all(overlap(a, b) < 0.01 for a, b in itertools.combinations(hulls, 2))


def test_physics_carries_nothing_from_scene_to_scene(blender):
    recipe = Recipe(load_config("zeroshot"))
    assert next(candidate_scenes(recipe, "test", 3, Counter())) == scenes(recipe, 4, "test")[3]


def test_physics_tells_a_stable_tower_from_one_that_falls(blender):
    recipe = Recipe(load_config("blocks"))
    block = replace(scenes(recipe, 1)[0].objects[0], rotation=(0, 0, 0, 1))
    bottom = replace(block, position=(0, 0, 0.5))
    settling.require_balanced(recipe, [bottom, replace(block, position=(0.3, 0, 1.5))])
    with pytest.raises(Rejected, match="toppled"):
        settling.require_balanced(recipe, [bottom, replace(block, position=(0.6, 0, 1.5))])


def test_zeroshot_is_tuned_on_other_objects_than_it_tests(blender):
    recipe = Recipe(load_config("zeroshot"))
    val, test = (scenes(recipe, 12, split) for split in ("val", "test"))
    assert {thing.shape for scene in val for thing in scene.objects} == {"mug", "lamp", "chair"}
    assert {thing.shape for scene in test for thing in scene.objects} == {"truck", "toy", "boot"}
    assert all(len({thing.color for thing in scene.objects}) == len(scene.objects) for scene in test)


@pytest.mark.parametrize(
    "where",
    [
        "a red cube left of a sphere and the sphere behind a metal cylinder",
        "a cube above a ball and the ball above a cylinder and a blue object left of the cube",
        "a cube left of another cube",
        "a red cube not behind a blue sphere and the cube not above the sphere",
    ],
)
def test_where_holds_in_every_scene(where):
    recipe = Recipe(load_config("clevr"), Output(where=where))
    assert all(holds(recipe.wanted, scene.objects, scene.relations) for scene in scenes(recipe, 25))


def test_held_out_pairs_occur_in_the_test_split_alone():
    Path("cogent.toml").write_text('hold_out = [{ shape = "cube", color = "red" }]')
    recipe, red_cube = Recipe(load_config("clevr", "cogent.toml")), Phrase(color="red", shape="cube")
    shares = {
        split: np.mean([any(map(red_cube.fits, scene.objects)) for scene in scenes(recipe, 60, split)])
        for split in ("train", "val", "test")
    }
    assert shares == {"train": 0, "val": 0, "test": 1}


def test_the_v1_look_has_clevrs_layout():
    drawn = scenes(Recipe(load_config(None, "clevr-v1")), 40)
    assert {len(scene.objects) for scene in drawn} == set(range(3, 11))
    assert {round(thing.position[2], 3) for scene in drawn for thing in scene.objects} == {0.35, 0.7}
    assert all(len(scene.relations) == 2 * len(scene.objects) * (len(scene.objects) - 1) for scene in drawn)


def test_a_crowd_that_cannot_fit_names_the_constraint():
    with pytest.raises(RelcError, match=r"'no room'.*Lower --objects"):
        scenes(Recipe(replace(load_config("clevr"), objects=(60, 60))), 1)


def test_physics_keeps_nothing_of_a_scene(blender):
    recipe = Recipe(load_config("blocks"))
    scenes(recipe, 10)
    tracemalloc.start()
    scenes(recipe, 10)
    gc.collect()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 150_000  # Leaked vertex lists would come to over 700,000 bytes.
