import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

import relmodel
from relmodel.api.judge_selection import select_judges
from relmodel.core.devices import choose_device
from relmodel.evaluation.cache import ResultCache
from relmodel.evaluation.distributed import Requests, distribute, stop_workers, work
from relmodel.evaluation.evaluated_model import EvaluatedModel
from relmodel.evaluation.tasks import TASKS
from relmodel.evaluation.tasks.context import TaskContext


@pytest.mark.parametrize("name", [name for name, task in TASKS.items() if task.query and name != "quality"])
def test_a_task_asks_nothing_that_was_not_shared_out(judged, name):
    task = TASKS[name]
    run = "pretrained:parser" if task.ability in ("parse", "ask") else "pretrained:clevr"
    model, cases = EvaluatedModel(run, relmodel.load(run, "cpu")), task.cases(judged, "test", task.relations and 1, 2)
    model.cache = ResultCache()
    context = TaskContext(
        model=model,
        cases=cases,
        data=judged,
        split="test",
        judges=select_judges(judged, device="cpu"),
        device=choose_device("cpu"),
        case_done=lambda: None,
    )
    assert model.cache.misses(lambda: task.run(context))
    for case in cases:
        task.query(model, case)
    assert not model.cache.misses(lambda: task.run(context))


def test_ranks_split_the_questions_that_are_still_open():
    cases, askers = [SimpleNamespace(number=number) for number in range(30)], {}
    barrier, said = threading.Barrier(3, timeout=60), [None] * 3

    def rank(index):
        def gathered(value):
            said[index] = value
            barrier.wait()
            return (list(said), barrier.wait())[0]

        return SimpleNamespace(index=index, count=3, gathered=gathered)

    def requests(index, cache):
        def answer(number):
            askers.setdefault(number, []).append(index)
            return bytes([number])

        return Requests(cases, lambda case: cache.get([case.number], lambda: answer(case.number)))

    cache = ResultCache()
    for number in range(3):
        cache.get([number], lambda number=number: bytes([number]))
    with ThreadPoolExecutor() as threads:
        for index in (1, 2):
            threads.submit(work, lambda _, own, index=index: requests(index, own), rank(index))
        distribute(0, requests(0, cache), cache, rank(0), lambda: None)
        stop_workers(rank(0))
    assert askers == {number: [number % 3] for number in range(3, 30)}
    assert b"".join(cache.get([number], None) for number in range(30)) == bytes(range(30))
