"""Requests that random placement rarely meets."""

import itertools
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from datagen.language.logic import holds
from datagen.worlds import sampling
from datagen.worlds.catalog import load_config
from datagen.worlds.outlines import Footprint
from datagen.worlds.placement import is_in_frame
from datagen.worlds.recipe import Output, Recipe
from datagen.worlds.sampling import candidate_scenes

COLORS = ("red", "blue", "green", "gray", "cyan", "yellow", "purple")
CHAIN = " and ".join(f"a {a} object left of a {b} object" for a, b in itertools.pairwise(COLORS))


@pytest.mark.parametrize(("objects", "where"), [((12, 16), None), ((7, 7), CHAIN)])
def test_a_scene_that_random_placement_misses_is_still_laid_out(monkeypatch, objects, where):
    monkeypatch.setattr(sampling, "_RANDOM_TRIES", 0)
    recipe = Recipe(replace(load_config("clevr"), objects=objects), Output(where=where))
    for index in range(4):
        scene = next(candidate_scenes(recipe, "train", index, Counter()))
        assert where is None or holds(recipe.wanted, scene.objects, scene.relations)
        hulls = [recipe.mesh(thing.design).hull_of(thing) for thing in scene.objects]
        assert is_in_frame(np.concatenate(hulls), scene.camera, recipe.world.size)
        on_the_floor = [Footprint(hull) for hull in hulls if hull[:, 2].min() < 0.01]
        assert all(a.gaps_to(b, np.zeros((1, 2))) > 0.15 for a, b in itertools.combinations(on_the_floor, 2))


@pytest.mark.parametrize("where", ["a cube left of or behind a sphere", "a cube between a sphere and a cylinder"])
def test_where_takes_each_of_its_alternatives(where):
    recipe = Recipe(load_config("clevr"), Output(where=where))
    assert Recipe(recipe.world, Output(where=recipe.settings["output"]["where"])).wanted == recipe.wanted
    scenes = [next(candidate_scenes(recipe, "train", index, Counter())) for index in range(16)]
    met = np.array([[holds(each, s.objects, s.relations) for each in recipe.alternatives] for s in scenes])
    assert met.any(1).all() and not met.all(0).any()
