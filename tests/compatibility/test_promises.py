"""Nothing that has been released may go. Never change a stored format or take a line out of surface.txt."""

import json
from pathlib import Path

import pytest

from datagen.store import manifest
from relmodel.core import run_folder
from support import stored_formats
from support.commands import refusal, relc
from support.surface import SNAPSHOT, surface

STORED = sorted(Path(__file__).parent.glob("format-*"))
each_format = pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)


def expected(folder):
    return json.loads((folder / "results.json").read_text())


def test_no_command_option_setting_or_public_name_disappears():
    assert not set(SNAPSHOT.read_text().splitlines()) - surface()


def test_the_snapshot_is_whole():
    assert not surface() - set(SNAPSHOT.read_text().splitlines()), "Run: python tests/support/surface.py"


def test_the_present_formats_are_stored():
    for pattern, version in (
        ("scenes/manifest.json", manifest.FORMAT_VERSION),
        ("*/config.json", run_folder.FORMAT_VERSION),
    ):
        assert version in {
            json.loads(path.read_text())["format_version"] for each in STORED for path in each.glob(pattern)
        }


@each_format
def test_a_stored_data_set_opens_whole(folder):
    relc("data", "verify", folder / "scenes")
    for name, scenes in stored_formats.contents(folder).items():
        for now, then in zip(scenes, expected(folder)["data"][name], strict=True):
            assert {key: now[key] for key in then} == then


@pytest.mark.parametrize(
    ("folder", "kind"),
    [
        pytest.param(folder, kind, id=f"{folder.name}-{kind}")
        for folder in STORED
        for kind in expected(folder)
        if kind != "data"
    ],
)
def test_a_stored_run_gives_the_same_results_and_goes_on(folder, kind, copy, monkeypatch):
    answers, stored = stored_formats.answers(folder, kind), expected(folder)[kind]
    # This barely trained planner magnifies rounding, so an object may lie a pixel aside on another processor.
    assert answers == pytest.approx(stored, rel=1e-3, abs=2e-2 if kind == "grounded-captions" else 2e-3)
    assert answers[-1] == pytest.approx(stored[-1], rel=1e-3, abs=2e-3)
    monkeypatch.chdir(copy(folder))
    assert run_folder.steps_trained(stored_formats.train(kind, 31)) == 31


@pytest.mark.parametrize(
    ("file", "command"),
    [("scenes/manifest.json", ("data", "show", "scenes")), ("ebm/config.json", ("generate", "a cube", "--run", "ebm"))],
)
def test_a_newer_format_asks_for_an_upgrade(copy, monkeypatch, file, command):
    monkeypatch.chdir(copy(STORED[-1]))
    Path(file).write_text(json.dumps({"format_version": 99, "all else": "differs"}))
    assert "Upgrade relc" in refusal(*command)
