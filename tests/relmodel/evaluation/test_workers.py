"""Batches, processes and shared passes change the time of an evaluation, and nothing else."""

import os
import sys
from functools import partial

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import relmodel
from datagen.core.errors import RelcError
from relmodel.api.judge_selection import select_judges
from relmodel.evaluation import evaluated_model
from relmodel.evaluation.cache import ResultCache
from relmodel.evaluation.evaluated_model import EvaluatedModel
from relmodel.evaluation.tasks import TASKS
from relmodel.evaluation.workers import map_in_workers

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks.")


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setattr(evaluated_model, "worker_count", lambda: 2)
    evaluated = EvaluatedModel("shipped", relmodel.load("pretrained:clevr", "cpu"))
    evaluated.cache = ResultCache()
    return evaluated


def difference(one, other):
    return np.abs(one.astype(int) - other).mean()


def test_results_come_in_order_from_other_processes():
    numbers, processes = zip(*map_in_workers(lambda item: (item**2, os.getpid()), range(9), 2), strict=True)
    assert numbers == tuple(item**2 for item in range(9))
    assert len(set(processes) - {os.getpid()}) == 2


def test_a_worker_has_one_blas_thread_and_the_caller_keeps_its_own():
    def blas_threads(_item=None):
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        before = blas_threads()
        assert list(map_in_workers(blas_threads, range(2), 2)) == [{1}, {1}]
        assert blas_threads() == before


def test_a_refusal_in_a_worker_keeps_its_message():
    def refuse(item):
        raise RelcError(f"No {item}.")

    with pytest.raises(RelcError, match=r"^No cube\.$"):
        list(map_in_workers(refuse, ["cube", "sphere"], 2))


def test_prefetched_pictures_are_those_of_single_calls(model, judged):
    cases = [case for count in (1, 3) for case in TASKS["generation"].cases(judged, "test", count, 5)]
    model.prefetch([(case, 0) for case in cases])
    for case in cases:
        assert not model.cache.misses(lambda case=case: model.generate(case))
        assert difference(model.generate(case), model.model.generate(str(case.description), seed=case.number)[0]) < 0.1


def test_edits_in_workers_are_those_of_single_calls(model, judged):
    requests = [(case, case.flipped()) for case in TASKS["editing"].cases(judged, "test", 1, 4)]
    model.edit(*requests[1])
    done = []
    model.prefetch_edits(requests, lambda: done.append(True))
    assert len(done) == len(requests)
    for case, description in requests:
        assert not model.cache.misses(partial(model.edit, case, description))
        edited = model.edit(case, description)
        assert difference(edited, case.picture()) > 0.1
        assert difference(edited, model.model.edit(case.picture(), str(description), seed=case.number)) < 0.1


def test_descriptions_that_share_a_picture_get_their_own_verdicts(judged):
    cases = TASKS["generation"].cases(judged, "test", 2, 6)
    pictures = [case.picture() for case in cases]
    pairs = [(pictures[row], each) for row, case in enumerate(cases) for each in (case.flipped(), case.description)]
    together = select_judges(judged, device="cpu").judge(pairs)
    judges = select_judges(judged, device="cpu")
    alone = [judges.judge([pair])[0] for pair in pairs]
    assert [(each.detected, each.classified) for each in together] == [(e.detected, e.classified) for e in alone]
    assert not any(each.classified for each in together[::2]) and sum(each.classified for each in together[1::2]) >= 5
