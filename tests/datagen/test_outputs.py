"""No command destroys a file that it did not make."""

import logging
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from datagen.core.errors import RelcError
from datagen.core.files import replacing, write_bytes
from datagen.core.outputs import LEDGER_NAME, output_file, output_folder, write_output


@pytest.fixture
def levels(caplog):
    caplog.set_level(logging.INFO, "relc")
    return lambda: [record.levelname for record in caplog.records]


def visible(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.mark.parametrize(("output", "make"), [(output_folder, Path.mkdir), (output_file, Path.touch)])
def test_another_command_may_make_the_output_between_any_two_checks(monkeypatch, output, make):
    stat, looks = Path.stat, Counter()

    def stat_then_make(path, **options):
        try:
            return stat(path, **options)
        except FileNotFoundError:
            looks[path.name] += 1
            if path.name == str(looks[path.name]):
                make(path)
            raise

    monkeypatch.setattr(Path, "stat", stat_then_make)
    for name in "123":  # Each appears after that many looks.
        with output(Path(name)) as target:
            if output is output_file:
                target.write_bytes(b"ours")
        assert Path(name).is_dir() if output is output_folder else Path(name).read_bytes() == b"ours"


def test_interleaved_writers_of_one_path_do_not_mix(tmp_path):
    with replacing(tmp_path / "a") as first:
        first.write_bytes(b"first")
        write_bytes(tmp_path / "a", b"second")
        assert (tmp_path / "a").read_bytes() == b"second"
    assert (tmp_path / "a").read_bytes() == b"first"
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


def test_many_writers_of_one_path_leave_one_whole_file(tmp_path):
    contents = [bytes([index]) * 50_000 for index in range(60)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda content: write_output(tmp_path / "a", content), contents))
    assert list(visible(tmp_path)) == ["a"]
    assert (tmp_path / "a").read_bytes() in contents
    assert not list(tmp_path.glob("*.partial"))


def test_the_leftover_of_a_killed_writer_is_reused(tmp_path):
    with replacing(tmp_path / "a") as scratch:
        scratch.write_bytes(b"one")
    scratch.write_bytes(b"cut sh")
    write_bytes(tmp_path / "a", b"two")
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


def test_our_own_file_is_replaced_with_a_note(tmp_path, levels):
    write_output(tmp_path / "a", b"one")
    write_output(tmp_path / "a", b"two")
    assert visible(tmp_path) == {"a": b"two"}
    assert levels() == ["INFO"]


def test_a_users_file_and_a_changed_one_are_moved_aside(tmp_path, levels):
    for own in (b"mine", b"edit"):
        (tmp_path / "a").write_bytes(own)
        write_output(tmp_path / "a", b"ours")
    assert visible(tmp_path) == {"a": b"ours", "relc-backup-1/a": b"mine", "relc-backup-2/a": b"edit"}
    assert levels() == ["WARNING", "WARNING"]


def test_a_failed_write_moves_nothing(tmp_path):
    (tmp_path / "a").write_bytes(b"mine")
    with pytest.raises(KeyError), output_file(tmp_path / "a"):
        raise KeyError
    assert visible(tmp_path) == {"a": b"mine"}
    with pytest.raises(RelcError, match="is a folder"):
        write_output(tmp_path, b"")


def test_a_folder_holds_one_calls_pictures(tmp_path, levels):
    with output_folder(tmp_path, call="first") as folder:
        for index in range(3):
            folder.write(f"{index:05d}.png", b"first")
    write_output(tmp_path / "grid.png", b"grid")
    (tmp_path / "00001.png").write_bytes(b"retouched")
    (tmp_path / "notes.txt").write_bytes(b"mine")
    with output_folder(tmp_path, call="second") as folder:
        assert not folder.has("00000.png")
        folder.write("00000.png", b"second")
    write_output(tmp_path / "grid.png", b"new grid")
    assert visible(tmp_path) == {
        "00000.png": b"second",
        "grid.png": b"new grid",
        "notes.txt": b"mine",
        "relc-backup-1/00001.png": b"retouched",
    }
    assert levels() == ["WARNING", "INFO", "INFO"]


def test_an_identical_call_resumes_even_after_a_torn_ledger(tmp_path, levels):
    for index in range(3):
        with output_folder(tmp_path, call="same") as folder:
            assert [folder.has(f"{other:05d}.png") for other in range(3)] == [other < index for other in range(3)]
            folder.write(f"{index:05d}.png", b"picture")
        with (tmp_path / LEDGER_NAME).open("ab") as ledger:
            ledger.write(b'\n["000')
    assert levels() == []
