"""Where render tasks run: on this machine's cores, or on a Dask cluster."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress

from datagen.core.errors import RelcError
from datagen.core.machine import usable_cores
from datagen.workers import Job, release, render_chunk

_MOST_PROCESSES_PER_GPU = 4
_CONNECT_SECONDS = 10
_log = logging.getLogger("relc")

Capacity = Callable[[], int]
"""How many tasks can run at once. A cluster may grow while it works."""


@contextmanager
def local_executor(job: Job, workers: int | None) -> Iterator[tuple[Executor, Capacity]]:
    threads = None
    try:
        device = render_chunk(job, "train", range(0)).device
        count = workers or (usable_cores() if device == "CPU" else min(usable_cores(), _MOST_PROCESSES_PER_GPU))
        _log.info("Rendering on %s with %d worker%s.", device, count, "s" * (count > 1))
        threads = ThreadPoolExecutor(count)
        yield threads, lambda: count
    finally:
        release(job.token)
        if threads:
            threads.shutdown(cancel_futures=True)


@contextmanager
def cluster_executor(job: Job, address: str) -> Iterator[tuple[Executor, Capacity]]:
    try:
        from distributed import Client
    except ImportError:
        raise RelcError("--scheduler needs Dask. Install it with: pip install 'dask[distributed]'") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RelcError(f"No Dask scheduler answers at {address}. Start one with 'dask scheduler'.") from error

    def capacity() -> int:
        return max(1, sum(client.nthreads().values()))

    with client:
        workers = len(client.nthreads())
        _log.info(
            "Rendering on the cluster at %s: %s.", address, f"{workers} workers" if workers else "awaiting workers"
        )
        try:
            yield client.get_executor(pure=False), capacity
        finally:
            with suppress(OSError):
                client.run(release, job.token, on_error="ignore")
