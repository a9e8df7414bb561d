"""Blender's processes, and the tasks that threads or Dask workers run on them. This process never imports bpy."""

import contextlib
import itertools
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from datagen.core.errors import RelcError, RenderFailure
from datagen.store.rows import Row
from datagen.worlds.recipe import Recipe

CPU = "CPU"
GPU_PROCESSES = 4  # Each holds its own copy of the kernels in the GPU's memory.
STALL_SECONDS = 60  # For one scene, plus a share for its size.
_STALL_SECONDS_PER_PATH = 1e-4  # About thirty times what a path takes.
_START_SECONDS = 900
_COMPILE_SECONDS = 7200  # For a GPU's kernels, the first time that a machine uses them.
_TRIES = 3
_SCENES_PER_PROCESS = 2000  # Bounds whatever Blender leaks.
T = TypeVar("T")


class BlenderProcess:
    """A fresh interpreter that runs `datagen.render.worker`."""

    def __init__(self, patience: float = _START_SECONDS) -> None:
        self._patience = patience
        self._scratch = tempfile.mkdtemp(prefix="relc-render-")
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (It has no name, so no kill leaves it behind.)
        self._saved_log: Path | None = None
        environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        environment["PYTHONPATH"] = os.pathsep.join(str(Path(entry).resolve()) for entry in sys.path)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "datagen.render.worker", self._scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=environment,
        )

    def call(self, method: str, *arguments: Any, patience: float | None = None) -> Any:
        assert self._process.stdin and self._process.stdout
        with self._watched(patience):
            pickle.dump((method, arguments), self._process.stdin)
            self._process.stdin.flush()
            reply = pickle.load(self._process.stdout)
        while reply is ...:  # A heartbeat, from a long search for a layout.
            with self._watched(patience):
                reply = pickle.load(self._process.stdout)
        if isinstance(reply, RelcError):
            raise reply
        return reply

    def close(self, keep_log: bool = False) -> None:
        self._process.kill()
        self._process.wait()
        for file in filter(None, (self._process.stdin, self._process.stdout, self._log)):
            with contextlib.suppress(OSError):
                file.close()
        shutil.rmtree(self._scratch, ignore_errors=True)
        if self._saved_log and not keep_log:
            self._saved_log.unlink(missing_ok=True)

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
            raise RenderFailure(f"A render process {ending}. Its log is {self._save_log()}.") from None
        finally:
            watchdog.cancel()

    def _save_log(self) -> Path:
        with tempfile.NamedTemporaryFile(prefix="relc-render-", suffix=".log", delete=False) as saved:
            self._saved_log = Path(saved.name)
            with contextlib.suppress(ValueError):  # Another thread has closed it.
                self._log.seek(0)
                shutil.copyfileobj(self._log, saved)
        return self._saved_log


class RenderProcess(BlenderProcess):
    """A process that holds one `SceneGenerator`."""

    def __init__(self, recipe: Recipe) -> None:
        paths = recipe.world.size[0] * recipe.world.size[1] * recipe.world.samples
        if multires := recipe.multires:
            paths = recipe.world.size[0] * recipe.world.size[1] * (multires.samples + multires.backdrop_samples)
        if recipe.output.quality == "reference":
            paths *= 100
        paths *= 2 if recipe.output.pairs else 1  # Each view begins with a heartbeat.
        super().__init__(STALL_SECONDS + _STALL_SECONDS_PER_PATH * paths)
        self.recipe = recipe
        self.device = ""
        self.is_ready = False
        self.scenes = 0

    def open(self, device: str, core: int | None) -> None:
        """Loads Blender and chooses the device. Its thread pools are sized for one `core`, or with None for all."""
        self.device = self.call("open", self.recipe, device, core, patience=_START_SECONDS)

    def warm_up(self) -> None:
        self.call("warm_up", patience=_START_SECONDS if self.device == CPU else _COMPILE_SECONDS)
        self.is_ready = True


@dataclass(frozen=True, eq=False)
class Job:
    recipe: Recipe
    device: str
    gpu_processes: int = GPU_PROCESSES  # The most that one pool runs on a GPU.
    token: str = field(default_factory=lambda: uuid.uuid4().hex)  # Tells its processes from another job's.
    # On a machine that lacks the recipe's assets: fetches them for a token, and returns the recipe that finds them.
    localise: Callable[[Recipe, str], Recipe] | None = None


