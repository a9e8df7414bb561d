"""A render process. `datagen.workers` starts it and calls methods of its `Studio` over a pipe."""

import os
import pickle
import queue
import re
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any

from datagen.core.errors import RelcError

_IDLE_SECONDS = 600  # On a cluster nobody may be left to say that the job has ended.
_HEARTBEAT_SECONDS = 1
_SYSTEM_PACKAGES = "libx11-6 libxext6 libxfixes3 libxi6 libxrender1 libxkbcommon0 libsm6 libice6 libgl1"


def main() -> None:
    # Blender and Bullet print to the standard output, so replies take a copy of it and the rest goes to the log.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    requests: queue.Queue[tuple[str, tuple]] = queue.Queue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()

    def send(reply: Any) -> None:
        pickle.dump(reply, replies)
        replies.flush()

    last_beat = time.monotonic()

    def heartbeat() -> None:
        nonlocal last_beat
        if time.monotonic() - last_beat > _HEARTBEAT_SECONDS:
            last_beat = time.monotonic()
            send(...)

    studio = None
    while True:
        try:
            method, arguments = requests.get(timeout=_IDLE_SECONDS)
        except queue.Empty:
            os._exit(0)
        reply: Any
        try:
            if method == "open":
                studio = _open_studio(heartbeat, *arguments)
                reply = studio.device
            else:
                reply = getattr(studio, method)(*arguments)
        except RelcError as error:
            reply = error
        except Exception:
            traceback.print_exc()
            os._exit(1)
        send(reply)


def _listen(requests: queue.Queue) -> None:
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    except EOFError:
        os._exit(0)  # bpy may crash while the interpreter winds down, and there is nothing to save.
    except Exception:
        traceback.print_exc()
        os._exit(1)


def _open_studio(heartbeat: Callable[[], None], recipe: Any, device: str, slot: int) -> Any:
    # Blender's libraries start a thread for each core that they see, and idle ones spin. They look only once.
    cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    if cores:
        os.sched_setaffinity(0, {cores[slot % len(cores)]})
    try:
        from datagen.render.studio import Studio
    except ImportError as error:
        raise RelcError(explain_missing(error)) from None
    studio = Studio(recipe, device, heartbeat)
    if cores:
        for thread in os.listdir("/proc/self/task"):  # noqa: PTH208
            os.sched_setaffinity(int(thread), cores)
    return studio


def explain_missing(error: ImportError) -> str:
    if library := re.search(r"lib[\w+-]+\.so[.\d]*", str(error)):
        return f"Blender needs the system library {library[0]}. On Debian or Ubuntu: apt install {_SYSTEM_PACKAGES}"
    return f"Rendering needs bpy 4.5 and pybullet, which install with relc on Python 3.11 only ({error})."


if __name__ == "__main__":
    main()
