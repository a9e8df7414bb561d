from pathlib import Path

import pytest

import datagen
from datagen.worlds.catalog import load_config
from support.commands import ROOT, refusal, relc

EXAMPLE = ROOT / "examples" / "own_world"


def test_the_example_renders(blender):
    relc("datagen", "--config", EXAMPLE / "world.toml", "--n", 6, "--size", 48, "--workers", 1)
    relc("data", "verify", "data/board-game")
    data = datagen.open("data/board-game")
    assert data.vocabulary.colors == ("orange", "teal", "ivory")
    things = [thing for scene in data["train"] for thing in scene.objects]
    assert {thing.shape for thing in things} == {"house", "pawn"}
    assert all(thing.extent[2] == max(thing.extent) for thing in things if thing.shape == "pawn")


def test_a_config_saved_on_windows_reads_the_same():
    text = (EXAMPLE / "world.toml").read_text()
    Path("world.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert load_config(None, "world.toml") == load_config(None, EXAMPLE / "world.toml")


def test_a_choice_may_be_in_capitals():
    Path("world.toml").write_text("layout = { physics = 'Drop', stack_share = 0 }")
    assert load_config("clevr", "world.toml").layout.physics == "drop"


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("[layout]\ngaps = 1", "Unknown key 'layout.gaps'. Did you mean 'gap'"),
        ("objects = 3", "objects must be a list"),
        ("[camera]\nfov = 'wide'", "camera.fov must be a number"),
        ("[colors]\npink = [300, 0, 0]", "colors.pink must be between 0 and 255"),
        ("shapes.vase.designs = ['vase.obj']", "vase.obj does not exist"),
        ("shapes.vase.designs = ['broken.glb']", "broken.glb cannot be read"),
        ("shapes.vase.designs = ['cubee']", "Did you mean 'cube'"),
        ("hold_out = [{ colour = 'red' }]", "Did you mean 'color'"),
        ("predicates = ['left']", "needs its inverse"),
        ("[layout", "not TOML"),
    ],
)
def test_a_faulty_config_is_refused_by_name(config, message):
    Path("mine.toml").write_text(config)
    Path("broken.glb").write_text("no mesh")
    assert message in refusal("datagen", "clevr", "--config", "mine.toml")
    assert not Path("data").exists()
