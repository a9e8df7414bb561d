"""A world's own predicates, from its config to its labels."""

import itertools
import json
import math
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from scipy.spatial.transform import Rotation

import datagen
from datagen import RelcError
from datagen.core.geometry import derive_relations
from datagen.core.scene import Directions, Relation, SceneObject
from datagen.language.logic import holds
from datagen.language.parser import parse
from datagen.store.manifest import Manifest
from datagen.store.verify import find_faults
from datagen.store.writer import writing
from datagen.worlds.catalog import load_config
from datagen.worlds.recipe import Output, Recipe
from datagen.worlds.sampling import candidate_scenes

RELATIONS = """
[relations]
near = { rule = "distance", at_most = 2.0, words = ["near", "next to"] }
far = { rule = "distance", at_least = 3.5, words = ["far from"] }
touching = { rule = "distance", at_most = 1.25 }
facing = { rule = "facing", within = 15, inverse = { name = "faced", words = ["faced by"] } }
taller = { rule = "height", ratio = 1.5, words = ["taller than"] }

[relations.larger]
rule = "volume"
ratio = 1.5
words = ["larger than", "bigger than"]
inverse = { name = "smaller", words = ["smaller than"] }
"""


def world(base="clevr", text=RELATIONS):
    Path("world.toml").write_text(text)
    return load_config(base, "world.toml")


def scenes(recipe, count, split="train"):
    return [next(candidate_scenes(recipe, split, index, Counter())) for index in range(count)]


def thing(x, y, turn=0, extent=(0.5, 0.5, 0.5), design="cube"):
    rotation = tuple(Rotation.from_euler("z", turn, degrees=True).as_quat())
    return SceneObject(position=(x, y, extent[2]), rotation=rotation, extent=extent, design=design)


def between(first, second, config):
    found = derive_relations(
        [first, second], Directions((1, 0, 0), (0, 1, 0)), config.relation_rules, config.vocabulary
    )
    return {name for a, name, _ in found if a == 0 and name not in config.predicates}


def test_records_follow_from_the_tables():
    words = world().vocabulary
    assert words.predicates[6:] == ("near", "far", "touching", "facing", "faced", "taller", "larger", "smaller")
    assert [words.inverse(name) for name in ("near", "taller", "larger", "faced")] == [
        "near",
        None,
        "smaller",
        "facing",
    ]
    assert {name: words.opposites(name) for name in words.predicates[6:] if words.opposites(name)} == {
        "near": ("far",),
        "far": ("near", "touching"),
        "touching": ("far",),
        "larger": ("smaller",),
        "smaller": ("larger",),
    }
    assert [each.name for each in words.records[6:] if each.transitive] == ["taller", "larger", "smaller"]
    assert all(words.mirror_images[name] == name for name in words.predicates[6:])


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (thing(0, 0), thing(2, 0), {"near"}),
        (thing(0, 0), thing(2.01, 0), set()),
        (thing(0, 0), thing(3.5, 0), {"far"}),
        (thing(0, 0), thing(0.5, -3), {"facing"}),
        (thing(0, 0), thing(1, -3), set()),
        (thing(0, 0, turn=90), thing(3, 0), {"facing"}),
        (thing(0, 0, turn=90), thing(3, 0, turn=-90), {"facing", "faced"}),
        (thing(0, 0, turn=270), thing(-3, -0.1), {"facing"}),
        (thing(0, 0, extent=(0.3, 0.3, 0.75)), thing(3, 0), {"taller", "smaller"}),
        (thing(0, 0, extent=(0.75, 0.5, 0.5)), thing(3, 0), {"larger"}),
        (thing(0, 0, extent=(0.74, 0.5, 0.5)), thing(3, 0), set()),
    ],
)
def test_each_rule_by_hand(first, second, expected):
    assert between(first, second, world()) == expected


def test_a_ratio_of_one_is_strict():
    config = world(text="relations.taller = { rule = 'height', ratio = 1 }")
    assert between(thing(0, 0), thing(3, 0), config) == set()
    assert between(thing(0, 0, extent=(1, 1, 0.501)), thing(3, 0), config) == {"taller"}


def test_a_design_faces_with_its_own_front():
    config = world("zeroshot", RELATIONS + "[rules.fronts]\nmug = '-x'")
    for design, spot in {"box-truck": (3, 0), "chair": (0, -3), "mug": (-3, 0)}.items():
        assert between(thing(0, 0, design=design), thing(*spot, turn=45), config) == {"facing"}


def test_labels_obey_their_records_and_change_nothing_else():
    config = world()
    drawn = scenes(Recipe(config), 25)
    assert {name for scene in drawn for _, name, _ in scene.relations} >= {"near", "far", "facing", "smaller"}
    for scene, plain in zip(drawn, scenes(Recipe(load_config("clevr")), 25), strict=True):
        assert replace(scene, relations=tuple(r for r in scene.relations if r.predicate in config.predicates)) == plain
        true = set(scene.relations)
        for a, name, b in true:
            record = config.vocabulary.predicate(name)
            assert record.inverse is None or (b, record.inverse, a) in true
            assert not any((a, other, b) in true for other in record.excludes)
        for (a, first), (b, second) in itertools.permutations(enumerate(scene.objects), 2):
            assert ((a, "near", b) in true) == (math.dist(first.position[:2], second.position[:2]) <= 2)


