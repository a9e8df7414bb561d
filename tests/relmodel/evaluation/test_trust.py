"""What could make a result silently wrong: a stale or damaged cache, other data, and a judge that has seen too much."""

import json
import random
import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import datagen
import relmodel
from relmodel.core.run_folder import locate
from relmodel.evaluation import table
from relmodel.evaluation.cache import ResultCache
from relmodel.evaluation.ground_truth import GroundTruth
from relmodel.evaluation.metrics.intervals import mean, mean_share, rate, ratio
from relmodel.evaluation.tasks import TASKS
from relmodel.models.grounded.model import GroundedModel
from support.commands import refusal, relc, relc_json
from support.squares import squares


@pytest.fixture
def requests(monkeypatch):
    """The pictures that were really computed, and not found in the cache."""
    computed, sample_each = [], GroundedModel.sample_each

    def counting(self, descriptions, *arguments):
        computed.extend(descriptions)
        return sample_each(self, descriptions, *arguments)

    monkeypatch.setattr(GroundedModel, "sample_each", counting)
    return computed


def test_other_settings_miss_the_cache(judged, requests):
    shutil.copytree(locate("pretrained:clevr"), "run")
    Path("one.toml").write_text("planner = { chains = 1 }")
    command = ("eval", "--run", "run", "--data", judged.path, "--task", "similarity", "--relations", 1, "--n", 2)

    def computed(*options):
        requests.clear()
        return relc_json(*command, "--out", "out", *options)["results"][0], len(requests)

    assert [computed()[1], computed()[1]] == [2, 0]
    row, count = computed("--config", "one.toml")
    assert count == 2 and row["config"] == {"planner": {"chains": 1}}
    config = json.loads(Path("run/config.json").read_text())
    config["settings"]["planner"]["chains"] = 2
    Path("run/config.json").write_text(json.dumps(config))
    assert computed()[1] == 2


def test_a_cases_key_follows_its_picture_and_labels(toy):
    (case, other), again = (TASKS["flipped"].cases(toy, "test", 1, 2) for _ in range(2))
    relabelled = replace(case, truth=GroundTruth(replace(case.scene, relations=()), toy.manifest))
    assert case.digest == again[0].digest
    assert len({case.digest, replace(case, image=other.image).digest, relabelled.digest}) == 3


def test_a_damaged_cache_never_gives_a_wrong_answer(caplog):
    path, rng = Path("answers.sqlite"), random.Random(0)

    def answers():
        with closing(ResultCache(path)) as cache:
            return [cache.get([number], lambda number=number: bytes([number]) * 300) for number in range(40)]

    right, whole = answers(), path.read_bytes()
    damages = [b"no database", whole[: len(whole) // 2], whole.replace(b"answer BLOB", b"\xffnswer BLOB")]
    for reach in [len(whole)] * 30 + [4096] * 10:
        start = rng.randrange(reach - 200)
        damages.append(whole[:start] + rng.randbytes(200) + whole[start + 200 :])
    for content in damages:
        path.write_bytes(content)
        assert answers() == right == answers()
    assert "is damaged" in caplog.text


def test_data_that_took_the_place_of_the_runs_own_gets_a_warning(monkeypatch):
    Path("project").mkdir()
    monkeypatch.chdir("project")
    squares(Path("set"), {"train": 8, "test": 8})
    relmodel.train("set", "run", model="ebm", preset="tiny", steps=1)
    monkeypatch.chdir("..")
    command = ("eval", "--run", "project/run", "--task", "flipped", "--n", 2)
    assert "warnings" not in relc_json(*command)
    assert "which it is scored on" in relc_json(*command, "--split", "train")["warnings"][0]
    shutil.rmtree("project/set")
    squares(Path("project/set"), {"train": 9, "test": 8}, ("blue", "red"))
    assert "has changed since project/run trained on it" in relc_json(*command)["warnings"][0]


def test_a_judge_that_saw_any_of_a_models_scenes_is_not_independent(blender):
    def render(name, seed, n=2, size=64, test_n=0):
        return datagen.build("clevr", n, name, val_n=0, test_n=test_n, size=size, seed=seed, objects=(2, 2), workers=1)

    def train(name, data, model="ebm"):
        return relmodel.train(data, name, model=model, preset="tiny", steps=1)

    def is_independent(run):
        rows = relmodel.evaluate(run, scored, "generation", relations=1, n=1, judges=[judge])
        (independent,) = {row["independent"] for row in rows}
        return independent

    scored, seen = render("scored", 0, test_n=2), render("seen", 5, n=3)
    judge = train("judge", seen, "judge")
    assert is_independent(train("apart", scored))
    second = train("second", [scored, render("resized", 5, size=32)])
    render("resized", 5, n=4, size=32)
    assert not is_independent(second) and not is_independent(relmodel.load(second))
    datagen.export_data("captions", "seen", "files")
    assert not is_independent(train("captioned", [scored, datagen.import_data("captions", "files", "imported")]))


@pytest.mark.parametrize("value", [0, 1])
@pytest.mark.parametrize("count", [1, 2, 500, 100_000])
def test_no_interval_is_a_point_or_leaves_the_range(value, count):
    scenes = min(count, 500)
    estimates = [rate([bool(value)] * count), rate([bool(value)] * 4 * count, 4), mean_share([value] * count)]
    estimates += [ratio(np.full(scenes, 10 * value), np.full(scenes, 10)), mean_share([value, 0.99, 0.01])]
    for each in estimates:
        assert 0 <= each["low"] <= each["value"] <= each["high"] <= 1
        low, high = table.cells(each | {"run": "", "task": "", "metric": "", "relations": 1})[5].split(" to ")
        assert low != high
    assert estimates[0]["low"] == estimates[1]["low"] == pytest.approx(estimates[2]["low"])


def test_means_stay_in_their_range():
    assert mean([0.1, 0.9], most=1)["high"] == 1
    assert mean([0] * 96)["high"] == pytest.approx(1.96**2 / (96 + 1.96**2), abs=1e-4)


def test_a_users_files_are_kept(toy, toy_run):
    Path("notes.jsonl").write_text("mine")
    relc("eval", "--data", toy.path, "--relations", 1, "--prompts", "notes.jsonl")
    assert "warnings" not in relc_json("eval", "--data", toy.path, "--relations", 2, "--prompts", "notes.jsonl")
    command = ("eval", "--run", toy_run, "--task", "flipped", "--n", 2, "--out")
    relc(*command, "out")
    Path("out/report.html").write_text("mine")
    relc(*command, "out")
    assert [path.read_text() for path in Path().rglob("relc-backup-*/*")] == ["mine", "mine"]
    assert "holds other files" in refusal(*command, ".")
