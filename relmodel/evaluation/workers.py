"""Spreads a model's work over the cores, in forked processes.

Planning and editing are many small operations, which a second thread does not speed up.
"""

import multiprocessing
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import torch
from threadpoolctl import threadpool_limits
from torch.utils.data import DataLoader

from datagen.core.errors import RelcError
from datagen.core.machine import usable_cores
from relmodel.core.ranks import current_ranks

T = TypeVar("T")
_MOST_WORKERS = 16
_ITEMS_AHEAD = 16  # For each worker, so that a slow item does not hold up the others.


def worker_count() -> int:
    """As many as torch has threads, or 1 where a fork is not safe."""
    is_alone = current_ranks().count == 1 and not multiprocessing.current_process().daemon
    can_fork = sys.platform == "linux" and is_alone and not torch.cuda.is_available()
    return min(torch.get_num_threads(), usable_cores(), _MOST_WORKERS) if can_fork else 1


def map_in_workers(function: Callable[[Any], T], items: Sequence[Any], workers: int) -> Iterator[T]:
    """`map`, with one thread in each worker. Only the results are pickled."""
    if min(workers, len(items)) <= 1:
        yield from map(function, items)
        return

    def attempt(item: Any) -> list[T]:
        try:
            return [function(item)]
        except RelcError:
            return []

    loader: DataLoader[Any] = DataLoader(
        items,  # type: ignore[arg-type]
        batch_size=None,
        collate_fn=attempt,
        num_workers=min(workers, len(items)),
        multiprocessing_context="fork",
        worker_init_fn=_use_one_blas_thread,
        prefetch_factor=_ITEMS_AHEAD,
        generator=torch.Generator(),  # It would draw a seed from the caller's global state.
    )
    for item, results in zip(items, loader, strict=True):
        # The loader would put a traceback into an error's message, so the error is raised again here.
        yield results[0] if results else function(item)


def _use_one_blas_thread(_worker: int) -> None:
    """The loader limits torch alone. The threads of numpy and scipy would spin on the other workers' cores."""
    threadpool_limits(1, "blas")
