"""An evaluation on several ranks: all compute the model's answers, and rank 0 stores and scores them."""

import itertools
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import NamedTuple

from relmodel.core.ranks import Ranks
from relmodel.evaluation.cache import ResultCache
from relmodel.evaluation.cases import Case

_CASES_PER_ROUND = 8  # For each rank. A job that is killed loses one round at most.


class Requests(NamedTuple):
    """What one task needs from one model."""

    cases: Sequence[Case]
    query: Callable[[Case], object]  # Puts one case to the model, through its cache.


def distribute(job: int, requests: Requests, cache: ResultCache, ranks: Ranks, case_done: Callable[[], None]) -> None:
    """On rank 0: splits the cases that `cache` lacks among all ranks, and stores their answers."""
    waiting = iter(requests.cases)
    while some := list(itertools.islice(waiting, _CASES_PER_ROUND * ranks.count)):
        missing = [case for case in some if cache.misses(lambda case=case: requests.query(case))]  # type: ignore[misc]
        ranks.gathered((job, [case.number for case in missing]))
        for case in missing[:: ranks.count]:
            requests.query(case)
        for entries in ranks.gathered([]):
            cache.add(entries)
        for _ in some:
            case_done()


def stop_workers(ranks: Ranks) -> None:
    ranks.gathered(None)


def work(requests_of: Callable[[int, ResultCache], Requests], ranks: Ranks) -> None:
    """On every other rank: computes its share of each round, until `stop_workers`."""
    while order := ranks.gathered(None)[0]:
        job, missing = order
        with closing(ResultCache()) as cache:
            requests = requests_of(job, cache)
            for number in missing[ranks.index :: ranks.count]:
                requests.query(requests.cases[number])
            ranks.gathered(cache.entries())
