from pathlib import Path

import pytest
import torch

import relmodel
from datagen.core.errors import RelcError
from relmodel.core.run_folder import RunConfig, steps_trained
from relmodel.training.warm_start import copy_weights
from support.squares import squares

TINY = {"preset": "tiny", "device": "cpu"}


@pytest.fixture(scope="module")
def source(toy, tmp_path_factory):
    return relmodel.train(toy, tmp_path_factory.mktemp("source"), steps=3, **TINY)


def test_only_the_named_parts_move_away_from_the_initial_weights(toy, source):
    config = {"parts": ["perception"], "perception": {"augmentation": "strong"}}
    run = relmodel.train(toy, "run", steps=2, seed=1, init=source, config=config, **TINY)
    before, after = (relmodel.load(each, "cpu").network.state_dict() for each in (source, run))
    assert {name.split(".")[0] for name in before if not torch.equal(before[name], after[name])} == {"perception"}
    assert torch.allclose(before["perception.where.weight"], after["perception.where.weight"], atol=0.02)
    assert RunConfig.read(run).init == str(source)

    assert steps_trained(relmodel.train(toy, "run", steps=3, seed=1, config=config, **TINY)) == 3
    with pytest.raises(RelcError, match="init is"):
        relmodel.train(toy, "run", steps=4, seed=1, init="pretrained:clevr", config=config, **TINY)


def test_weights_that_mean_something_else_are_refused_before_a_folder_is_made(toy, source):
    with pytest.raises(RelcError, match="is a run of grounded, not of ebm"):
        relmodel.train(toy, "run", model="ebm", init=source, **TINY)
    with pytest.raises(RelcError, match="has the colors red, blue, green, and the data has red, blue"):
        relmodel.train(squares(Path("two"), {"train": 8}), "run", init=source, **TINY)
    assert not Path("run").exists()


def test_another_size_of_network_gets_a_warning(toy, source, caplog):
    relmodel.train(toy, "run", steps=1, init=source, config={"perception": {"image_size": 48}}, **TINY)
    assert "perception.image_size = 32, and this run 48" in caplog.text


def test_parts_cannot_be_left_without_any_weights(toy):
    with pytest.raises(RelcError, match="leaves some of the model untrained"):
        relmodel.train(toy, "run", config={"parts": ["painter"]}, **TINY)


def test_a_layer_that_has_grown_keeps_its_first_rows():
    small, large = torch.nn.Linear(3, 2), torch.nn.Linear(3, 4)
    new_rows = large.weight[2:].clone()
    assert copy_weights(small.state_dict(), large) == ["weight", "bias"]
    assert torch.equal(large.weight, torch.cat([small.weight, new_rows]))