@pytest.mark.parametrize(
    "where",
    [
        "a cube next to a sphere",
        "a cube not near a sphere and the sphere not far from the cube",
        "a cube touching a sphere and a cylinder touching the sphere and the cube not left of the cylinder",
        "a cube facing a sphere and the sphere facing the cube",
        "a red object faced by a blue object and the red object faced by a green object",
        "a red object larger than a blue object and the blue object larger than a green object",
        "a red object not larger than a blue object and the red object not smaller than the blue object",
        "a cube above a sphere and the cube smaller than the sphere",
    ],
)
def test_where_holds_in_every_scene(where):
    recipe = Recipe(world(), Output(where=where))
    assert all(holds(recipe.wanted, scene.objects, scene.relations) for scene in scenes(recipe, 6))


def test_sizes_that_the_world_lacks_are_named():
    with pytest.raises(RelcError, match="differ in size"):
        scenes(Recipe(world(), Output(where="a small cube larger than a large sphere")), 1)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("near = { rule = 'distanse', at_most = 2 }", "Did you mean 'distance'"),
        ("near = { rule = 'distance' }", "relations.near.rule 'distance' needs at_most or at_least"),
        ("near = { rule = 'distance', ratio = 2 }", "relations.near.ratio does not belong"),
        ("near = { rule = 'distance', at_most = -1 }", "more than 0"),
        ("near = { rule = 'distance', at_most = 1, at_least = 2 }", "less than at_most"),
        ("near = { rule = 'distance', at_most = 1, inverse = { name = 'far' } }", "add a table with at_least"),
        ("near = { rule = 'distance', at_most = 1, words = ['left of'] }", "would mean both"),
        ("near = { rule = 'distance', at_most = 1, words = ['red'] }", "would mean both"),
        ("near = { rule = 'distance', at_most = 1, words = [''] }", "cannot name a relation"),
        ("left = { rule = 'distance', at_most = 1 }", "built in"),
        ("tiny = { rule = 'volume', ratio = 0.5 }", "name an inverse"),
        ("huge = { rule = 'volume', ratio = 2, inverse = { name = 'huge' } }", "defined twice"),
        ("facing = { rule = 'facing', within = 200 }", "less than 180"),
    ],
)
def test_a_bad_table_is_refused_by_name(table, message):
    with pytest.raises(RelcError, match=message):
        world(text=f"[relations]\n{table}")


def test_a_set_with_own_relations(clevr):
    world()
    data = datagen.build(
        "clevr", 12, "set", val_n=0, test_n=0, size=(48, 32), questions=8, config="world.toml", workers=1
    )
    assert not list(find_faults(data.path))
    assert data.manifest.look == clevr.manifest.look
    assert data.vocabulary == world().vocabulary == Recipe.stored(data.path, data.manifest.config).world.vocabulary
    assert all(holds(parse(scene.caption, data.vocabulary), scene.objects, scene.relations) for scene in data["train"])
    assert any(" than " in scene.caption or "far from" in scene.caption for scene in data["train"])
    assert any("next to" in question.text for scene in data["train"] for question in scene.questions)

    path = data.path / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text())).replace('"at_most": 2.0', '"at_most": 9.0'))
    assert "'near'" in next(find_faults(data.path))


def test_verify_passes_over_a_predicate_without_a_rule(toy):
    vocabulary = replace(toy.vocabulary, predicates=(*toy.vocabulary.predicates, "likes"))
    rows = list(toy["val"].rows())
    labelled = [
        replace(row, labels=replace(row.labels, relations=(*row.labels.relations, Relation(0, "likes", 1))))
        for row in rows
    ]
    with writing(Path("set"), replace(toy.manifest, vocabulary=vocabulary, shards=())) as writer:
        writer.add("train", labelled)
        writer.finish()
    assert Manifest.read(Path("set")).vocabulary.predicate("likes").rule is None
    assert not [fault for fault in find_faults(Path("set")) if "relation" in fault]


def test_the_rule_size_compares_size_words_and_not_boxes():
    config = load_config(None, "clevr-full")
    cube = replace(thing(0, 0, extent=(0.49,) * 3), size="large")
    ball = replace(thing(0, 3, extent=(0.5,) * 3), size="small")
    assert (between(cube, ball, config), between(ball, cube, config)) == ({"larger"}, {"smaller"})
    assert between(cube, replace(ball, size="large", extent=(0.7,) * 3), config) == set()
    with pytest.raises(RelcError, match="needs at least two entries under sizes"):
        world("igibson", "relations.larger = { rule = 'size' }")
