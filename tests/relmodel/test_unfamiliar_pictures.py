"""Models and judges warn of pictures that are unlike those they learned from, and of no others."""

import json
from pathlib import Path

import numpy as np
import pytest

import relmodel
from datagen import RelcError
from datagen.core.geometry import RelationRules
from datagen.core.pictures import read_picture, write_picture
from relmodel import UnfamiliarPictureWarning
from relmodel.api.load import load_any
from relmodel.api.picture_checks import STATISTICS_NAME, checks_pictures, picture_check
from relmodel.core.run_folder import RunConfig, locate, shipped_runs
from support.commands import relc, relc_json
from support.odd_pictures import copies, noise, others, photograph

pytestmark = pytest.mark.filterwarnings("error::relmodel.UnfamiliarPictureWarning")
TEXTS = {
    "clevr": "a red cube left of a blue sphere",
    "igibson": "a sofa behind a stool",
    "blocks": "a red block on a blue block",
}
TEXT = TEXTS["clevr"]


@pytest.fixture(scope="module")
def models():
    return {world: relmodel.load(f"pretrained:{world}", "cpu") for world in TEXTS}


@pytest.fixture(scope="module")
def painted(models):
    return {world: model.generate(TEXTS[world], 2) for world, model in models.items()}


def the_warning(call, *arguments, **options):
    with pytest.warns(UnfamiliarPictureWarning) as caught:
        call(*arguments, **options)
    (warning,) = (each for each in caught if each.category is UnfamiliarPictureWarning)
    assert warning.filename == __file__
    return str(warning.message)


def check_of(run):
    return picture_check(str(run), locate(run), RunConfig.read(locate(run)))


def unfamiliar(run, pictures):
    return [each is not None for each in check_of(run).verdicts(pictures, "retrieve")]


def test_each_shipped_run_knows_its_own_world_and_no_other(painted):
    odd = [*others().values(), photograph(), photograph()[..., [1, 1, 1]]]
    for name, folder in shipped_runs().items():
        if checks_pictures(run := RunConfig.read(folder)):
            assert (folder / STATISTICS_NAME).exists(), f"Run scripts/fit_picture_statistics.py for {name}."
            assert all(unfamiliar(name, odd)), name
            for world, pictures in painted.items():
                expected = not run.data.world.startswith(world)
                assert set(unfamiliar(name, copies(pictures[0]))) == {expected}, (name, world)


def test_every_way_of_reading_a_picture_warns_once(models):
    model, parser, picture = models["clevr"], relmodel.load("pretrained:parser", "cpu"), noise()
    for call, arguments in (
        (model.energy, (picture, TEXT)),
        (model.retrieve, (picture, [TEXT, "a cube"])),
        (model.explain, (picture, TEXT)),
        (model.edit, (others()["blank"], "a red cube")),
        (parser.parse, (picture,)),
        (parser.ask, (picture, "How many cubes are there?")),
        (load_any("pretrained:judge-clevr", "cpu").read, ([picture], RelationRules())),
        (load_any("pretrained:classifier-clevr", "cpu").passes, ([picture], [model.read(TEXT)])),
    ):
        message = the_warning(call, *arguments)
        assert message.startswith("The picture is unlike") and "--run" not in message and "--judge" not in message
    assert the_warning(model.energy, description=TEXT, images=[noise(0), noise(1)]).startswith("2 of 2 pictures are")


def test_a_refusal_comes_with_the_warning_that_may_explain_it(models):
    with pytest.warns(UnfamiliarPictureWarning), pytest.raises(RelcError):
        models["clevr"].energy(photograph(), "a sofa")


def test_it_names_only_a_run_that_can_do_the_job(models, painted):
    model, room = models["clevr"], painted["igibson"][0]
    assert the_warning(model.energy, room, TEXT).endswith("use --run pretrained:igibson.")
    assert the_warning(models["igibson"].energy, painted["clevr"][0], "a sofa").endswith("--run pretrained:clevr.")
    assert check_of("pretrained:parser").verdicts([room], "parse") == ["No shipped run can parse pictures of igibson."]
    assert check_of("pretrained:classifier-clevr").verdicts([room], "judge")[0].endswith("classifier-igibson.")
    assert model.picture_check.verdicts([photograph()], "edit") == ["No shipped run can edit photographs."]
    assert model.picture_check.verdicts(others().values(), "retrieve") == [""] * 4
    assert the_warning(model.energy, photograph(), TEXT).endswith("use --run pretrained:photos.")
    assert check_of("pretrained:photos") is None


