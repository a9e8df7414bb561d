"""VISOR, GenEval and a user's own prompts, on drawn rectangles that a stand-in detector reads."""

import json
from pathlib import Path

import pytest
import torch

import relmodel
from datagen.core.pictures import write_picture
from relmodel.evaluation.protocols.geneval import in_position
from relmodel.evaluation.protocols.perception import CocoPerception, Detections, Perception
from support.commands import refusal, relc, relc_json
from support.detectors import StandIn, drawn, use_stand_in

LEFT, MIDDLE, RIGHT = (5, 30, 30, 55), (47, 30, 72, 55), (90, 30, 115, 55)
RIGHT_ONE = drawn(("dog", *LEFT), ("cat", *RIGHT))
WRONG_ONE = drawn(("dog", *RIGHT), ("cat", *LEFT))
NO_CAT = drawn(("dog", *LEFT), ("cat", *RIGHT, 0.09))
TWO_DOGS = drawn(("dog", *LEFT, 0.15), ("cat", *MIDDLE), ("dog", *RIGHT))  # Right by VISOR's rule, and not strictly.
VISOR = ("eval", "--protocol", "visor", "--prompts", "prompts.json", "--images", "pictures")
GENEVAL = ("eval", "--protocol", "geneval", *VISOR[3:])


@pytest.fixture(autouse=True)
def detector(monkeypatch):
    def detect(self, pixels, phrases):
        boxes, logits, _ = (coco := StandIn(repeats=False)).detect(coco.encode(pixels), phrases)
        return Detections(boxes, logits.sigmoid())

    monkeypatch.setattr(CocoPerception, "_detect", detect)
    monkeypatch.setattr(Perception, "_choose_color", lambda self, crop, noun, colors: "green")
    return use_stand_in(monkeypatch)


def sr2d(number, one, relation, other):
    names = {"obj_1_attributes": [one], "obj_2_attributes": [other]}
    return {
        "unique_id": number,
        "num_objects": 2,
        **names,
        "rel_type": relation,
        "text": f"a {one} {relation} a {other}",
    }


PROMPTS = [
    sr2d(8, "dog", "to the left of", "cat"),
    sr2d(81, "cat", "to the right of", "dog"),
    sr2d(9, "dog", "and", "cat"),
]


def save(pictures, prompts=None):
    for name, pixels in pictures.items():
        write_picture(Path("pictures", name), pixels)
    if prompts:
        Path("prompts.json").write_text("\n".join(map(json.dumps, prompts)))


def values(result):
    return {row["metric"]: row["value"] for row in result["results"]}


def verdicts(key):
    return [json.loads(line)[key] for line in Path("out/verdicts.jsonl").read_text().splitlines()]


def test_visors_metrics_report_and_resuming(detector):
    samples = {8: [RIGHT_ONE, WRONG_ONE, NO_CAT, TWO_DOGS], 81: [RIGHT_ONE] * 4, 9: [WRONG_ONE] * 4}
    save({f"{number}_{i}.png": each for number in samples for i, each in enumerate(samples[number])})
    Path("prompts.json").write_text(json.dumps(PROMPTS, indent=1), encoding="utf-8-sig", newline="\r\n")
    result = relc_json(*VISOR, "--out", "out")
    rates = {"object_accuracy": 7 / 8, "unconditional": 6 / 8, "conditional": 6 / 7, "strict": 5 / 8}
    assert values(result) == rates | {"visor_1": 1, "visor_2": 1, "visor_3": 0.5, "visor_4": 0.5}
    assert {row["task"] for row in result["results"]} == {"visor"}
    assert result == json.loads(Path("out/results.json").read_text())
    assert Path("out/report.html").read_text().count("data:image/webp") == 3
    assert verdicts("reason")[:3] == ["", "a relation fails", "found no cat"]

    passes = detector.passes
    assert (
        relmodel.evaluate(protocol="visor", prompts="prompts.json", images="pictures", out="out") == result["results"]
    )
    assert detector.passes == passes
    save({"8_1.png": drawn(("dog", *MIDDLE), ("cat", *RIGHT))})
    assert "87.5%" in next(line for line in relc(*VISOR, "--out", "out").stdout.splitlines() if "unconditional" in line)
    assert detector.passes == passes + 1
    assert "other settings" in refusal(*VISOR, "--out", "out", "--detector", "another")


def test_a_box_takes_only_its_better_query(detector, monkeypatch):
    boxes, scores = torch.tensor([[0.1, 0.1, 0.3, 0.3], [0.6, 0.1, 0.8, 0.3]]), torch.tensor([[0.5, 0.2], [0.4, 0.3]])
    monkeypatch.setattr(detector, "detect", lambda *_: (boxes, scores.logit(), None))
    save({"8_0.png": RIGHT_ONE}, PROMPTS[:1])
    assert values(relc_json(*VISOR))["object_accuracy"] == 0


