import shlex
from pathlib import Path

import numpy as np
import pytest

import relmodel
from datagen import RelcError
from datagen.core.pictures import read_picture, resize, write_picture
from datagen.language.description import Phrase
from datagen.worlds.catalog import load_config
from relmodel.api.load import load_any
from support.commands import refusal, relc

CUBE, BALL, CAN = "large red rubber cube", "large blue metal sphere", "small green rubber cylinder"
PLACES = {CUBE: (0.25, 0.55), BALL: (0.55, 0.4), CAN: (0.8, 0.6)}


@pytest.fixture(scope="module")
def model():
    return relmodel.load("pretrained:clevr", "cpu")


@pytest.fixture(scope="module")
def see():
    """The objects and the relations that the detector finds."""
    judge, rules = load_any("pretrained:judge-clevr", "cpu"), load_config("clevr").rules

    def see(picture):
        (found,) = judge.read([picture], rules)
        names = [str(Phrase.of(thing)) for thing in found.objects]
        return sorted(names), {(names[a], name, names[b]) for a, name, b in found.relations}

    return see


@pytest.fixture(scope="module")
def picture(model):
    return model.pinned(PLACES).generate(f"a {CUBE} and a {BALL} and a {CAN}")[0]


def round_the(name, picture, reach=0.05):
    (x, y), (height, width) = PLACES[name], picture.shape[:2]
    rows, columns = (
        slice(int((at - reach) * side), int((at + reach) * side)) for at, side in ((y, height), (x, width))
    )
    return picture[rows, columns].astype(int)


def test_removing_leaves_floor_and_the_other_pixels(model, picture, see):
    edited = model.edit(picture, remove="the cube")
    assert see(edited)[0] == [BALL, CAN]
    assert np.ptp(edited[55:90, 15:50].astype(int)) < 25 < np.ptp(picture[55:90, 15:50].astype(int))
    assert (round_the(BALL, edited) == round_the(BALL, picture)).all() and (edited[:, 95:] == picture[:, 95:]).all()


@pytest.mark.parametrize("name", PLACES)
def test_the_floor_behind_a_removed_object_is_no_grainier_than_the_rest(model, picture, name):
    grainy = (picture + np.random.default_rng(0).normal(0, 1, (*picture.shape[:2], 1))).round().clip(0, 255)
    floor = round_the(name, model.edit(grainy.astype(np.uint8), remove=f"the {name}"))
    assert np.abs(np.diff(floor, axis=1)).max() < 10


def test_removing_everything(model, picture, see):
    assert see(model.edit(picture, remove="all objects"))[0] == []


def test_the_command_removes_changes_and_moves_at_once(picture, see):
    write_picture(Path("scene.png"), picture)
    options = ("--remove", "green one", "--change", "the red cube=yellow", "--change", "The Ball = a small cylinder")
    relc("edit", "scene.png", "a yellow cube right of a cylinder", *options)
    names, relations = see(read_picture(Path("scene-edited.png")))
    assert names == ["large yellow rubber cube", "small blue metal cylinder"]
    assert (names[0], "right", names[1]) in relations


def test_a_relation_tells_objects_apart(model, picture, see):
    assert see(model.edit(picture, remove="the large thing left of the sphere"))[0] == [BALL, CAN]


def test_a_moved_object_keeps_detail_that_the_model_cannot_see(model, picture):
    given = resize(picture, (640, 640))
    waves = np.resize([30, 30, 30, -30, -30, -30], 42)[:, None, None]  # On the cube. They vanish at the model's size.
    given[330:372, 140:180] = (given[330:372, 140:180] + waves).clip(0, 255)

    def stripes(pixels):
        """The columns of the pixels that are brighter than those three rows above and below."""
        gray = pixels.mean(-1)
        return np.nonzero(np.minimum(gray[3:-3] - gray[:-6], gray[3:-3] - gray[6:]) > 25)[1]

    edited = model.edit(given, "a cube right of a sphere and the cube right of a cylinder")
    assert (stripes(given) > 200).sum() < 30 and (stripes(edited) < 200).sum() < 30
    assert (stripes(edited) > 200).sum() > 200


