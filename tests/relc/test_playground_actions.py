import re
from types import SimpleNamespace

import numpy as np
import pytest

from datagen.core.pictures import encode
from datagen.core.scene import Relation, SceneObject
from relc.playground.actions import picture
from relc.playground.actions.dataset import browse
from relc.playground.actions.generate import generate
from relc.playground.actions.rank import rank
from relc.playground.checks import check_description, check_objects
from relc.playground.guide import guide_to
from relc.playground.messages import reworded
from relc.playground.models import Models
from relc.playground.results import Request, attempt
from relmodel.core.edits import NO_OBJECTS, read_object_edits
from support import detectors
from support.readings import OWN_WORDS

CLEVR, IGIBSON, PHOTOS = "pretrained:clevr", "pretrained:igibson", "pretrained:photos"
TEXT = "a large red cube left of a large blue sphere"
BLANK = np.zeros((64, 64, 3), np.uint8)


@pytest.fixture(scope="module")
def models():
    return Models([CLEVR], "cpu")


@pytest.fixture(scope="module")
def scene(models):
    return picture.Upload(encode(models.loaded(CLEVR).generate(TEXT)[0]))


@pytest.fixture(scope="module")
def room(models):
    return picture.Upload(encode(models.loaded(IGIBSON).generate("a sofa left of a stool")[0]))


@pytest.mark.parametrize(
    ("text", "crossed"),
    [
        ("a cube left of a sphere and a cylinder", ["a cube left of a sphere", "a cylinder", "all of these at once"]),
        ("a cube left or right of a sphere", ["either a cube left of a sphere; or the cube right of the sphere"]),
    ],
)
def test_statements_are_ticked_one_by_one_and_a_choice_as_a_whole(models, text, crossed):
    model = models.loaded(CLEVR)
    (checks,), _ = check_description(model, models.judge(CLEVR), [BLANK], text, model.read(text))
    assert checks == [(each, False) for each in crossed]


def test_without_a_judge_the_model_checks_itself_and_says_so(models, scene):
    model, text = models.loaded(CLEVR), f"{TEXT} and a green cylinder"
    (checks,), remark = check_description(model, None, [picture.pixels_of(scene)], text, model.read(text))
    assert checks == [(TEXT, True), ("a green cylinder", False)]
    assert "the model's own" in remark


def test_a_picture_that_misses_is_marked(models, scene, monkeypatch):
    pictures = np.stack([good := picture.pixels_of(scene), good[:, ::-1]])
    monkeypatch.setattr(models.loaded(CLEVR), "sample_with_layouts", lambda *_: (pictures, [None, None]))
    result = generate(models, Request(CLEVR, TEXT, 2, 0))
    assert result.heading == "1 of 2 pictures misses the description."
    assert re.findall(r"Seed \d(?= <strong>Misses)", result.html()) == ["Seed 1"]


@pytest.mark.parametrize("run", [CLEVR, IGIBSON, "pretrained:blocks"])
def test_a_model_draws_its_examples_without_a_warning(models, run):
    examples = guide_to(models, run).descriptions
    assert len(examples) >= 3
    result = attempt(generate, models, Request(run, examples[0], 1, 0))
    assert (result.fault, result.warnings, len(result.cards)) == ("", [], 1)


def test_a_combination_that_the_world_lacks_gets_a_warning(models):
    model, words = models.loaded(IGIBSON), models.config(IGIBSON).vocabulary
    texts = (f"the {color} {shape}" for color in words.colors for shape in words.shapes)
    text = next(each for each in texts if model.network.prior.unseen_combination(model.read(each).phrases[0]))
    assert "has never seen" in attempt(generate, models, Request(IGIBSON, text, 1, 0)).html()


def test_removing_and_changing_are_checked(models, scene):
    result = picture.edit(models, CLEVR, scene, "", 0, "the sphere", "the cube = green")
    assert [holds for _, holds in result.cards[1].checks] == [True, True, True]

    edits = read_object_edits("the sphere", "the cube=green", models.loaded(CLEVR).read)
    things = [SceneObject(shape, color="red") for shape in ("cube", "sphere", "cylinder")]
    checks = check_objects(SimpleNamespace(objects=things), SimpleNamespace(objects=things[:2]), edits)
    assert [holds for _, holds in checks] == [False, False, False]
    assert "red cylinder" in checks[-1].text