@pytest.mark.parametrize(
    "pattern",
    [
        "{id}_{i}.png",
        "{id:06d}-seed{i}.PNG",
        "{id}/{i}.png",
        "{id:05d}/samples/{i:04d}.png",
        "samples/{text}_{i:06d}.png",
    ],
)
def test_other_layouts_give_the_same_result(pattern):
    samples = [(PROMPTS[0], [RIGHT_ONE, WRONG_ONE]), (PROMPTS[1], [NO_CAT, WRONG_ONE])]
    for prompt, pictures in samples:
        save(
            {pattern.format(id=prompt["unique_id"], text=prompt["text"], i=i): p for i, p in enumerate(pictures)},
            PROMPTS,
        )
    Path("pictures/._8_0.png").write_bytes(b"")
    Path("pictures/log.txt").write_text("done")
    result = relc_json(*VISOR)
    assert "warnings" not in result
    found = values(result)
    assert (found["object_accuracy"], found["unconditional"], found["visor_1"], found["visor_3"]) == (
        0.75,
        0.25,
        0.5,
        None,
    )


def test_missing_damaged_and_stray_pictures_are_named_and_left_out():
    prompts = [*PROMPTS, sr2d(10, "cup", "above", "dog"), sr2d(11, "dog", "to the left of", "cat")]
    save(dict.fromkeys(["8_0.png", "8_1.png", "11_0.png", "11_1.png", "81_0.png"], RIGHT_ONE), prompts)
    save(dict.fromkeys(["7_0.png", "8_0_boxes.png", "8_1.webp"], WRONG_ONE))
    Path("pictures/81_1.png").write_bytes(b"half")
    result = relc_json(*VISOR)
    assert [result["results"][1][key] for key in ("value", "n", "prompts", "left_out")] == [1, 5, 3, 1]
    assert values(result)["visor_2"] == 1
    for name in (
        "7_0.png",
        "8_0_boxes.png",
        "8_1.webp",
        "81_1.png",
        "a cup above a dog",
        "a cat to the right of a dog",
    ):
        assert any(name in line for line in result["warnings"])
    assert relc_json(*VISOR, "--n", 1)["results"][0]["n"] == 2


def test_own_prompts_with_several_relations():
    row = drawn(("dog", *LEFT), ("stop sign", *MIDDLE), ("cat", *RIGHT), ("cup", 50, 2, 65, 15))
    texts = {
        "a dog left of a stop sign and a cup above the stop sign": (True, True, True),
        "a dog left of a stop sign and a cup below the stop sign": (True, False, False),
        "a stop sign between a cat and a dog": (True, True, True),
        "a laptop or a cat not left of a dog": (True, True, True),
        "two dogs left of a cat": (False, False, False),
        "a green dog left of a cat": (True, True, True),
        "a red dog left of a cat": (True, True, False),
    }
    save({f"{number}.png": row for number in range(len(texts))})
    Path("prompts.json").write_text("\n\n".join(texts), encoding="utf-16")
    relc(*VISOR, "--out", "out")
    assert list(zip(*map(verdicts, ("object_accuracy", "unconditional", "strict")), strict=True)) == list(
        texts.values()
    )


def test_own_prompts_are_matched_by_id_or_counted_from_one():
    save({"1.png": RIGHT_ONE, "2.png": WRONG_ONE}, [{"prompt": f"a dog {side} of a cat"} for side in ("left", "right")])
    result = relc_json(*VISOR)
    assert values(result)["unconditional"] == 1
    assert "taken to be 1" in result["warnings"][0]
    save({}, [{"id": 2, "description": "a dog left of a cat"}, {"id": 1, "description": "a dog right of a cat"}])
    assert values(relc_json(*VISOR))["unconditional"] == 0


def test_a_prompt_stays_text_in_the_report():
    save({"8_0.png": RIGHT_ONE}, [PROMPTS[0] | {"text": "<script>x</script>"}])
    relc(*VISOR, "--out", "out")
    assert "&lt;script&gt;x" in Path("out/report.html").read_text()


def entry(noun, count=1, **more):
    return {"class": noun, "count": count, **more}


TASKS = [
    {"tag": "position", "include": [entry("cat"), entry("dog", position=["left of", 0])], "prompt": "dog, cat"},
    {"tag": "counting", "include": [entry("dog", 2)], "exclude": [entry("dog", 3)], "prompt": "two dogs"},
    {"tag": "colors", "include": [entry("dog", color="green")], "prompt": "a green dog"},
    {"tag": "colors", "include": [entry("dog", color="red")], "prompt": "a red dog"},
]