@pytest.mark.parametrize("size", [(360, 180), (150, 260)])
def test_an_added_sphere_is_round_on_any_shape_of_picture(model, size):
    floor = np.full((size[1], size[0], 3), (120, 118, 112), np.uint8)
    edited = model.edit(floor, "a large blue rubber sphere").astype(int)
    rows, columns = np.nonzero(edited[..., 2] - edited[..., 0] > 20)
    assert 0.85 < np.ptp(columns) / np.ptp(rows) < 1.18
    assert (edited == floor).all(-1).mean() > 0.6


def test_adding_says_so_and_names_the_nearest(model, picture, caplog):
    model.edit(picture, "a purple cube behind a cylinder")
    assert (
        f"finds no purple cube in the picture, and adds one. The nearest one that is there is the {CUBE}" in caplog.text
    )


def test_of_many_similar_objects_one_moves(model, see, caplog):
    colors = ("red", "blue", "green", "yellow")
    places = {f"small {color} rubber sphere": (0.2 + 0.15 * index, 0.6) for index, color in enumerate(colors)}
    row = model.pinned(places).generate(" and ".join(f"a {name}" for name in places))[0]
    wish = "a sphere behind another sphere, and a third sphere, and a fourth sphere"
    assert see(model.edit(row, wish))[0] == sorted(places) and "adds" not in caplog.text


def test_what_stood_on_a_removed_object_comes_down(model, see):
    tower = model.generate(f"a {CAN} on a {CUBE}")[0]
    edited = model.edit(tower, remove="cube")

    def foot(pixels, channel):
        return np.nonzero(2 * pixels[..., channel].astype(int) - pixels.sum(-1) + pixels[..., channel] > 60)[0].max()

    assert see(edited)[0] == [CAN] and abs(foot(edited, 1) - foot(tower, 0)) < 8 < foot(edited, 1) - foot(tower, 1)


def test_only_a_stack_that_is_asked_for_is_built(model, picture, see):
    def stacked(wish, seed):
        return {(a, b) for a, name, b in see(model.edit(picture, wish, seed))[1] if name == "above"}

    assert stacked("a cylinder on a cube", 0) == {(CAN, CUBE)}
    assert not any(
        stacked("a cylinder not right of a cube and the cylinder not left of the cube", seed) for seed in (0, 1)
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "Say what to edit"),
        ("--remove 'the yellow cube'", f"fits 'the yellow cube'. The nearest one that is there is the {CUBE} at"),
        ("--remove 'the large object'", f"fits 2 objects: the {CUBE} at"),
        ("--remove 'the cube right of the sphere'", "finds nothing in the picture"),
        ("--remove 'the cueb'", "Did you mean 'cube'?"),
        ("--remove ' '", "needs the words for an object"),
        ("--remove 'a cube and a sphere'", "must name one object"),
        ("--remove cube --change 'red thing=blue'", "is named twice"),
        ("--change cube", "Give an object and what it becomes"),
        ("--change 'cube=a sphere left of a cylinder'", "belongs in the description"),
        ("--remove square --run {run}", "cannot do --remove or --change"),
    ],
)
def test_refusals(picture, toy_run, options, message):
    write_picture(Path("scene.png"), picture)
    assert message in refusal("edit", "scene.png", *shlex.split(options.format(run=toy_run)))
    assert [path.name for path in Path().iterdir()] == ["scene.png"]


def test_a_loaded_model_without_objects_refuses_too(picture, toy_run):
    with pytest.raises(RelcError, match="cannot do --remove or --change"):
        relmodel.load(toy_run, "cpu").edit(picture, change={"the square": "blue"})
