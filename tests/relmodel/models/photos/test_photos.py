"""pretrained:photos and its training, with a stand-in for the detector."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

import relmodel
from datagen import RelcError
from datagen.core.pictures import read_picture, write_picture
from datagen.core.scene import Relation, SceneObject
from datagen.language.description import Description, DescriptionText, Phrase, Statement
from relmodel.core.box_relations import PLANE_PREDICATES, box_relations
from relmodel.models.photos.graphs import main_relations
from relmodel.models.photos.hypotheses import relation_logits
from support.commands import refusal, relc_json
from support.detectors import drawn, use_stand_in
from support.squares import squares

DESK = drawn(("table", 10, 40, 110, 75), ("cup", 20, 28, 32, 44), ("laptop", 60, 20, 95, 46))
RUN = ("--run", "pretrained:photos")


@pytest.fixture(autouse=True)
def detector(monkeypatch):
    write_picture(Path("desk.png"), DESK)
    return use_stand_in(monkeypatch)


@pytest.fixture
def model():
    return relmodel.load("pretrained:photos", "cpu")


def energies(model, pixels, *texts):
    found = dict(model.retrieve(pixels, texts))
    return [found[text] for text in texts]


@pytest.mark.parametrize(
    ("true", "false"),
    [
        ("a cup left of a laptop", "a cup right of a laptop"),
        ("a table below a white cup", "a table above a white cup"),
        ("a laptop on a table", "a table on a laptop"),
        ("a cup not right of a laptop", "a cup not left of a laptop"),
        ("a dog or a cup left of a laptop", "a dog or a cat left of a laptop"),
        ("a cup on a table and a laptop right of the cup", "a cup on a table and a laptop left of the cup"),
        ("a cup", "two cups"),
        ("a cup", "a cup and a white cup"),
    ],
)
def test_the_true_description_has_the_lower_energy(model, true, false):
    lower, higher = energies(model, DESK, true, false)
    assert lower < 0.5
    assert higher > 3


def test_objects_are_counted_without_their_repeated_boxes(model):
    pixels = drawn(("dog", 5, 5, 30, 40), ("dog", 45, 5, 70, 40, 0.3), ("cat", 90, 5, 115, 40))
    two, three, both, split = energies(
        model, pixels, "two dogs", "three dogs", "two dogs left of a cat", "a cat between a dog and another dog"
    )
    assert max(two, both) < 0.5
    assert min(three, split) > 3


def test_an_energy_does_not_depend_on_the_other_candidates_and_costs_one_pass(model, detector):
    texts = ["a cup near a laptop", "a dog on a table", "a stop sign left of a cat or a cup"]
    together = energies(model, DESK, *texts)
    assert together == pytest.approx([model.energy(DESK, text)[0] for text in texts], abs=1e-4)
    model.explain(DESK, texts[1])
    assert detector.passes == 1
    assert model.energy(DESK[:, ::-1], "a cup left of a laptop")[0] > 3


def test_retrieve_warns_of_a_noun_that_is_not_found_and_explains():
    result = relc_json(
        "retrieve", "desk.png", *RUN, "-c", "a dog on a table", "-c", "a cup on a table", "--explain", "x.png"
    )
    assert result["results"][0]["description"] == "a cup on a table"
    assert ["finds no 'dog' in" in line for line in result["warnings"]] == [True]
    assert (read_picture(Path("x.png")) == (255, 212, 0)).all(-1).any()
    assert "warnings" not in relc_json("retrieve", "desk.png", *RUN, "-c", "a cup on a table")
    assert "Description 2: 'cup holding'" in refusal(
        "retrieve", "desk.png", *RUN, "-c", "a cup", "-c", "a cup holding a cat"
    )


def test_a_folder_gets_one_warning():
    for name, pixels in {"desk": DESK, "blank": drawn(), "dog": drawn(("dog", 5, 5, 30, 40))}.items():
        write_picture(Path(f"album/{name}.png"), pixels)
    result = relc_json("retrieve", "album", *RUN, "-c", "a cup on a table")
    assert Path(result["results"][0]["file"]).name == "desk.png"
    assert ["'cup' or 'table' in some of the pictures" in line for line in result["warnings"]] == [True]


def test_a_model_of_renders_points_to_this_one():
    assert "--run pretrained:photos" in refusal("retrieve", "desk.png", "-c", "a dog left of a cat")


def test_another_data_sets_name_for_a_relation_is_read_by_its_words(model):
    meaning = Description((Phrase(shape="table"), Phrase(shape="cup")), (Statement(0, "under", 1),))
    assert model.read(DescriptionText.of(meaning)).relations == ((0, "below", 1),)


def test_parse_finds_the_named_objects_and_its_description_holds(model):
    graph = relc_json("parse", "desk.png", "--objects", "A Cup, laptop,table, dog,", "--draw", "graph.png")
    names = [thing["shape"] for thing in graph["objects"]]
    assert sorted(names) == ["cup", "laptop", "table"]
    assert np.abs(np.subtract(graph["objects"][names.index("cup")]["box"], (20, 28, 32, 44))).max() <= 1
    relations = {(names[each["subject"]], each["predicate"], names[each["object"]]) for each in graph["relations"]}
    assert {("cup", "left", "laptop"), ("cup", "on", "table"), ("table", "below", "laptop")} <= relations
    assert not {("cup", "right", "laptop"), ("table", "on", "cup")} & relations
    assert model.energy(DESK, graph["description"])[0] < 0.5
    assert "'dog'" in graph["warnings"][0]
    assert Path("graph.png").is_file()


def test_a_description_prefers_the_rarest_predicate():
    objects = [SceneObject("cup", box=(left, 0, left + 9, 9)) for left in (0, 10, 30)]
    relations = [Relation(0, "left", 1), Relation(0, "left", 2), Relation(1, "left", 2), Relation(0, "on", 1)]
    assert main_relations(objects, relations) == [(0, "on", 1), (1, "left", 2)]


def test_parse_looks_for_cocos_nouns_by_default(model):
    assert {thing.shape for thing in model.parse(DESK).objects} == {"cup", "laptop", "dining table"}
    assert model.parse(drawn()) == ((), (), "")
    nouns = model.loaded_run.config.vocabulary.shapes
    assert len(nouns) == 80
    assert all(str(model.read(f"a lamp left of a {noun}").phrases[1]) == noun for noun in nouns)


def test_what_it_cannot_do_is_refused(model):
    assert "makes none" in refusal("generate", "a cup", *RUN)
    assert "cannot edit" in refusal("edit", "desk.png", "a cup", *RUN)
    assert "--objects does not apply" in refusal("parse", "desk.png", "--objects", "cup", "--run", "pretrained:parser")
    assert "names no object" in refusal("parse", "desk.png", "--objects", " , ")
    with pytest.raises(RelcError, match="cannot generate"):
        model.generate("a cup")


def test_the_shipped_energies_follow_the_rules_that_labelled_their_boxes(model):
    corners = torch.rand((60, 2, 2), generator=torch.Generator().manual_seed(0)).sort(1).values.flatten(1)
    rules = torch.stack([box_relations(corners)[each.name] for each in PLANE_PREDICATES], -1)
    agrees = (relation_logits(model.network, corners) > 0) == rules
    assert agrees[rules].float().mean() > 0.93
    assert agrees.float().mean((0, 1)).min() > 0.93


@pytest.mark.parametrize("complete", [True, False])
def test_it_learns_a_data_sets_own_predicates(complete):
    data = squares(Path("boxed"), {"train": 40, "test": 4}, boxes=True)
    run = relmodel.train(data, "run", model="photos", preset="tiny", config={"complete_labels": complete})
    trained = relmodel.load(run)
    true, false = energies(trained, DESK, "a cup left of a laptop", "a cup right of a laptop")
    assert true + 1 < false
    with pytest.raises(RelcError):
        trained.energy(DESK, "a cup on a table")


def test_data_without_boxes_is_refused(toy):
    assert "learns from boxes" in refusal("train", "--model", "photos", "--data", toy.path, "--out", "run")
    assert not Path("run").exists()


@pytest.mark.soak
def test_true_before_flipped_on_coco_photographs(real_data, model, monkeypatch):
    monkeypatch.undo()
    pairs = list(map(json.loads, (real_data / "coco-pairs/pairs.jsonl").read_text().splitlines()))
    best = [
        model.retrieve(real_data / "coco-pairs" / each["image"], [each["false"], each["true"]])[0] for each in pairs
    ]
    assert np.mean([match.description == each["true"] for match, each in zip(best, pairs, strict=True)]) > 0.88
