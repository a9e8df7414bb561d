"""An evaluation on several ranks: all put questions to the model, and the writer keeps and scores the answers."""

import itertools
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import NamedTuple

from relmodel.core.ranks import Ranks
from relmodel.evaluation.cases import Case
from relmodel.evaluation.memo import Memo

_CASES_PER_ROUND = 8  # For each rank. A job that is killed loses one round at most.
Asking = Callable[[Case], object]


class Errand(NamedTuple):
    """What a task asks of one contestant."""

    cases: Sequence[Case]
    ask: Asking


def share_out(number: int, errand: Errand, memo: Memo, ranks: Ranks, tick: Callable[[], None]) -> None:
    """On the writer: brings the answers for errand `number` into `memo`."""
    wanted = iter(errand.cases)
    while some := list(itertools.islice(wanted, _CASES_PER_ROUND * ranks.count)):
        missing = [case for case in some if memo.lacks(lambda case=case: errand.ask(case))]  # type: ignore[misc]
        ranks.gathered((number, [case.number for case in missing]))
        for case in missing[:: ranks.count]:
            errand.ask(case)
        for answers in ranks.gathered([]):
            memo.keep(answers)
        for _ in some:
            tick()


def dismiss(ranks: Ranks) -> None:
    ranks.gathered(None)


def assist(errand_of: Callable[[int, Memo], Errand], ranks: Ranks) -> None:
    """On every other rank, until it is dismissed."""
    while order := ranks.gathered(None)[0]:
        number, missing = order
        with closing(Memo()) as memo:
            errand = errand_of(number, memo)
            for case in missing[ranks.index :: ranks.count]:
                errand.ask(errand.cases[case])
            ranks.gathered(memo.answers())