@dataclass(frozen=True)
class Chunk:
    rows: list[Row]
    rejected: Counter[str]
    device: str
    warning: str | None = None


class _Pool:
    """The processes of one job in this process. It grows to the number of threads that use it, or to the GPU's cap."""

    def __init__(self) -> None:
        self.warning: str | None = None  # Set once the pool has given up its GPU.
        self._idle: list[RenderProcess] = []
        self._all: set[RenderProcess] = set()
        self._cores = itertools.count(os.getpid())
        self._closed = False
        self._recipe: Recipe | None = None  # The job's, with its assets on this machine.
        self._lock, self._starting = threading.Lock(), threading.Lock()
        self._gate: contextlib.AbstractContextManager[Any] | None = None

    def run(self, job: Job, task: Callable[[RenderProcess], T]) -> T:
        with self._starting:  # The first process starts alone. It finds the device, and compiles a GPU's kernels.
            if self._recipe is None:
                self._recipe = job.localise(job.recipe, job.token) if job.localise else job.recipe
            if self._gate is None:
                is_on_cpu = self._retrying(job, lambda process: process.device == CPU)
                self._gate = contextlib.nullcontext() if is_on_cpu else threading.Semaphore(job.gpu_processes)
        with self._gate:
            return self._retrying(job, task)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self._idle.clear()
        for process in list(self._all):
            self._retire(process)
        self._recipe = None

    def _retrying(self, job: Job, task: Callable[[RenderProcess], T], tries_left: int = _TRIES) -> T:
        process, device = self._take(job), "cpu" if self.warning else job.device
        try:
            if not process.is_ready:
                process.open(device, next(self._cores))
                if process.device != CPU and self._gate is None:  # Compiling needs a process that sees all cores.
                    self._retire(process)
                    process = self._take(job)
                    process.open(device, None)
                process.warm_up()
            result = task(process)
        except RenderFailure as failure:
            gpu_does_not_start = process.device not in ("", CPU) and not process.is_ready
            falls_back = device == "auto" and process.device != CPU and (gpu_does_not_start or tries_left == 1)
            self._retire(process, keep_log=(falls_back or tries_left == 1) and not self._closed)
            if falls_back:
                self.warning = f"{process.device or 'The GPU'} failed, so rendering goes on with the CPU. {failure}"
                return self._retrying(job, task)
            if tries_left == 1:
                raise
            return self._retrying(job, task, tries_left - 1)
        if process.scenes < _SCENES_PER_PROCESS and (process.device == CPU or not self.warning):
            self._idle.append(process)
        else:
            self._retire(process)
        return result

    def _take(self, job: Job) -> RenderProcess:
        with self._lock:
            if self._closed:
                raise RenderFailure("The job was stopped.")
            process = self._idle.pop() if self._idle else RenderProcess(self._recipe or job.recipe)
            self._all.add(process)
        return process

    def _retire(self, process: RenderProcess, keep_log: bool = False) -> None:
        self._all.discard(process)
        process.close(keep_log)


_pools: dict[str, _Pool] = {}


def render_chunk(job: Job, split: str, indices: range) -> Chunk:
    """Renders these scenes. A process that dies or stalls is replaced, and the chunk is rendered again."""
    pool = _pools.setdefault(job.token, _Pool())

    def render(process: RenderProcess) -> Chunk:
        results = [process.call("rows", split, index) for index in indices]
        process.scenes += len(indices) * job.recipe.output.rows_per_scene
        rejected: Counter[str] = sum((counts for _, counts in results), Counter())
        return Chunk([row for rows, _ in results for row in rows], rejected, process.device, pool.warning)

    return pool.run(job, render)


def run_on_process(job: Job, task: Callable[[RenderProcess], T]) -> T:
    """Gives `task` one of the job's processes. If that dies or stalls, the task is repeated with a new one."""
    return _pools.setdefault(job.token, _Pool()).run(job, task)


def inspect_world(job: Job) -> list[str]:
    """Warnings about what the world's pictures can never show."""
    return run_on_process(job, lambda process: process.call("warnings"))


def release(token: str) -> None:
    """Ends a job's processes on this machine."""
    _pools.setdefault(token, _Pool()).close()
