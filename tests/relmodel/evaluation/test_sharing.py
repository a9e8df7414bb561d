import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

import relmodel
from relmodel.api.judge_selection import Workshop, seat
from relmodel.core.devices import choose_device
from relmodel.evaluation.contestant import Contestant
from relmodel.evaluation.memo import Memo
from relmodel.evaluation.sharing import Errand, assist, dismiss, share_out
from relmodel.evaluation.tasks import TASKS
from relmodel.evaluation.trial import Trial


@pytest.mark.parametrize("name", [name for name, task in TASKS.items() if task.ask and name != "quality"])
def test_a_task_asks_nothing_that_was_not_shared_out(judged, name):
    task = TASKS[name]
    run = "pretrained:parser" if task.ability in ("parse", "ask") else "pretrained:clevr"
    who, cases = Contestant(run, relmodel.load(run, "cpu")), task.cases(judged, "test", task.relations and 1, 2)
    who.memo = Memo()
    trial = Trial(
        contestant=who,
        cases=cases,
        data=judged,
        scenes=judged["test"],
        panel=seat(judged, (), "cpu", Workshop()),
        device=choose_device("cpu"),
        tick=lambda: None,
    )
    assert who.memo.lacks(lambda: task.run(trial))
    for case in cases:
        task.ask(who, case)
    assert not who.memo.lacks(lambda: task.run(trial))


def test_ranks_split_the_questions_that_are_still_open():
    cases, askers = [SimpleNamespace(number=number) for number in range(30)], {}
    barrier, said = threading.Barrier(3, timeout=60), [None] * 3

    def rank(index):
        def gathered(value):
            said[index] = value
            barrier.wait()
            return (list(said), barrier.wait())[0]

        return SimpleNamespace(index=index, count=3, gathered=gathered)

    def errand(index, memo):
        def answer(number):
            askers.setdefault(number, []).append(index)
            return bytes([number])

        return Errand(cases, lambda case: memo.recall([case.number], lambda: answer(case.number)))

    memo = Memo()
    for number in range(3):
        memo.recall([number], lambda number=number: bytes([number]))
    with ThreadPoolExecutor() as threads:
        for index in (1, 2):
            threads.submit(assist, lambda _, own, index=index: errand(index, own), rank(index))
        share_out(0, errand(0, memo), memo, rank(0), lambda: None)
        dismiss(rank(0))
    assert askers == {number: [number % 3] for number in range(3, 30)}
    assert b"".join(memo.recall([number], None) for number in range(30)) == bytes(range(30))
