"""A Blender process. `datagen.workers` starts it and calls the methods of its `_Server` over a pipe."""

import importlib
import os
import pickle
import queue
import re
import shutil
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

from datagen.core.errors import RelcError

_IDLE_SECONDS = 600  # On a cluster nobody may be left to say that the job has ended.
_HEARTBEAT_SECONDS = 1
_SYSTEM_PACKAGES = "libx11-6 libxext6 libxfixes3 libxi6 libxrender1 libxkbcommon0 libsm6 libice6 libgl1"


class _Server:
    """What it lacks a method for goes to its `SceneGenerator`."""

    def __init__(self, replies: BinaryIO, scratch: str) -> None:
        self._replies, self._scratch = replies, scratch
        self._last_reply = time.monotonic()
        self._generator: Any = None
        self._all_cores: list[int] = []  # Set while the process is pinned to one of them.

    def serve(self) -> NoReturn:
        requests: queue.Queue[tuple[str, tuple]] = queue.Queue()
        threading.Thread(target=self._listen, args=(requests,), daemon=True).start()
        while True:
            try:
                method, arguments = requests.get(timeout=_IDLE_SECONDS)
                self._send(getattr(self if hasattr(self, method) else self._generator, method)(*arguments))
            except (queue.Empty, KeyboardInterrupt):
                self._exit(0)
            except RelcError as error:
                self._send(error)
            except Exception:
                traceback.print_exc()
                self._exit(1)

    def open(self, recipe: Any, device: str, core: int | None) -> str:
        # Blender's libraries start a thread for each core that they see, and idle ones spin. They look only once.
        if core is not None and hasattr(os, "sched_getaffinity"):
            self._all_cores = sorted(os.sched_getaffinity(0))
            os.sched_setaffinity(0, {self._all_cores[core % len(self._all_cores)]})
        _load_blender()
        from datagen.render.generator import SceneGenerator

        self._generator = SceneGenerator(recipe, device, self._heartbeat)
        return self._generator.device

    def warm_up(self) -> None:
        self._generator.warm_up()
        if self._generator.device == "CPU":  # It writes no files, so even a kill of every process leaves nothing.
            shutil.rmtree(self._scratch, ignore_errors=True)
        if self._all_cores:
            for thread in os.listdir("/proc/self/task"):  # noqa: PTH208
                with suppress(ProcessLookupError):
                    os.sched_setaffinity(int(thread), self._all_cores)

    def import_triangles(self, path: Path, up: str) -> Any:
        _load_blender()
        from datagen.render.mesh_import import import_triangles

        return import_triangles(path, up)

    def import_textured(self, path: Path, up: str) -> Any:
        _load_blender()
        from datagen.render.textured_import import import_textured

        return import_textured(path, up)

    def read_hdri(self, path: Path) -> Any:
        _load_blender()
        from datagen.render.hdri import read_hdri

        return read_hdri(path)

    def _heartbeat(self) -> None:
        if time.monotonic() - self._last_reply > _HEARTBEAT_SECONDS:
            self._send(...)

    def _send(self, reply: Any) -> None:
        pickle.dump(reply, self._replies)
        self._replies.flush()
        self._last_reply = time.monotonic()

    def _listen(self, requests: queue.Queue) -> None:
        try:
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        except EOFError:
            self._exit(0)
        except Exception:
            traceback.print_exc()
            self._exit(1)

    def _exit(self, code: int) -> NoReturn:
        shutil.rmtree(self._scratch, ignore_errors=True)
        os._exit(code)  # bpy may crash while the interpreter winds down, and there is nothing to save.


def main() -> None:
    # Blender and Bullet print to the standard output, so replies take a copy of it and the rest goes to the log.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # Blender makes a blender_* folder that only its clean exit removes. This puts it where we can remove it.
    os.environ.update(dict.fromkeys(("TMPDIR", "TEMP", "TMP"), sys.argv[1]))
    _Server(replies, sys.argv[1]).serve()


def _load_blender() -> None:
    try:
        importlib.import_module("bpy")
    except ImportError as error:
        raise RelcError(explain_missing(error)) from None


def explain_missing(error: ImportError) -> str:
    if library := re.search(r"lib[\w+-]+\.so[.\d]*", str(error)):
        return f"Blender needs the system library {library[0]}. On Debian or Ubuntu: apt install {_SYSTEM_PACKAGES}"
    return f"Rendering needs bpy 4.5, which installs with relc on Python 3.11 only, and not on ARM Linux ({error})."


if __name__ == "__main__":
    main()
