"""Every long command, with odd paths, a full disk, a folder that cannot be written, and Ctrl-C."""

import errno
import os
import resource
import signal
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner

from relc.main import main
from support.commands import ROOT, finish, refusal, relc, start, wait_until

DATA, RUN = (ROOT / "tests/compatibility/format-1" / name for name in ("scenes", "ebm"))
OUT = "mes résultats/试验 1"
COMMANDS = {
    "datagen": ("datagen", "clevr", "--n", 4, "--size", 24),
    "import": ("data", "import", "clevr", "sourcé 1"),
    "export": ("data", "export", "coco", DATA),
    "train": ("train", "--data", DATA, "--model", "ebm", "--preset", "tiny", "--steps", 2),
    "generate": ("generate", "a cube", "--n", 2),
    "eval": ("eval", "--run", RUN, "--data", DATA, "--task", "flipped"),
    "reproduce": ("reproduce", "--preset", "tiny", "--world", "clevr", "--row", "ebm"),
}


@pytest.fixture(params=COMMANDS)
def command(request, blender):
    relc("data", "export", "clevr", DATA, "--out", "sourcé 1")
    return (*COMMANDS[request.param], "--out", OUT)


def test_a_full_disk_gets_a_message_and_the_command_then_goes_on(command):
    process = start(*command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500)))
    _, told = finish(process, 2)
    assert "Traceback" not in told
    assert "Free some space" in told
    assert not list(Path().rglob("*.partial"))
    done = relc(*command)
    assert "\x1b" not in done.output
    assert any(Path(OUT).iterdir())


def test_a_folder_that_cannot_be_written(command, monkeypatch):
    Path(OUT).parent.mkdir(mode=0o555)
    if os.geteuid() == 0:  # Who may write anywhere.
        make = os.mkdir

        def refuse(path, *more, **options):
            if str(path).startswith(OUT):
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
            return make(path, *more, **options)

        monkeypatch.setattr(os, "mkdir", refuse)
    assert f"{OUT}: Permission denied" in refusal(*command)


@pytest.mark.parametrize(
    ("name", "longer", "sign"),
    [
        ("datagen", ("--n", 100_000), "train/*.parquet"),
        ("train", ("--steps", 10**6), "tensorboard/*"),
        ("reproduce", (), "clevr/data/manifest.json"),
    ],
)
def test_ctrl_c_leaves_no_process_behind(blender, name, longer, sign):
    process = start(*COMMANDS[name], *longer, "--out", OUT, start_new_session=True)
    wait_until(lambda: any(Path(OUT).glob(sign)))
    children = psutil.Process(process.pid).children(recursive=True)
    os.killpg(process.pid, signal.SIGINT)
    _, told = finish(process, 130)
    assert told.endswith("Stopped. Repeat the command to go on.\n")
    assert "Traceback" not in told
    assert not psutil.wait_procs(children, 30)[1]


def commands(command=main, words=()):
    yield words
    for word, below in getattr(command, "commands", {}).items():
        yield from commands(below, (*words, word))


@pytest.mark.parametrize("words", list(commands()), ids=" ".join)
def test_each_help_has_an_example(words):
    assert f"  relc {' '.join(words)}" in relc(*words, "--help").stdout.partition("\n")[2]


def test_version_and_completion():
    assert relc("--version").stdout.startswith("relc, version ")
    asked = {"_RELC_COMPLETE": "bash_complete", "COMP_WORDS": "relc train --preset p", "COMP_CWORD": "3"}
    assert CliRunner().invoke(main, prog_name="relc", env=asked).stdout == "plain,paper\n"
