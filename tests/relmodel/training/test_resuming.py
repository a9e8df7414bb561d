import json
from pathlib import Path

import numpy as np
import pytest

import relmodel
from datagen.core.errors import RelcError
from datagen.core.pictures import read_picture
from relmodel.core.model import TrainedModel
from relmodel.core.run_folder import RunConfig, steps_trained
from relmodel.models.ebm.model import EnergyModel
from relmodel.training import presets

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
