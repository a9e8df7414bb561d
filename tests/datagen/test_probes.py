"""Probes are checked from their text alone, by the grammar and the logic, which their generator does not use."""

import base64
import csv
import json
import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

import datagen
from datagen.core.pictures import read_picture
from datagen.core.scene import SceneObject
from datagen.language.logic import holds
from datagen.language.parser import parse
from datagen.probes.contrasts import KINDS
from datagen.probes.probe_set import ProbeSet
from datagen.worlds.relations import RelationConfig, predicate_records
from support.commands import ROOT, refusal, relc
from support.labelled_scenes import WORDS, labelled, placed, random_row, row_number

CUBE, BALL = SceneObject("cube", color="red"), SceneObject("ball", color="blue")


def random_set(folder, count=30, words=WORDS, twins=False):
    rng = random.Random(0)
    return labelled(folder, [random_row(rng, words) for _ in range(count)], words, twins)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return random_set(tmp_path_factory.mktemp("rows"))


def checked(data, split="test"):
    """Its probes, after checking that only the answer is true, and that no phrase fits two objects."""
    found = list(ProbeSet(data, split))
    for row, probes in found:
        objects, relations = row.labels.objects, row.labels.relations
        for probe in probes:
            meanings = [parse(str(each), data.vocabulary) for each in probe.captions]
            assert [place for place, each in enumerate(meanings) if holds(each, objects, relations)] == [probe.answer]
            assert all(sum(map(phrase.fits, objects)) <= 1 for each in meanings for phrase in each.phrases)
            assert len(set(probe.choices)) == len(probe.choices)
    return [probe for _, probes in found for probe in probes]


def test_every_kind_has_one_true_answer_in_balanced_places(data):
    probes = checked(data)
    assert probes == checked(datagen.open(data.path))
    for kind in KINDS:
        own = [probe for probe in probes if probe.kind == kind]
        places = Counter(probe.answer for probe in own)
        assert len(places) == len(own[0].choices) and max(places.values()) - min(places.values()) <= 1
        if kind.endswith("_swapped"):
            assert all(sorted(a.split()) == sorted(b.split()) for a, b in (probe.choices for probe in own))


def test_rendered_scenes_look_as_their_probes_say(clevr):
    assert {probe.kind for probe in checked(clevr, "train")} == set(KINDS)
    for row, probes in ProbeSet(clevr, "train"):
        for clause in (probe.captions[probe.answer].clauses[0] for probe in probes):
            if clause.predicate:
                a, b = (next(filter(end.fits, row.labels.objects)).center for end in (clause.subject, clause.object))
                axis = 0 if clause.predicate in ("left", "right") else 1
                assert (a[axis] < b[axis]) == (clause.predicate in ("left", "behind", "above"))


def test_a_set_of_the_first_format_has_probes():
    assert checked(datagen.open(ROOT / "tests/compatibility/format-1/scenes"), "train")


def test_real_clevr_has_probes_of_every_kind(real_data):
    data = datagen.import_data("clevr", real_data / "clevr-val", "real", split="test")
    assert {probe.kind for probe in checked(data)} == set(KINDS)


@pytest.mark.parametrize(
    "objects",
    [
        [placed(CUBE, 0.0), placed(BALL, 1.0, center=(8, 50, 1), box=(3, 45, 13, 55))],  # Perspective reverses it.
        [placed(CUBE, 0.0), placed(BALL, 0.3)],  # Barely beyond the margin.
        [placed(CUBE, 0.0), placed(BALL, 1.0, pixels=10)],
        [placed(CUBE, 0.0), placed(BALL, 1.0, box=(32, 45, 35, 55))],  # More than half is hidden.
        [placed(CUBE, 0.0), placed(BALL, 1.0), placed(BALL, 2.0, pixels=1)],  # A hidden object fits the phrase too.
        [placed(CUBE, 0.0), placed(BALL, 1.0), placed(BALL, 2.0, color=None)],  # Its texture might be blue.
    ],
)
def test_what_is_not_plain_to_see_is_not_asked(objects):
    data = labelled(Path("data"), [objects, [placed(CUBE, 0.0), placed(BALL, 1.0)]])
    assert [row.labels.id for row, _ in ProbeSet(data, "test")] == [1]


def test_a_predicate_without_an_opposite_is_negated_in_true_captions_too():
    records = predicate_records({"near": RelationConfig("distance", at_most=1.5)}, {})
    probes = checked(random_set(Path("data"), words=replace(WORDS, predicates=("near",), records=records)))
    assert "arguments_swapped" not in {probe.kind for probe in probes}
    assert {"not" in each.choices[each.answer] for each in probes if each.kind == "relation_flipped"} == {True, False}


def test_twins_share_their_captions_and_differ_in_the_answer():
    data = random_set(Path("data"), 10, twins=True)
    paired = [probe for probe in checked(data) if probe.is_paired]
    assert len(paired) >= 14
    for first, second in zip(paired[::2], paired[1::2], strict=True):
        assert first.captions == second.captions and first.answer != second.answer
    assert {probe.choices[probe.answer] for probe in paired} & {row.caption for row in data["test"]}


def test_sugarcrepe_gets_seven_files_and_their_pictures(data):
    relc("data", "export", "sugarcrepe", data.path, "--out", "out")
    names = ("add_att", "add_obj", "replace_att", "replace_obj", "replace_rel", "swap_att", "swap_obj")
    assert tuple(sorted(path.stem for path in Path("out").glob("*.json"))) == names
    for entry in (each for name in names for each in json.loads(Path(f"out/{name}.json").read_text()).values()):
        scene = data["test"][row_number(read_picture(Path("out/images", entry["filename"])))]
        meanings = (parse(entry[key], WORDS) for key in ("caption", "negative_caption"))
        assert [holds(each, scene.objects, scene.relations) for each in meanings] == [True, False]


def test_objects_without_colours_have_fewer_kinds_and_the_export_says_so(data):
    plain = random_set(Path("data"), words=replace(WORDS, shapes=(*WORDS.shapes, "mug", "apple"), sizes=(), colors=()))
    assert {probe.kind for probe in checked(plain)} == {kind for kind in KINDS if "attribute" not in kind}
    datagen.export_data("sugarcrepe", data, "out")
    assert "swap_att.json" in relc("data", "export", "sugarcrepe", plain.path, "--out", "out").stderr
    assert not Path("out/swap_att.json").exists()


@pytest.mark.parametrize("out", ["folder", "file.tsv"])
def test_vlmevalkit_gets_a_line_for_each_probe(data, out):
    path = datagen.export_data("vlmevalkit", data, out)
    with (next(path.glob("*.tsv")) if path.is_dir() else path).open(newline="") as file:
        lines = list(csv.DictReader(file, delimiter="\t"))
    expected = [(row.labels.id, probe) for row, probes in ProbeSet(data, "test") for probe in probes]
    for index, (line, (number, probe)) in enumerate(zip(lines, expected, strict=True)):
        assert (line["index"], line["question"], line["category"]) == (str(index), probe.question, probe.kind)
        assert line[line["answer"]] == probe.choices[probe.answer]
        assert row_number(read_picture(base64.b64decode(line["image"]))) == number


@pytest.mark.parametrize("kind", ["sugarcrepe", "vlmevalkit"])
def test_scenes_that_are_all_alike_are_refused_before_anything_is_written(kind):
    labelled(Path("data"), [[placed(CUBE, 0.0), placed(BALL, 1.0)]] * 20)
    assert "--pairs" in refusal("data", "export", kind, "data", "--out", "out")
    assert not Path("out").exists()
