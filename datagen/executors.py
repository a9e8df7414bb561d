"""Where render tasks run: on this machine's cores, or on a Dask cluster."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

from datagen.core.errors import RelcError, RenderFailure
from datagen.core.machine import usable_cores
from datagen.workers import CPU, Job, release, render_chunk
from datagen.worlds.assets import Assets
from datagen.worlds.recipe import Recipe

_CONNECT_SECONDS = 10
_log = logging.getLogger("relc")

Capacity = Callable[[], int]
"""How many tasks can run at once. A cluster may grow while it works."""


@contextmanager
def local_executor(job: Job, workers: int | None) -> Iterator[tuple[Executor, Capacity]]:
    threads = None
    try:
        device = render_chunk(job, "train", range(0)).device
        count = workers or (usable_cores() if device == CPU else min(usable_cores(), job.gpu_processes))
        _log.info("Rendering on %s with %d worker%s.", device, count, "s" if count > 1 else "")
        threads = ThreadPoolExecutor(count)
        yield threads, lambda: count
    finally:
        release(job.token)
        if threads:
            threads.shutdown(cancel_futures=True)


@contextmanager
def cluster_executor(job: Job, address: str) -> Iterator[tuple[Executor, Capacity]]:
    try:
        from distributed import Client, KilledWorker
        from distributed.comm import CommClosedError
    except ImportError:
        raise RelcError("--scheduler needs Dask. Install it with: pip install 'dask[distributed]'") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RelcError(f"No Dask scheduler answers at {address}. Start one with 'dask scheduler'.") from error

    def capacity() -> int:
        return max(1, sum(client.nthreads().values()))

    digests = set(job.recipe.assets.digests.values())
    with ExitStack() as after_closing, client:
        _quieten("distributed.batched", logging.WARNING, after_closing)  # A lost connection is a traceback at INFO.
        try:
            workers = len(client.nthreads())
            state = f"{workers} workers" if workers else "awaiting workers"
            _log.info("Rendering on the cluster at %s: %s.", address, state)
            for digest in digests:
                content = job.recipe.assets.path_of(digest).read_bytes()
                client.publish_dataset(content, name=f"{job.token}-{digest}")
            yield client.get_executor(pure=False), capacity
        except (RelcError, RenderFailure):
            raise
        except KilledWorker as error:
            raise RenderFailure("Several Dask workers died on the same scenes. Check their memory and logs.") from error
        except Exception as error:
            # Dask raises many kinds of error when it loses its scheduler, so ask the connection itself.
            if isinstance(error, CommClosedError) or client.status != "running":
                _quieten("distributed.client", logging.CRITICAL, after_closing)  # It logs a traceback as it closes.
                raise RenderFailure(f"The Dask scheduler at {address} is gone. Start it again.") from error
            raise
        finally:
            if client.status == "running":
                with suppress(OSError):
                    client.run(release, job.token, on_error="ignore")
                    for name in client.list_datasets() if digests else ():
                        if str(name).startswith(job.token):
                            client.unpublish_dataset(name)


def _quieten(name: str, level: int, until: ExitStack) -> None:
    logger = logging.getLogger(name)
    until.callback(logger.setLevel, logger.level)
    logger.setLevel(level)


def fetch_assets(recipe: Recipe, token: str) -> Recipe:
    """On a Dask worker: the recipe with a local copy of its assets, which the scheduler holds while the job runs."""
    from distributed import get_client

    assets = Assets.temporary()
    assets.digests.update(recipe.assets.digests)
    for digest in set(assets.digests.values()):
        assets.path_of(digest).write_bytes(get_client().get_dataset(f"{token}-{digest}"))
    return replace(recipe, assets=assets)
