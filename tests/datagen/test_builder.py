import json
import resource
import signal
from pathlib import Path

import psutil
import pytest

import datagen
from datagen import RelcError
from datagen.core.errors import RenderFailure
from datagen.render.worker import explain_missing
from datagen.store.manifest import Manifest
from datagen.store.verify import find_faults
from datagen.workers import RenderProcess
from datagen.worlds.catalog import load_config
from datagen.worlds.recipe import Recipe
from support.commands import finish, refusal, relc, start, wait_until
from support.tiny_set import OPTIONS, checksums, first_shard

pytestmark = pytest.mark.usefixtures("blender")


def test_a_killed_command_resumes_to_the_same_set(unbroken):
    command = start(*OPTIONS, "--workers", 3)
    shard = wait_until(first_shard)
    assert "Another command is writing" in refusal(*OPTIONS)
    workers = psutil.Process(command.pid).children()
    command.kill()
    command.communicate()
    wait_until(lambda: not any(worker.is_running() and worker.status() != "zombie" for worker in workers))
    written = shard.stat().st_mtime_ns
    with pytest.raises(RelcError, match="unfinished"):
        datagen.open("set")

    relc(*OPTIONS, "--workers", 2)
    assert checksums("set") == unbroken
    assert shard.stat().st_mtime_ns == written


def test_a_killed_worker_is_replaced_and_the_console_stays_clean(unbroken):
    command = start(*OPTIONS, "--workers", 2)
    wait_until(first_shard)
    parent = psutil.Process(command.pid)
    assert not any("/bpy/" in area.path for area in parent.memory_maps())
    parent.children()[0].kill()
    out, err = finish(command)
    assert checksums("set") == unbroken
    assert out.startswith("set holds 400 train, 8 val, 40 test scenes, rendered on CPU.")
    assert all(line.startswith("Rendering") for line in err.splitlines())


def test_a_full_disk_harms_nothing(unbroken):
    relc(*OPTIONS, "--n", 30)
    before = checksums("set")

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    _, err = finish(start(*OPTIONS, preexec_fn=limit_files), code=2)
    assert "Free some space" in err and "Traceback" not in err
    assert checksums("set") == before and not list(find_faults(Path("set")))
    relc(*OPTIONS)
    assert checksums("set") == unbroken


def test_a_damaged_shard_is_named_and_rendered_again(clevr, copy):
    folder = copy(clevr.path)
    shard = next(folder.glob("val/*.parquet"))
    shard.write_bytes(shard.read_bytes()[:-9])
    assert f"{shard} is damaged" in refusal("data", "verify", folder)
    datagen.build("clevr", 30, folder, val_n=5, test_n=20, size=(96, 64), depth=True, workers=1)
    assert checksums(folder) == checksums(clevr.path)


def test_other_settings_on_one_folder_are_refused(clevr):
    message = refusal("datagen", "clevr", "--out", clevr.path, "--size", "96x64", "--depth", "--seed", 5)
    assert "seed is 0 there and 5 now" in message


def test_a_folder_of_other_files_is_left_alone():
    Path("mine").mkdir()
    Path("mine/notes.txt").write_text("keep")
    assert "holds other files" in refusal("datagen", "clevr", "--out", "mine")
    assert [path.name for path in Path("mine").iterdir()] == ["notes.txt"]


def test_the_manifest_records_seed_device_and_versions(clevr):
    manifest = json.loads((clevr.path / "manifest.json").read_text())
    assert (manifest["format_version"], manifest["seed"], manifest["world"]) == (2, 0, "clevr")
    assert manifest["versions"]["bpy"].startswith("4.5")
    assert all(shard["devices"] for shard in manifest["shards"])


def test_an_impossible_world_is_refused_and_binds_nobody():
    assert "no room" in refusal("datagen", "clevr", "--n", 1, "--objects", "60-60", "--workers", 1)
    relc("datagen", "clevr", "--n", 1, "--size", 16, "--workers", 1)
    assert Manifest.read(Path("data/clevr")).finished


def test_a_missing_gpu_is_refused_before_any_render(clevr):
    if clevr.manifest.shards[0].devices != ("CPU",):
        pytest.skip("This machine has a GPU.")
    assert "finds no such GPU" in refusal("datagen", "clevr", "--n", 1, "--device", "cuda")
    assert not list(Path().rglob("*.parquet"))


def test_a_stalled_worker_is_noticed():
    worker = RenderProcess(Recipe(load_config("clevr")))
    worker._process.send_signal(signal.SIGSTOP)
    with pytest.raises(RenderFailure, match=r"stalled\. Its log is"):
        worker.call("rows", "train", 0, patience=0.2)
    worker.close()


def test_a_missing_system_library_is_named():
    message = explain_missing(ImportError("libXi.so.6: cannot open shared object file"))
    assert "libXi.so.6" in message and "apt install" in message
