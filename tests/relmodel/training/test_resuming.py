import json
from pathlib import Path

import numpy as np
import pytest
import torch

import datagen
import relmodel
from datagen.core.errors import RelcError
from datagen.core.pictures import read_picture
from relmodel.core.model import TrainedModel
from relmodel.core.run_folder import RunConfig, locate, steps_trained
from relmodel.core.tensor_files import read_tensors
from relmodel.models.ebm.model import EnergyModel
from relmodel.training import presets
from support.squares import squares

RUN = Path("run")


def train(toy, steps, **options):
    return relmodel.train(toy, RUN, model="ebm", preset="tiny", steps=steps, device="cpu", **options)


def test_a_run_goes_on_as_it_was_made_after_its_preset_has_changed(toy, monkeypatch):
    changes = {"learning_rate": 2e-4, "batch_size": 4}
    made = RunConfig.read(train(toy, 1, config=changes)).settings
    read = presets.read_toml
    # The old changes do not even fit the new preset: its chains need a batch of 8.
    new = {"tiny": {"image_size": 32, "batch_size": 8, "chains": {"count": 8}}}
    monkeypatch.setattr(presets, "read_toml", lambda path: presets.merge(read(path), new))
    assert steps_trained(train(toy, 2, config=changes)) == 2
    assert RunConfig.read(RUN).settings == made
    with pytest.raises(RelcError, match="image_size is 16 there and 32 now"):
        train(toy, 3, config=changes | {"image_size": 32})
    with pytest.raises(RelcError, match=r"learning_rate is 0\.0002 there and 0\.0001 now"):
        train(toy, 3, config={"batch_size": 4})


def test_sampler_settings_are_no_part_of_a_runs_identity(toy):
    train(toy, 1)
    before = relmodel.load(RUN).generate("a red square")
    longer = {"sampling": {"final_steps": 9}}
    changed = relmodel.load(RUN, config=longer).generate("a red square")
    assert not np.array_equal(before, changed)
    assert np.array_equal(before, relmodel.load(RUN).generate("a red square"))
    assert np.array_equal(changed, relmodel.load(train(toy, 1, config=longer)).generate("a red square"))
    with pytest.raises(RelcError, match=r"'image_size' is none.*sampling\.final_steps"):
        relmodel.load(RUN, config={"image_size": 32})


def test_format_1_gets_its_records_on_opening():
    folder = Path(__file__).parents[2] / "compatibility/format-1/ebm"
    assert "records" not in json.loads((folder / "config.json").read_text())["vocabulary"]
    config = RunConfig.read(folder)
    assert (config.format_version, config.vocabulary.inverse("left")) == (2, "right")
    assert config.find_data(folder) == folder.resolve().parent / "scenes"


def test_detections_go_under_the_samples_and_an_unreadable_preview_is_left_out(toy, monkeypatch):
    def drawn(self, pictures):
        assert [each.tolist() for each in pictures] == [scene.image.tolist() for scene in toy["train"][:12]]
        return np.full((5, 7, 3), 99, np.uint8)

    monkeypatch.setattr(TrainedModel, "draw_detections", drawn)
    grid = read_picture(train(toy, 1) / "samples/00000001.png")
    assert len(grid) > 100
    assert (grid[-5:, :7] == 99).all()

    monkeypatch.setattr(EnergyModel, "read", lambda self, text: presets.require(False, "Unknown word."))
    assert read_picture(train(toy, 2) / "samples/00000002.png").shape == (5, 7, 3)


def test_a_run_resumes_after_its_data_was_extended(blender):
    def rendered(n):
        return datagen.build("clevr", n, "data", val_n=0, test_n=0, size=16, objects=(2, 2))

    data = rendered(3)
    unbroken = relmodel.train(data, "unbroken", model="ebm", preset="tiny", steps=3, device="cpu")
    train(data, 1)
    train(rendered(5), 3)
    weights = [read_tensors(run / "weights.safetensors", "")[0] for run in (RUN, unbroken)]
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_other_data_is_refused(toy):
    train(toy, 1)
    with pytest.raises(RelcError, match="fingerprint is"):
        train(squares(Path("other"), {"train": 70}, ("red", "blue", "green")), 2)


def test_a_run_finds_its_data_from_another_folder_and_after_a_move(monkeypatch, tmp_path):
    for project, count in (("project", 8), ("other", 9)):
        squares(Path(project, "data"), {"train": count})
    monkeypatch.chdir("project")
    config = RunConfig.read(train("data", 1))
    monkeypatch.chdir(tmp_path / "other")
    assert config.find_data(Path("../project/run")) == tmp_path / "project/data"
    (tmp_path / "project").rename(tmp_path / "moved")
    assert config.find_data(Path("../moved/run")) == tmp_path / "moved/data"


def test_shipped_weights_look_for_data_from_the_working_folder_alone(monkeypatch, tmp_path):
    config, shipped = RunConfig.read(locate("pretrained:clevr")), tmp_path / "checkout/pretrained"
    monkeypatch.setattr("relmodel.core.run_folder.SHIPPED", shipped)
    squares(Path("checkout/data/clevr"), {"train": 8})
    assert config.find_data(shipped / "clevr") == Path("data/clevr")
    monkeypatch.chdir("checkout/data")
    assert config.find_data(shipped / "clevr") == tmp_path / "checkout/data/clevr"
