"""Models and pictures that come from elsewhere, and the report."""

import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import relmodel
from datagen import RelcError
from datagen.core.pictures import write_picture
from datagen.language.description import Description, Phrase, Statement
from relmodel.evaluation import runner
from relmodel.evaluation.judges import Verdict
from relmodel.evaluation.metrics.quality import feature_network
from relmodel.evaluation.report import render_report
from relmodel.evaluation.tasks import TASKS
from relmodel.evaluation.tasks.context import Example
from relmodel.models.ebm.model import EnergyModel
from support.commands import refusal, relc, relc_json


class Copyist:
    """No subclass of ours. It answers each description with the real scene, whatever else stands in it."""

    def __init__(self, data):
        self.cases = [case for count in (1, 2, 3) for case in TASKS["generation"].cases(data, "test", count, 100)]
        self.pictures = {str(case.description): case.picture() for case in self.cases}

    def generate(self, description, n, seed):
        return [Image.fromarray(self.pictures[description])] * n


class Idler:
    def edit(self, image, description, seed):
        return image


class Mirror:
    def edit(self, image, description, seed):
        return image[:, ::-1]


def by_metric(rows, task):
    return {row["metric"]: row for row in rows if row["task"] == task}


def test_any_object_can_be_scored_and_a_crowd_shows(judged):
    model = Copyist(judged)
    rows = relmodel.evaluate(model, judged, ["generation", "similarity", "editing", "retrieval"], relations=[1])
    made, similar = by_metric(rows, "generation"), by_metric(rows, "similarity")
    assert made["accuracy"]["value"] == by_metric(rows, "judge")["ceiling"]["value"] >= 0.9
    crowd = np.mean([len(case.scene.objects) - 2 for case in model.cases if len(case.relations) == 1])
    assert crowd > 1 and made["extra_objects"]["value"] == pytest.approx(crowd, abs=0.1)
    assert made["layout_spread"]["value"] == 0
    failures, stated = (
        made["accuracy"]["failures"],
        sum(each["n"] for each in made["accuracy"]["by_predicate"].values()),
    )
    assert stated == made["accuracy"]["n"] - failures["missing_object"] - failures["wrong_attribute"]
    assert similar["rsim"]["value"] == similar["rsim_real"]["value"] >= 0.95
    unable = {row["task"]: row["reason"] for row in rows if row["value"] is None}
    assert unable == {"editing": "the model cannot edit pictures.", "retrieval": "the model cannot score pictures."}


def test_editing_tells_doing_nothing_from_moving_everything(judged):
    idle, mirrored = (
        by_metric(relmodel.evaluate(each, judged, "editing", relations=1), "editing") for each in (Idler(), Mirror())
    )
    assert idle["accuracy"]["value"] == 0 and idle["preserved"]["value"] >= 0.95
    assert mirrored["preserved"]["value"] <= 0.35
    shares = {name: share["value"] for name, share in mirrored["accuracy"]["by_predicate"].items()}
    assert min(shares["left"], shares["right"]) >= 0.8 and shares["front"] == shares["behind"] == 0


