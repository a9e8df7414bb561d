import json
import random
from pathlib import Path

import numpy as np
import pytest
import torch

import datagen
import relmodel
from datagen.core.errors import RelcError
from datagen.core.geometry import RelationRules
from datagen.core.pictures import resize
from datagen.core.scene import Camera, SceneObject
from datagen.store.rows import Labels
from relmodel.api.judge_selection import select_judges
from relmodel.api.load import load_any
from relmodel.core.randomness import RandomGenerator
from relmodel.core.run_folder import locate
from relmodel.core.tensor_files import read_tensors, write_tensors
from relmodel.evaluation.tasks import TASKS
from relmodel.judges.any_camera_learner import supports
from relmodel.judges.crops import Cropping
from relmodel.judges.detector import positions_seen_from
from relmodel.judges.viewpoint import Viewpoint
from relmodel.training.places import picture_positions, view_positions
from support.commands import relc, relc_json

DETECTOR = "pretrained:judge-clevr"
TOWER = [(1.0, 0.5, height) for height in (2.5, 0.5, 4.5, 1.5, 3.5)]


def seen(positions, eye=(5.0, -6.0, 5.0), target=(0, 0, 0.5), size=(144, 96)):
    """A scene, and its centres in frame coordinates."""
    camera = Camera.looking(np.array(eye), np.array(target), 140.0)
    centers = camera.project(np.array(positions), size)
    objects = tuple(SceneObject(position=a, center=tuple(b)) for a, b in zip(positions, centers, strict=True))
    known = {"width": size[0], "height": size[1], "camera": camera, "directions": camera.directions}
    scene = Labels(id=0, name="", caption="", objects=objects, relations=(), **known)
    return scene, (centers[:, :2] - np.array(size) / 2) / min(size)


@pytest.mark.parametrize("view", [{}, {"eye": (-3, 9, 7), "target": (0, 0, 2.2), "size": (64, 100)}])
def test_a_viewpoint_leads_back_to_the_true_positions(view):
    scene, points = seen([(2, -1, 0.7), (-2, 2, 0.35), (0.5, 0.5, 3)], **view)
    viewpoint = Viewpoint.from_standard(Viewpoint.of(scene, zoom=1.1).standard)
    for point, true in zip(1.1 * points, view_positions(scene), strict=True):
        assert viewpoint.at_height(point, true[2]) == pytest.approx(true)
        assert viewpoint.at_backward(point, true[1]) == pytest.approx(true)


def test_a_tower_holds_together_under_a_wrong_viewpoint_and_wrong_heights():
    scene, points = seen([*TOWER, (0.2, 2.0, 0.5)], target=(0, 0, 2.2))
    below, usual = supports(scene), Viewpoint.of(seen(TOWER)[0])
    assert below.tolist() == [3, 1, 4, 1, 0, 5]
    positions = positions_seen_from(usual, points, np.full(6, 0.5), below != np.arange(6), points[below])
    assert np.ptp(positions[:5, :2], axis=0).max() < 0.3 and positions[:5, 2].argsort().tolist() == [1, 3, 0, 4, 2]
    assert positions[5, 1] > positions[0, 1] + RelationRules().stack_radius


def test_a_crop_shows_each_point_where_its_target_is():
    scene, cropping, rng = seen([(1.0, 0.5, 0.5)])[0], Cropping(), random.Random(0)
    ramp = (torch.arange(128) + 0.5) / 128
    picture = torch.stack([*torch.meshgrid(ramp, ramp, indexing="xy"), torch.zeros(128, 128)])  # Its own x and y.
    crops = [cropping.draw(scene, 4, rng) for _ in range(30)]
    images, _ = cropping.cut(picture.expand(30, -1, -1, -1), None, crops, RandomGenerator(0, torch.device("cpu")))
    center = picture_positions(scene)[:, :2]
    pixels = [np.floor(crop.place(center)[0] * cropping.side).astype(int) for crop in crops]
    shown = [image[:2, y, x] for image, (x, y) in zip(images, pixels, strict=True) if 0 <= min(x, y) <= max(x, y) < 56]
    assert len(shown) > 20 and np.abs(np.array(shown) - center).max() < 0.01


