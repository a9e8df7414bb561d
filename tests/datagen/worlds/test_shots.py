"""Views, twins and captions, before anything is rendered."""

import math
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from datagen import RelcError
from datagen.core.scene import Camera
from datagen.core.silhouettes import silhouette
from datagen.language.logic import holds
from datagen.language.parser import parse
from datagen.language.questioning import generate_questions
from datagen.worlds.catalog import load_config
from datagen.worlds.config import Layout
from datagen.worlds.recipe import Output, Recipe
from datagen.worlds.rejection import Rejected
from datagen.worlds.sampling import candidate_layouts
from datagen.worlds.shots import ShotPlanner


def shots(recipe, index):
    for scene, selection in candidate_layouts(recipe, "train", index, Counter()):
        with suppress(Rejected, StopIteration):
            planner = ShotPlanner(recipe, scene, selection)
            return [shot for view in range(recipe.output.views) for shot in next(planner.candidates(view))]


def is_true(text, shot, recipe):
    return holds(parse(text, recipe.world.vocabulary), shot.scene.objects, shot.scene.relations)


@pytest.mark.parametrize(
    ("world", "views", "where"),
    [
        ("clevr", 1, None),
        ("clevr", 3, None),
        ("tabletop", 2, None),
        ("blocks", 2, None),
        ("igibson", 1, None),
        ("clevr", 2, "a red cube"),
        ("clevr", 1, "a cube left of a sphere and the sphere behind a cylinder"),
    ],
)
def test_each_caption_of_a_pair_fits_only_its_own_scene(blender, world, views, where):
    recipe = Recipe(load_config(world), Output(pairs=True, views=views, where=where, states_where=bool(where)))
    for index in range(5):
        taken = shots(recipe, index)
        for original, twin in zip(taken[::2], taken[1::2], strict=True):
            assert sorted(original.caption.split()) == sorted(twin.caption.split())
            truths = [is_true(text.caption, shot, recipe) for text in (original, twin) for shot in (original, twin)]
            assert truths == [True, False, False, True]
            assert replace(twin.scene, objects=(), relations=()) == replace(original.scene, objects=(), relations=())
            assert where is None or is_true(where, original, recipe)


def test_most_twins_change_one_relation_and_move_no_third_object():
    recipe = Recipe(replace(load_config("clevr"), objects=(3, 5)), Output(pairs=True))
    pairs = [[shot.scene for shot in shots(recipe, index)] for index in range(30)]
    # One reversal takes away a relation and its inverse, and adds two.
    assert np.mean([len(set(scene.relations) ^ set(twin.relations)) == 4 for scene, twin in pairs]) > 0.7
    moved = [sum(a.position != b.position for a, b in zip(s.objects, t.objects, strict=True)) for s, t in pairs]
    assert set(moved) <= {1, 2}


def test_views_go_round_the_scene_and_each_has_its_own_relations():
    recipe = Recipe(replace(load_config("clevr"), objects=(2, 2), layout=Layout()), Output(views=2))
    views = [[shot.scene for shot in shots(recipe, index)] for index in range(10)]
    assert np.median([np.dot(first.camera.right, second.camera.right) for first, second in views]) < -0.7
    assert sum(first.relations != second.relations for first, second in views) >= 8
    for scene in (scene for both in views for scene in both):
        for a, predicate, b in scene.relations:
            offset = np.subtract(scene.objects[b].position, scene.objects[a].position)
            assert predicate != "left" or offset @ scene.camera.right > 0.2


def test_the_camera_and_surroundings_vary_within_their_ranges():
    recipe = Recipe(load_config("tabletop"))
    scenes, view = [shots(recipe, index)[0].scene for index in range(20)], recipe.world.camera
    x, y, z = np.array([scene.camera.position for scene in scenes]).T
    for values, (least, most) in ((z, view.height), (np.hypot(x, y), view.distance)):
        assert least <= values.min() < values.max() - (most - least) / 2 and values.max() <= most
    assert np.ptp(np.arctan2(y, x)) > math.pi
    assert min(len({getattr(scene.surroundings, key) for scene in scenes}) for key in ("hdri", "floor", "turn")) > 2


@pytest.mark.parametrize("where", ["a red cube left of a sphere", "a cube not behind a sphere", "a cube or a sphere"])
def test_the_caption_states_what_was_asked_for(where):
    recipe = Recipe(load_config("clevr"), Output(where=where, states_where=True, views=2))
    for shot in (shot for index in range(4) for shot in shots(recipe, index)):
        stated = parse(shot.caption, recipe.world.vocabulary)
        assert is_true(shot.caption, shot, recipe) and holds(recipe.wanted, stated.phrases, stated.relations)
        assert bool(stated.denied) == ("not" in where)


def test_no_question_asks_for_a_colour_where_an_object_has_none():
    recipe = Recipe(load_config("tabletop"), Output(where="an apple and a banana"))
    scene = shots(recipe, 0)[0].scene
    posed = generate_questions(scene.objects, scene.relations, recipe.world.vocabulary, 100, 0)
    assert not any("color" in each.question.text for each in posed)


def test_pairs_need_two_objects():
    with pytest.raises(RelcError, match="--pairs needs two objects"):
        Recipe(replace(load_config("clevr"), objects=(1, 1)), Output(pairs=True))


def test_a_silhouette_has_the_pixels_whose_centres_a_triangle_covers():
    camera = Camera((0, -1, 0), right=(1, 0, 0), up=(0, 0, 1), forward=(0, 1, 0), focal=1)
    # In the picture: (1, 1), (7.2, 1) and (1, 7.2), which is past its lower edge.
    covered = silhouette(np.array([(-4, 0, 2), (2.2, 0, 2), (-4, 0, -4.2)]), np.array([(0, 1, 2)]), camera, (10, 6))
    y, x = np.indices((6, 10)) + 0.5
    assert np.array_equal(covered, (x > 1) & (y > 1) & (x + y < 8.2))