def test_quality_sets_noise_far_from_real_scenes(judged, caplog):
    try:
        feature_network(torch.device("cpu"))
    except RelcError as error:
        pytest.skip(str(error))

    class Noise:
        def generate(self, description, n, seed):
            return np.random.default_rng(seed).integers(0, 256, (n, 64, 64, 3), np.uint8)

    rows = by_metric(relmodel.evaluate(Noise(), judged, "quality", relations=1, device="cpu"), "quality")
    assert rows["fd_dinov2"]["value"] > 2 * rows["fd_dinov2_real"]["value"] > 0
    assert rows["kid"]["value"] > 5 * abs(rows["kid_real"]["value"])
    assert "draws 64 x 64 px, and the real scenes have 80 x 80" in caplog.text
    assert {row["n"] for row in rows.values()} == {sum(len(scene.objects) == 2 for scene in judged["test"]) // 2}


def test_a_slow_sampler_gets_fewer_descriptions_unless_told(judged, monkeypatch):
    monkeypatch.setattr(runner, "_SAMPLING_SECONDS", 1e-9)
    for n, expected in ((None, 1), (5, 5)):
        assert relmodel.evaluate(Idler(), judged, "editing", relations=1, n=n)[0]["n"] == expected


def test_wrong_answers_are_named(judged):
    class Faulty:
        def generate(self, description, n, seed):
            return np.zeros((n, 3, 64, 64), np.float32)

        def energy(self, images, description):
            return [float("nan")]

    for model, task, message in (
        (Faulty(), "generation", "must be uint8"),
        (Faulty(), "flipped", "finite energy"),
        ("runs/clevr-ebm", "flipped", "does not exist"),
        (object(), "flipped", "is no model"),
    ):
        with pytest.raises(RelcError, match=message):
            relmodel.evaluate(model, judged, task)


@pytest.fixture
def folder(judged):
    """The options that score a folder of right pictures, and the folder's files."""
    options = ("eval", "--data", judged.path, "--n", 6, "--relations", "1,3", "--task", "generation")
    relc(*options, "--prompts", "prompts.jsonl")
    prompts, model = list(map(json.loads, Path("prompts.jsonl").read_text().splitlines())), Copyist(judged)
    assert [prompt["relations"] for prompt in prompts] == [1] * 6 + [3] * 6
    for prompt, suffix in zip(prompts, [".png"] * 10 + [".JPG", ".webp"], strict=True):
        write_picture(Path("made", prompt["id"] + suffix), model.pictures[prompt["description"]])
    Path("made/notes.txt").write_text("no picture")
    Path("made/._hidden.png").write_text("no picture")
    return (*options, "--images", "made"), [Path("made", prompt["id"] + ".png") for prompt in prompts[:10]]


def test_a_folder_of_pictures_is_scored(folder):
    options, _ = folder
    rows = relc_json(*options, "--prompts", "prompts.jsonl")["results"]
    scores = [(row["run"], row["n"], row["value"] > 0.6) for row in rows if row["metric"] == "accuracy"]
    assert scores == [("made", 6, True)] * 2
    assert "other descriptions" in refusal(*options, "--prompts", "prompts.jsonl", "--n", 5)


def test_every_fault_of_a_folder_is_named(folder):
    options, files = folder
    files[0].rename("made/stray.png")
    files[1].write_bytes(files[1].read_bytes()[:200])
    write_picture(files[2], np.zeros((90, 90, 3), np.uint8))
    files[3].with_suffix(".webp").write_bytes(files[3].read_bytes())
    message = refusal(*options, "--out", "report")
    assert f"1 missing: {files[0].name}" in message and f"2 extra: {files[3].stem}.webp, stray.png" in message
    assert f"1 unreadable: {files[1].name}" in message and f"{files[2].name} (90 x 90)" in message
    assert not Path("report").exists()


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [((32, 32), (), "64 px and up"), ((64, 128), ("--judge", "pretrained:classifier-clevr"), "the data's shape")],
)
def test_pictures_that_the_judges_cannot_read(folder, shape, options, message):
    for path in Path("made").glob("[0-9]*"):
        write_picture(path, np.zeros((*shape, 3), np.uint8))
    assert message in refusal(*folder[0], *options)


def test_runs_are_compared_in_one_report_that_resumes(judged, monkeypatch):
    for seed in (0, 1):
        relmodel.train(judged, f"runs/{seed}", model="ebm", preset="tiny", steps=1, seed=seed)
    command = ("eval", "--run", "runs/0", "--run", "runs/1", "--task", "generation", "--relations", "1,2")
    command += ("--n", 3, "--out", "report")
    asked, generate = [], EnergyModel.generate

    def interrupted(self, description, n, seed=0):
        asked.append((id(self), description, seed))
        if len(asked) == 8:
            raise RelcError("Interrupted.")
        return generate(self, description, n, seed)

    monkeypatch.setattr(EnergyModel, "generate", interrupted)
    assert refusal(*command) == "Interrupted."
    rows = relc_json(*command)["results"]
    # 2 runs and 2 counts, each with 3 descriptions and 3 further seeds of the first; only the broken call repeats.
    assert len(asked) == 2 * 2 * (3 + 3) + 1
    assert rows == json.loads(Path("report/results.json").read_text())["results"]
    assert rows == relc_json(*command[:-2])["results"]
    assert list(dict.fromkeys(row["run"] for row in rows)) == ["runs/0", "runs/1", "real scenes"]
    sources = [
        value
        for _, fields in tags(Path("report/report.html").read_text())
        for key, value in fields
        if key in ("src", "href")
    ]
    assert len(sources) > 10 and all(source.startswith("data:image/") for source in sources)

    relmodel.train(judged, "runs/0", preset="tiny", steps=2)
    assert "weights is" in refusal(*command)


def tags(page):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, fields: found.append((tag, fields))
    parser.feed(page)
    return found


def test_markup_stays_text():
    markup = '<marquee onstart="x()">$\\no$</marquee>'
    share = {"value": 0.5, "low": 0.1, "high": 0.9, "n": 2}
    row = {
        "task": "generation",
        "metric": "classifier_accuracy",
        "relations": 1,
        **share,
        "by_predicate": {markup: share},
    }
    row |= {"run": markup, "data": markup, "split": "test", "judges": [markup], "reason": markup}
    verdict = Verdict(Description((Phrase(shape=markup),), (Statement(0),)), None, True)
    page = render_report([runner.JobResult([row], [Example([np.zeros((8, 8, 3), np.uint8)], verdict)])])
    assert "a &lt;marquee" in page and "marquee" not in dict(tags(page))