def test_a_detector_for_any_camera_trains_and_reads_mixed_shapes(clevr, toy):
    config = {"any_camera": True, "cropping": {"shorter_side": 32, "side": 24}}
    run = relmodel.train(clevr, model="judge", preset="tiny", steps=3, config=config, device="cpu")
    pictures = [np.zeros((*shape, 3), np.uint8) for shape in ((64, 96), (64, 96), (70, 70), (900, 64))]
    assert len(load_any(run, "cpu").read(pictures, RelationRules())) == 4
    with pytest.raises(RelcError, match="needs rendered data"):
        relmodel.train(toy, "other", model="judge", preset="tiny", steps=1, config=config, device="cpu")


def test_results_name_the_judges_version_and_follow_its_weights(judged, copy):
    judge = copy(locate("pretrained:classifier-clevr"))
    command = ("eval", "--task", "judge", "--data", judged.path, "--relations", 1, "--n", 8, "--judge", judge)

    def ceiling():
        printed = relc(*command, "--out", "report").stdout
        row = json.loads(Path("report/results.json").read_text())["results"][0]
        (version,) = row["judge_versions"]
        assert version in printed and version in Path("report/report.html").read_text()
        return version, row["value"]

    before = ceiling()
    weights, facts = read_tensors(judge / "weights.safetensors", "")
    write_tensors(judge / "weights.safetensors", {name: 0 * each for name, each in weights.items()}, facts)
    after = ceiling()
    assert after[0] != before[0] and after[1] < 0.5 < before[1]


def test_real_clevr_gets_the_shipped_detector(real_data):
    relc("data", "import", "clevr", real_data / "clevr-train-160", "--split", "test", "--out", "real")
    rows = relc_json("eval", "--task", "judge", "--data", "real", "--relations", 1)["results"]
    values = {row["metric"]: row["value"] for row in rows}
    assert values["ceiling"] >= 0.85 and values["floor_flipped"] <= 0.02
    assert rows[0]["judges"] == [DETECTOR] and not Path("runs").exists()


def test_the_papers_files_get_the_shipped_detector_though_they_have_no_positions(judged):
    relc("data", "export", "npz", judged.path, "--split", "test", "--out", "test.npz")
    relc("data", "import", "npz", "test.npz", "--out", "paper")

    class Idle:
        def edit(self, image, description, seed):
            return image

    rows = relmodel.evaluate(Idle(), "paper", "editing", relations=1)
    values = {row["metric"]: row["value"] for row in rows}
    assert values["ceiling"] >= 0.9 and values["accuracy"] == 0 and "preserved" not in values
    assert rows[0]["judges"] == [DETECTOR]


@pytest.mark.parametrize("margins", [((0, 0), (20, 20)), ((6, 6), (0, 0))], ids=["wide", "tall"])
def test_only_the_detector_judges_pictures_of_another_shape(judged, margins):
    def reshaped(pixels):
        padded = np.pad(pixels, (*margins, (0, 0)), "edge")
        return resize(padded, (3 * padded.shape[1], 3 * padded.shape[0]))

    cases = TASKS["generation"].cases(judged, "test", 1, 30)
    verdicts = select_judges(judged, device="cpu").judge((reshaped(each.picture()), each.description) for each in cases)
    assert np.mean([each.detected for each in verdicts]) >= 0.8 and {each.classified for each in verdicts} == {None}


def test_tall_towers_are_read_whole(blender):
    data = datagen.build("clevr", 1, config="clevr-towers", val_n=0, test_n=10, size=80)
    assert select_judges(data, device="cpu").names == [DETECTOR]
    found = load_any(DETECTOR, "cpu").read([scene.image for scene in data["test"]], data.manifest.rules)
    counts = [
        [sum(relation.predicate == "above" for relation in each.relations) for each in pair]
        for pair in zip(data["test"], found, strict=True)
    ]
    assert sum(true == read for true, read in counts) >= 8


def test_clevrs_words_for_other_things_do_not_get_the_shipped_detector(blender):
    Path("swapped.toml").write_text("sizes = { small = 0.7, large = 0.35 }\nsamples = 2\n")
    data = datagen.build("clevr", 6, config="swapped.toml", val_n=0, test_n=1, size=64)
    assert all(name.startswith("runs") for name in select_judges(data, device="cpu").names)
