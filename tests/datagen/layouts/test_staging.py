"""From layouts as people type them to scenes, without Blender."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest

from datagen import RelcError
from datagen.language.description import Phrase
from datagen.layouts.files import read_layouts
from datagen.layouts.resting import intersect
from datagen.layouts.scenes import stage_layout
from datagen.layouts.viewing import Viewpoint
from datagen.layouts.wording import choose_recipe

CUBE = {"phrase": "a red cube", "box": [0.4, 0.3, 0.6, 0.5]}
CAN = {"phrase": "blue cylinder", "box": [0.38, 0.45, 0.62, 0.75]}
LINE = json.dumps({"description": "a red cube", "objects": [CUBE]})


def staged(objects, description=None, world=None):
    (layout,) = layouts = read_layouts({"description": description, "objects": objects})
    recipe = choose_recipe(layouts, world, None, None)
    return stage_layout(layout, recipe, np.random.default_rng(0)), recipe


def shown_box(thing, recipe):
    return Viewpoint(recipe, recipe.world.camera).box(thing).ravel()


@pytest.mark.parametrize(
    "content",
    [
        f"\r\n{LINE}\r\n\r\n{LINE}".encode("utf-8-sig"),
        f"{LINE}\n{LINE}\n".encode("utf-16"),
        f"```json\n{json.dumps([json.loads(LINE)] * 2, indent=2)}\n```\n".encode(),
        f"{LINE}\n{LINE}".replace('"box"', '"BBox"').encode(),
    ],
    ids=["bom-crlf", "utf-16", "fenced-list", "spelling"],
)
def test_files_as_they_are_saved_read_alike(content):
    Path("layouts.jsonl").write_bytes(content)
    assert [each.objects for each in read_layouts("layouts.jsonl")] == [read_layouts(json.loads(LINE))[0].objects] * 2


@pytest.mark.parametrize(
    ("thing", "message"),
    [
        ({"box": [10, 20, 200, 300]}, "Divide pixels"),
        ({"box": [0.5, 0.5, 0.2, 0.2]}, "x0 < x1"),
        ({"box": [0.5, 0.5, 0.7]}, "4 values"),
        ({"phrase": "a cube"}, "box or position"),
        ({"position": [0, float("nan"), 0]}, r"position\[1\]"),
        (CUBE | {"phrase": "a giraffe"}, "giraffe"),
        (CUBE | {"phrase": "two cubes"}, "one object"),
    ],
)
def test_a_bad_object_is_refused_with_its_line(thing, message):
    Path("layouts.jsonl").write_text(f"{LINE}\n\n{json.dumps({'objects': [thing]})}")
    with pytest.raises(RelcError, match=f"line 3: objects.0.*{message}"):
        choose_recipe(read_layouts("layouts.jsonl"), None, None, None)


@pytest.mark.parametrize(("words", "predicate"), [("on", "above"), ("behind", "behind")])
def test_the_description_decides_between_on_and_behind(words, predicate):
    result, _ = staged([CUBE, CAN], f"a red cube {words} a blue cylinder")
    assert (0, predicate, 1) in result.scene.relations


def test_an_object_fills_its_box_and_its_size_is_named_truly():
    boxes = [[0.05, 0.1, 0.5, 0.55], [0.7, 0.7, 0.8, 0.8]]
    result, recipe = staged([{"shape": "Ball", "box": box} for box in boxes])
    assert [thing.size for thing in result.scene.objects] == ["large", "small"] and not result.is_displaced
    for thing, box in zip(result.scene.objects, boxes, strict=True):
        assert shown_box(thing, recipe) == pytest.approx(box, abs=0.02)
    result, _ = staged([{"phrase": "small sphere", "box": boxes[0]}])
    assert result.scene.objects[0].extent[0] < 0.6


def test_attributes_come_before_the_phrase_and_that_before_the_description():
    objects = [{"position": [1, 1], "shape": "sphere"}, {"position": [-1, -1], "phrase": "red cube", "color": "Grey"}]
    result, _ = staged(objects, "a small metal cube left of a large cyan rubber sphere")
    assert list(map(Phrase.of, result.scene.objects)) == [
        ("large", "cyan", "rubber", "sphere"),
        ("small", "gray", "metal", "cube"),
    ]
    assert result.scene.objects[0].position == pytest.approx((1, 1, 0.7))


def test_an_object_gives_way_to_a_pinned_one():
    result, recipe = staged([{"position": [0, 0], "pinned": True}, {"position": [0.3, 0]}])
    assert result.scene.objects[0].position[:2] == (0, 0) and not intersect(*result.scene.objects, recipe)


def test_the_words_choose_the_world_and_a_wall_keeps_an_object_in_the_room():
    result, recipe = staged([{"phrase": "a blue couch", "box": [0.3, 0.02, 0.7, 0.2]}])
    corners = recipe.mesh(result.scene.objects[0].design).hull_of(result.scene.objects[0])
    assert recipe.world.name == "igibson" and result.is_displaced
    assert corners[:, 0].min() > -3.1 and corners[:, 1].max() < 2.9


@pytest.mark.parametrize("world", ["clevr", "igibson", "blocks"])
@pytest.mark.parametrize("seed", range(4))
def test_nothing_floats_or_intersects_whatever_is_asked(world, seed):
    rng = np.random.default_rng(seed)
    boxes = [{"box": [*corner, *corner + rng.uniform(0.1, 0.3, 2)]} for corner in rng.uniform(0.1, 0.6, (4, 2))]
    positions = [{"position": each} for each in rng.uniform((-0.6, -0.6, 0), (0.6, 0.6, 3), (4, 3))]
    result, recipe = staged(boxes + positions, world=world)
    objects = result.scene.objects
    assert not any(intersect(*pair, recipe) for pair in itertools.combinations(objects, 2))
    for thing in objects:
        underside = thing.position[2] - thing.extent[2]
        assert underside == pytest.approx(0) or any(
            underside == pytest.approx(other.position[2] + other.extent[2])
            and np.hypot(*np.subtract(thing.position, other.position)[:2]) < np.hypot(*other.extent[:2])
            for other in objects
        )