def test_an_edit_of_an_unfamiliar_picture_is_not_ticked(models, scene):
    tinted = picture.Upload(encode((picture.pixels_of(scene) * [1, 0.8, 0.5]).astype(np.uint8)))
    result = attempt(picture.edit, models, CLEVR, tinted, "a red cube", 0)
    assert [holds for _, holds in result.cards[1].checks] == [False, None]
    assert any("unlike those" in each for each in result.warnings)


def test_the_scene_graph_follows_the_model(models, room):
    result = attempt(picture.graph, models, IGIBSON, room)
    assert ({name.split()[-1] for _, name in result.cards[0].legend}, result.warnings) == ({"sofa", "stool"}, [])
    (warning,) = attempt(picture.graph, models, CLEVR, room).warnings
    assert warning.endswith(f"choose {IGIBSON} as the model.")
    assert "No model here can answer" in attempt(picture.ask, models, IGIBSON, room, "Is there a sofa?").fault


def test_photographs_are_ranked_and_parsed(models, monkeypatch):
    detectors.use_stand_in(monkeypatch)
    photo = picture.Upload(encode(detectors.drawn(("dog", 5, 20, 25, 40), ("cat", 60, 20, 80, 40))))
    result = attempt(rank, models, PHOTOS, photo, "a dog right of a cat\na dog left of a cat")
    assert result.ranking[0].text == "a dog left of a cat"
    assert result.ranking[0].probability > 5 * result.ranking[1].probability
    assert {name for _, name in picture.graph(models, PHOTOS, photo).cards[0].legend} == {"dog", "cat"}
    assert "any noun" in guide_to(models, PHOTOS).words_html()


def test_a_model_without_layouts_or_a_judge(toy, toy_run):
    models, run, text = Models([str(toy_run)], "cpu"), str(toy_run), "a red square left of a blue square"
    result = generate(models, Request(run, text, 1, 0))
    assert (result.heading, result.cards[0].checks) == ("", [(text, None)])
    assert not re.search("Render|pin|layouts", re.sub('base64,[^"]+', "", result.html()))
    upload = picture.Upload(encode(toy["test"][0].image))
    assert rank(models, run, upload, f"{text}\na red square").ranking[0].probability is None
    assert "cannot remove or change them" in attempt(picture.edit, models, run, upload, "", 0, "the square").fault


def test_refusals_name_no_flag(models, scene):
    requests = [
        Request(CLEVR, "a sofa", 1, 0),
        Request(CLEVR, "a cube", 1, -1),
        Request(CLEVR, "a row of 19 cubes", 1, 0),
        Request(CLEVR, "a cube", 1, 0, {"the sphere": (0.5, 0.5)}),
        Request(PHOTOS, "a cube", 1, 0),
    ]
    edits = [("", ""), ("the cylinder", ""), ("a cube and a sphere", ""), ("", "the cube"), ("", "the cube=two balls")]
    results = [attempt(generate, models, each) for each in requests]
    results += [attempt(picture.edit, models, CLEVR, scene, "", 0, *each) for each in edits]
    for result in results:
        assert result.fault
        assert not re.search("--|relc ", result.fault)


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("For photographs, use --run pretrained:photos.", "For photographs, choose pretrained:photos as the model."),
        ("Too many are listed. Name fewer with --objects. Sorry.", "Too many are listed. Sorry."),
        ("--size is too small.", "size is too small."),
        ("Unknown word '--fast'.", "Unknown word '--fast'."),
        (
            NO_OBJECTS,
            NO_OBJECTS.replace("do --remove or --change. Use a run of the", "remove or change them. Choose a"),
        ),
    ],
)
def test_rewording(message, shown):
    assert reworded(message) == shown


def test_browsing_prints_a_worlds_own_wording_as_text():
    objects, relations = [SceneObject(shape="cube"), SceneObject(shape="sphere")], [Relation(0, "larger", 1)]
    sample = SimpleNamespace(
        id=0, caption="<i>", objects=objects, relations=relations, image=BLANK, width=64, height=64
    )
    page = browse(SimpleNamespace(path="data", vocabulary=OWN_WORDS, split=lambda _: [sample]), "train", 1).html()
    assert "<div>a cube larger than a sphere</div>" in page
    assert "<i>" not in page
