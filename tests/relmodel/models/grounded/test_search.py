"""Descriptions that the first six chains seldom satisfy, with the shipped weights."""

import itertools
import math

import numpy as np
import pytest

import relmodel
from datagen.core.geometry import RelationRules, derive_relations
from datagen.core.scene import Camera, SceneObject
from datagen.language.logic import holds
from support.commands import relc

COLORS = ("red", "blue", "green", "cyan", "yellow", "purple", "brown", "gray")
TOWER = " and ".join(f"the {a} sphere on the {b} sphere" for a, b in itertools.pairwise(COLORS[:5]))


@pytest.fixture(scope="module")
def model():
    return relmodel.load("pretrained:clevr", "cpu")


def planned(model, text, n=8):
    return model.sample_with_layouts(text, range(n))[1]


def share_true(model, text, layouts):
    """By the world's rules, on the planned geometry."""
    verdicts = []
    for layout in layouts:
        objects = [
            SceneObject(**{key: thing[key] for key in ("shape", "size", "color", "material", "position", "extent")})
            for thing in layout["objects"]
        ]
        camera = Camera.looking(*(np.array(layout["camera"][key]) for key in ("position", "target")), 1.0)
        relations = derive_relations(objects, camera.directions, RelationRules(), model.vocabulary)
        verdicts.append(holds(model.read(text), objects, relations))
    return np.mean(verdicts)


@pytest.mark.parametrize(
    "text",
    [
        "a cube next to a sphere",
        "a cube far from a sphere",
        "a red sphere larger than a blue sphere",
        "a red cube larger than a blue sphere and a cylinder smaller than the cube",
    ],
)
def test_distance_and_size_hold_without_a_stack(model, text):
    layouts = planned(model, text)
    assert share_true(model, text, layouts) >= 0.85
    on_the_floor = [thing["position"][2] < thing["extent"][2] + 0.2 for each in layouts for thing in each["objects"]]
    assert np.mean(on_the_floor) >= 0.85


def test_sizes_are_left_to_chance_without_retries():
    hasty, text = (
        relmodel.load("pretrained:clevr", "cpu", config={"planner": {"retries": 0}}),
        "a ball larger than a ball",
    )
    assert share_true(hasty, text, planned(hasty, text, 16)) < 0.75


def test_a_row_of_ten(model):
    text = "a row of ten objects"
    assert share_true(model, text, planned(model, text, 4)) >= 0.75


def test_the_camera_tilts_for_a_tower_and_not_otherwise(model):
    towers = planned(model, TOWER)
    assert share_true(model, TOWER, towers) >= 0.85
    assert np.mean([each["objects"][0]["box"][1] > 0 for each in towers]) >= 0.75
    assert all(each["camera"]["target"][2] > 1 for each in towers)
    assert all(each["camera"]["target"][2] < 0.6 for each in planned(model, "a cube left of a sphere"))


def test_the_models_own_check_reads_a_tower_under_a_tilted_camera(model):
    pictures = model.generate(TOWER, 8)
    assert sum(map(bool, model.check_each(pictures, TOWER))) <= 2
    assert all(model.check_each(pictures, TOWER.replace(" on ", " under ")))


def test_a_retried_picture_depends_on_its_seed_alone(model):
    text = "a red sphere larger than a blue sphere"
    together = model.generate(text, 6).astype(int)
    assert all(np.abs(together[seed] - model.generate(text, seed=seed)[0]).max() <= 1 for seed in range(6))


def test_a_sofa_faces_a_table():
    errors = []
    for layout in planned(relmodel.load("pretrained:igibson", "cpu"), "a sofa facing a coffee table"):
        sofa, table = layout["objects"]
        x, y, _ = np.subtract(table["position"], sofa["position"])
        errors.append(math.remainder(math.degrees(math.atan2(y, x)) - (sofa["turn"] - 90), 360))
    assert np.mean(np.abs(errors) < 30) >= 0.85


def test_a_piece_that_the_world_lacks_gets_a_warning():
    def warnings(text):
        return [
            line
            for line in relc("generate", text, "--run", "pretrained:igibson", "--dry-run").stderr.splitlines()
            if line.startswith("Warning:")
        ]

    (warning,) = warnings("a red sofa behind a blue coffee table and a maple stool")
    assert "never seen a blue coffee table" in warning and "maple or garden walnut" in warning
