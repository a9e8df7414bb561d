import importlib.util
import logging
import os
import shutil
import signal
from pathlib import Path

import pytest

import datagen
from support.squares import squares


@pytest.fixture(autouse=True, scope="session")
def interruptible():
    """A shell's background job ignores Ctrl-C, and the commands that we start would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def caplog(caplog, monkeypatch):
    """A command that ran in this process leaves relc's records with its own handler."""
    monkeypatch.setattr(logging.getLogger("relc"), "propagate", True)
    return caplog


@pytest.fixture(scope="session")
def real_data(request):
    if "RELC_REAL_DATA" not in os.environ:
        pytest.skip("RELC_REAL_DATA does not name a folder with the CLEVR and Visual Genome samples.")
    return (request.config.invocation_params.dir / os.environ["RELC_REAL_DATA"]).resolve()


@pytest.fixture(scope="session")
def blender():
    if not all(map(importlib.util.find_spec, ("bpy", "pybullet"))):
        pytest.skip("Rendering needs bpy and pybullet.")


@pytest.fixture(scope="session")
def clevr(blender, tmp_path_factory):
    """Shared, so not to be changed. It is not square, which shows swapped axes."""
    return datagen.build("clevr", 30, tmp_path_factory.mktemp("clevr"), val_n=5, test_n=20, size=(96, 64), depth=True)


@pytest.fixture(scope="session")
def judged(blender, tmp_path_factory):
    """Shared, so not to be changed. The shipped judges fit it."""
    return datagen.build("clevr", 4, tmp_path_factory.mktemp("judged"), val_n=0, test_n=60, size=80)


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """Shared, so not to be changed."""
    counts = {"train": 60, "val": 10, "test": 40}
    return squares(tmp_path_factory.mktemp("toy"), counts, ("red", "blue", "green"), rows_per_shard=25)


@pytest.fixture(scope="session")
def toy_run(toy, tmp_path_factory):
    """Shared, so not to be changed."""
    import relmodel

    return relmodel.train(toy, tmp_path_factory.mktemp("run"), model="ebm", preset="tiny", steps=4, device="cpu")


@pytest.fixture
def copy(tmp_path):
    """Makes a copy of a folder, for a test to damage."""
    return lambda folder: Path(shutil.copytree(folder, tmp_path / "copy"))


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """The folder of a text model."""
    pytest.importorskip("open_clip")
    from support.text_models import small_clip

    return small_clip(tmp_path_factory.mktemp("small-clip"))
