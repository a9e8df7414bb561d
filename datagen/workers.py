"""Render processes, and the task that threads or Dask workers run on them. This process never imports bpy."""

import contextlib
import itertools
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import uuid
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from datagen.core.errors import RelcError, RenderFailure
from datagen.store.rows import Row
from datagen.worlds.recipe import Recipe

STALL_SECONDS = 60  # For one scene, plus a share for its size.
_STALL_SECONDS_PER_PATH = 1e-4  # About thirty times what a path takes.
_START_SECONDS = 900  # A GPU's kernels may have to be compiled.
_TRIES = 3
_SCENES_PER_PROCESS = 2000  # Bounds whatever Blender leaks.


class RenderProcess:
    """A fresh interpreter that holds one `Studio`."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.device = ""
        self.scenes = 0
        paths = recipe.world.size[0] * recipe.world.size[1] * recipe.world.samples
        self._patience = STALL_SECONDS + _STALL_SECONDS_PER_PATH * paths * (recipe.output.quality != "reference" or 100)
        environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        environment["PYTHONPATH"] = os.pathsep.join(str(Path(entry).resolve()) for entry in sys.path)
        with tempfile.NamedTemporaryFile(prefix="relc-render-", suffix=".log", delete=False) as log:
            self._log = Path(log.name)
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "datagen.render.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=environment,
            )

    def open(self, device: str, slot: int) -> None:
        self.device = self.call("open", self.recipe, device, slot, patience=_START_SECONDS)

    def call(self, method: str, *arguments: Any, patience: float | None = None) -> Any:
        assert self._process.stdin
        with self._watched(patience):
            pickle.dump((method, arguments), self._process.stdin)
            self._process.stdin.flush()
            reply = self._receive()
        while reply is ...:  # A heartbeat, from a long search for a layout.
            with self._watched(patience):
                reply = self._receive()
        if isinstance(reply, RelcError):
            raise reply
        return reply

    def _receive(self) -> Any:
        assert self._process.stdout
        return pickle.load(self._process.stdout)

    @contextlib.contextmanager
    def _watched(self, patience: float | None) -> Iterator[None]:
        """Kills the process if the block takes too long, and turns its death into a `RenderFailure`."""
        watchdog = threading.Timer(patience or self._patience, self._process.kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            yield
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            self._process.kill()
            ending = "stalled" if watchdog.finished.is_set() else f"ended with code {self._process.wait()}"
            raise RenderFailure(f"A render process {ending}. Its log is {self._log}.") from None
        finally:
            watchdog.cancel()

    def close(self, keep_log: bool = False) -> None:
        self._process.kill()
        self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with contextlib.suppress(OSError):
                pipe.close()
        if not keep_log:
            self._log.unlink(missing_ok=True)


@dataclass(frozen=True, eq=False)
class Job:
    recipe: Recipe
    device: str
    token: str = field(default_factory=lambda: uuid.uuid4().hex)  # Tells its processes from another job's.


@dataclass(frozen=True)
class Chunk:
    rows: list[Row]
    rejected: Counter[str]
    device: str


class _Pool:
    """The processes of one job on this machine. It grows to the number of threads that use it."""

    def __init__(self) -> None:
        self._idle: list[RenderProcess] = []
        self._all: set[RenderProcess] = set()
        self._slots = itertools.count(os.getpid())
        self._closed = False
        self._lock = threading.Lock()

    def render(self, job: Job, split: str, indices: range, tries_left: int = _TRIES) -> Chunk:
        with self._lock:
            if self._closed:
                raise RenderFailure("The job was stopped.")
            process = self._idle.pop() if self._idle else RenderProcess(job.recipe)
            self._all.add(process)
        try:
            if not process.device:
                process.open(job.device, next(self._slots))
            shots = [process.call("row", split, index) for index in indices]
        except RenderFailure:
            self._retire(process, keep_log=tries_left == 1)
            if tries_left == 1:
                raise
            return self.render(job, split, indices, tries_left - 1)
        process.scenes += len(indices)
        if process.scenes < _SCENES_PER_PROCESS:
            self._idle.append(process)
        else:
            self._retire(process)
        return Chunk([row for row, _ in shots], sum((rejected for _, rejected in shots), Counter()), process.device)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self._idle.clear()
        for process in list(self._all):
            self._retire(process)

    def _retire(self, process: RenderProcess, keep_log: bool = False) -> None:
        self._all.discard(process)
        process.close(keep_log)


_pools: dict[str, _Pool] = {}


def render_chunk(job: Job, split: str, indices: range) -> Chunk:
    """The task. A process that dies or stalls is replaced, and the chunk is rendered again."""
    return _pools.setdefault(job.token, _Pool()).render(job, split, indices)


def release(token: str) -> None:
    """Ends a job's processes on this machine."""
    _pools.setdefault(token, _Pool()).close()