def dogs(*scores):
    return drawn(*(("dog", *box, score) for box, score in zip((LEFT, MIDDLE, RIGHT), scores, strict=False)))


def save_geneval():
    samples = [
        [RIGHT_ONE, WRONG_ONE, drawn(("dog", *LEFT, 0.35), ("cat", *MIDDLE), ("dog", *RIGHT)), NO_CAT],
        [dogs(0.95, 0.95), dogs(0.95, 0.95, 0.8), dogs(0.95, 0.95, 0.95), dogs(0.95, 0.8)],
        *[[dogs(0.35)] * 3 + [dogs(0.25)]] * 2,
    ]
    for number, (task, pictures) in enumerate(zip(TASKS, samples, strict=True)):
        save({f"{number:05d}/samples/{i:04d}.png": each for i, each in enumerate(pictures)}, TASKS)
        save({f"{number:05d}/grid.png": WRONG_ONE})
        Path(f"pictures/{number:05d}/metadata.jsonl").write_text(json.dumps(task))


def test_genevals_tags():
    save_geneval()
    result = relc_json(*GENEVAL, "--out", "out")
    assert values(result) == {"position": 0.25, "counting": 0.5, "colors": 0.375, "overall": 0.375}
    assert verdicts("correct")[:8] == [True, False, False, False, True, True, False, False]
    assert "warnings" not in result
    for row in result["results"]:
        assert (row["task"], row["detector"]) == ("geneval", "facebook/detr-resnet-50")
        assert "not the official figures" in row["note"]
        assert row["low"] < row["value"] < row["high"]


def test_a_subset_of_genevals_prompts_finds_its_folders_by_their_metadata():
    save_geneval()
    save({}, TASKS[1:2])
    assert values(relc_json(*GENEVAL))["counting"] == 0.5


@pytest.mark.parametrize(
    ("offset", "expected"),
    [
        ((30, 0), {"right of"}),
        ((7, 0), set()),
        ((-40, -40), {"left of", "above"}),
        ((20, 60), {"below"}),
        ((0, 0), set()),
    ],
)
def test_genevals_position_rule(offset, expected):
    target = torch.tensor([[0.0, 0, 20, 20]])
    subject = target + torch.tensor(offset * 2)
    assert {
        name for name in ("left of", "right of", "above", "below") if in_position(subject, name, target)
    } == expected


def test_every_published_prompt_is_read(real_data):
    save({"00552/samples/0000.png": RIGHT_ONE, "810_0.png": RIGHT_ONE})
    for protocol, name, count in (
        ("geneval", "geneval/evaluation_metadata.jsonl", 553),
        ("visor", "visor/prompts.json", 100),
    ):
        row = relmodel.evaluate(protocol=protocol, prompts=real_data / name, images="pictures")[0]
        assert (row["prompts"], row["left_out"], row["value"]) == (1, count - 1, 0)


@pytest.mark.parametrize(
    ("command", "prompts", "expected"),
    [
        (VISOR, TASKS, "Use --protocol geneval"),
        (GENEVAL, PROMPTS, "use --protocol visor"),
        (VISOR, [sr2d(8, "dog", "inside", "cat")], "line 1: Unknown rel_type"),
        (VISOR, [{"prompt": "a dog"}, {"prompt": "a dog chasing a cat"}], "line 2: 'dog chasing'"),
        (VISOR, [PROMPTS[0]] * 2, "Two prompts have the id '8'"),
        (VISOR, PROMPTS[2:], "has no prompt that visor scores"),
        (VISOR, PROMPTS[1:], "would be 81_0.png"),
        (GENEVAL, [TASKS[0] | {"include": [entry("dog", position=["above", 0])]}], "earlier entry"),
        (GENEVAL, [TASKS[0] | {"include": [entry("dog", "two")]}], "include[0].count must be a whole number"),
        ((*VISOR, "--run", "pretrained:clevr"), PROMPTS, "Drop --run"),
        (VISOR[:5], PROMPTS, "needs --prompts FILE, and --images DIR"),
        (("eval", *VISOR[3:]), PROMPTS, "add --protocol visor"),
    ],
)
def test_mistakes_are_named(command, prompts, expected):
    save({"8_0.png": RIGHT_ONE}, prompts)
    before = Path("prompts.json").read_bytes()
    assert expected in refusal(*command)
    assert Path("prompts.json").read_bytes() == before


def test_a_folder_of_several_models_is_refused():
    save({"first/8_0.png": RIGHT_ONE, "second/8_0.png": RIGHT_ONE}, PROMPTS)
    assert "'first' and 'second'. Give --images one" in refusal(*VISOR)