def test_a_command_warns_in_one_line_for_a_whole_folder(painted):
    for index, picture in enumerate([*painted["clevr"], *painted["igibson"], noise()]):
        write_picture(Path(f"mixed/{index}.png"), picture)
    result = relc("retrieve", "mixed", "-c", TEXT, "--explain", "why", "--run", "pretrained:clevr", "--json")
    (line,) = (each for each in result.stderr.splitlines() if "unlike" in each)
    assert line.startswith("Warning: 3 of 5 pictures are unlike") and "pretrained:igibson" in line
    assert json.loads(result.stdout)["warnings"] == [line.removeprefix("Warning: ")]
    assert "warnings" not in relc_json("retrieve", "mixed/0.png", "-c", TEXT, "--run", "pretrained:clevr")


def test_a_run_knows_its_own_data_and_does_not_warn_of_its_own_samples(toy, toy_run, painted):
    model = relmodel.load(toy_run, "cpu")
    assert (toy_run / STATISTICS_NAME).stat().st_size < 3000
    model.energy([scene.image for scene in toy["test"]], "a red square")
    assert "pretrained:clevr" in the_warning(model.energy, painted["clevr"][0], "a red square")
    # After four steps it draws noise, which `best_of` scores.
    assert all(unfamiliar(toy_run, model.generate("a red square", best_of=2)))


def test_an_older_run_takes_the_shipped_statistics_of_its_look_or_is_silent(toy_run, copy, tmp_path):
    run = copy(toy_run)
    (run / STATISTICS_NAME).write_text('{"format_version": 1, "sets": [{"world": 3}]}')
    assert check_of(run) is None
    (run / STATISTICS_NAME).unlink()
    relmodel.load(run, "cpu").energy(noise(), "a red square")
    (old := tmp_path / "old").mkdir()
    RunConfig.read(locate("pretrained:blocks")).write(old)
    assert check_of(old).statistics == check_of("pretrained:blocks").statistics


def test_eval_gives_the_share_of_a_folder_and_warns_once(judged):
    options = ("eval", "--data", judged.path, "--n", 4, "--relations", "1,2", "--task", "generation")
    relc(*options, "--prompts", "prompts.jsonl")
    ids = [json.loads(line)["id"] for line in Path("prompts.jsonl").read_text().splitlines()]
    for index, name in enumerate(ids):
        write_picture(Path(f"made/{name}.png"), judged["test"][index].image)
    result = relc_json(*options, "--images", "made")
    assert "warnings" not in result
    assert [row["value"] for row in result["results"] if row["metric"] == "unfamiliar"] == [0, 0]

    for name in ids[:3]:
        write_picture(Path(f"made/{name}.png"), np.full((80, 80, 3), 255, np.uint8))
    result = relc_json(*options, "--images", "made")
    assert [(row["value"], row["n"]) for row in result["results"] if row["metric"] == "unfamiliar"] == [
        (0.75, 4),
        (0, 4),
    ]
    (warning,) = result["warnings"]
    assert warning.startswith("3 of 8 pictures of made are unlike those that pretrained:judge-clevr")


def test_real_photographs_are_unfamiliar_and_real_clevr_is_not(real_data):
    files = [*sorted(real_data.glob("coco-pairs/*.jpg")), *sorted(real_data.glob("robot-photos/test/*/*.jpg"))[::10]]
    real_clevr = sorted(real_data.glob("clevr-train-160/images/train/*.png"))[40:]
    photographs, real_clevr = (list(map(read_picture, each)) for each in (files, real_clevr[::3]))
    for run in ("pretrained:clevr", "pretrained:judge-clevr", "pretrained:parser"):
        assert np.mean(unfamiliar(run, photographs)) >= 0.95 and np.mean(unfamiliar(run, real_clevr)) <= 0.03
