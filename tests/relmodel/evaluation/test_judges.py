import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFilter

import datagen
import relmodel
from datagen.core.pictures import resize
from datagen.language.description import Description, Phrase, Statement
from datagen.store.manifest import Manifest
from datagen.worlds.catalog import load_config
from datagen.worlds.recipe import Recipe
from relmodel.api.judge_selection import select_judges
from relmodel.api.load import usual_run
from relmodel.core.run_folder import RunConfig, shipped_runs
from relmodel.evaluation.tasks import TASKS
from support.commands import ROOT, relc, relc_json
from support.squares import squares


@pytest.fixture
def judges(judged):
    return select_judges(judged, device="cpu")


@pytest.fixture
def cases(judged):
    return TASKS["generation"].cases(judged, "test", 1, 100)


def shares(verdicts):
    """Passed by the detector, and by the classifier."""
    assert len(verdicts) >= 8
    return np.mean([each.passed for each in verdicts]), np.mean([each.classified for each in verdicts])


@pytest.mark.parametrize("world", ["clevr", "igibson", "blocks"])
@pytest.mark.parametrize("kind", ["judge", "classifier"])
def test_shipped_judges_match_the_shipped_worlds(world, kind):
    folder, recipe = shipped_runs()[f"pretrained:{kind}-{world}"], Recipe(load_config(world))
    manifest = Manifest(world=world, seed=0, vocabulary=recipe.world.vocabulary, config=recipe.settings)
    card = RunConfig.read(folder).data
    assert card.look == manifest.look, "The world looks different now, so its judges have to be trained again."
    assert card.seed != 0
    assert (folder / "weights.safetensors").stat().st_size < 1.2e6 and (folder / "CARD.md").is_file()


@pytest.mark.parametrize("world", ["igibson", "blocks"])
def test_the_other_worlds_have_a_high_ceiling(blender, world):
    data = datagen.build(world, 1, val_n=0, test_n=24, size=64)
    values = {row["metric"]: row["value"] for row in relmodel.evaluate(None, data, "judge", relations=1)}
    assert values["ceiling"] >= 0.85 and values["floor_flipped"] == 0


def test_the_controls_need_no_run(judged):
    rows = relc_json("eval", "--task", "judge", "--data", judged.path)["results"]
    values = {(row["metric"], row["relations"]): row["value"] for row in rows}
    assert all(values["ceiling", count] >= 0.9 and values["floor_flipped", count] == 0 for count in (1, 2, 3))
    assert values["floor_other", 3] == 0 and values["classifier_ceiling", 1] >= 0.9
    assert all(row["independent"] for row in rows) and not Path("runs").exists()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda pixels: resize(pixels, (512, 512)),
        lambda pixels: np.array(Image.fromarray(pixels).filter(ImageFilter.GaussianBlur(0.8))),
        lambda pixels: np.random.default_rng(0).normal(pixels * 0.95, 6).clip(0, 255).astype(np.uint8),
    ],
    ids=["large", "blurred", "noisy"],
)
def test_grain_does_not_decide(judges, cases, spoil):
    assert min(shares(judges.judge((spoil(case.picture()), case.description) for case in cases))) >= 0.85


@pytest.mark.parametrize(
    "picture",
    [*(np.full((64, 64, 3), level) for level in (0, 150, 255)), np.random.default_rng(0).integers(0, 256, (64, 64, 3))],
    ids=["black", "gray", "white", "noise"],
)
def test_blanks_and_noise_fail(judges, cases, picture):
    verdicts = judges.judge((picture.astype(np.uint8), case.description) for case in cases)
    assert shares(verdicts) == (0, 0) and not verdicts[0].objects


def test_a_mirror_fails_left_and_right_only(judges, cases):
    def mirrored(*predicates):
        chosen = (case for case in cases if case.relations[0].predicate in predicates)
        return shares(judges.judge((case.picture()[:, ::-1], case.description) for case in chosen))

    assert mirrored("left", "right") == (0, 0)
    assert min(mirrored("front", "behind")) >= 0.85


def test_a_picture_without_one_named_object_fails(judged, judges, cases):
    floor = np.median([scene.image for scene in judged["test"]], axis=0).astype(np.uint8)

    def without_subject(case):
        mask = judged["test"][case.scene.id].mask == case.relations[0].subject + 1
        grown = np.array(Image.fromarray(mask.astype(np.uint8)).filter(ImageFilter.MaxFilter(3)))
        return np.where(grown[..., None], floor, case.picture())

    detector, classifier = shares(judges.judge((without_subject(case), case.description) for case in cases))
    assert detector == 0 and classifier <= 0.05


def test_one_object_cannot_play_two_parts(judged, judges):
    lone = [scene for scene in judged["test"] if len(scene.objects) == 1]

    def passes(count):
        def describe(thing):
            phrases = (Phrase(color=thing.color), Phrase(shape=thing.shape))[:count]
            return Description(phrases, tuple(map(Statement, range(count))))

        return shares(judges.judge((scene.image, describe(scene.objects[0])) for scene in lone))[0]

    assert (passes(1), passes(2)) == (1, 0)


def test_other_data_gets_judges_that_are_kept(blender):
    relc("datagen", "--config", ROOT / "examples/own_world/world.toml", "--n", 6, "--test-n", 4, "--size", 32)
    command = ("eval", "--task", "judge", "--data", "data/board-game", "--relations", 1, "--json")
    first, again = relc(*command), relc(*command)
    assert "Training judge" in first.stderr and "Training" not in again.stderr
    assert first.stdout == again.stdout and all(row["independent"] for row in json.loads(first.stdout)["results"])
    (own,) = map(datagen.open, Path("runs/judges").glob("*/scenes"))
    taught, scored = own["train"][0], datagen.open("data/board-game")["train"][0]
    assert taught.objects != scored.objects and own.vocabulary.shapes == ("house", "pawn")


def test_judges_learn_and_say_when_they_share_the_models_scenes():
    data = squares(Path("squares"), {"train": 250, "test": 50})
    runs = [relmodel.train(data, model=kind, preset="tiny", device="cpu") for kind in ("judge", "classifier")]
    rows = relmodel.evaluate(None, data, "judge", relations=1, judges=runs)
    values = {row["metric"]: row["value"] for row in rows}
    assert min(values["ceiling"], values["classifier_ceiling"]) >= 0.9
    assert max(values["floor_flipped"], values["classifier_floor_flipped"]) <= 0.1
    assert not any(row["independent"] for row in rows)
    assert usual_run() == "pretrained:clevr"  # A judge is never taken for the newest run.


def test_data_without_positions_gets_the_classifier(real_data):
    relc("data", "import", "visual-genome", real_data / "visual-genome/v1.2", "--out", "real")
    relc("train", "--data", "real", "--preset", "tiny", "--steps", 1)
    result = relc("eval", "--task", "generation", "--task", "similarity", "--relations", 1)
    assert "only the classifier judges" in result.stderr
    assert all(text in result.stdout for text in ("classifier_accuracy", "needs the detector", "not independent"))
