import itertools
from dataclasses import replace

import pytest
import torch

import relmodel
from datagen import RelcError
from relmodel.benchmarks import subjects, timing
from relmodel.models.ebm.settings import EnergySettings
from relmodel.training import presets
from support.commands import relc, relc_json

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def in_miniature(monkeypatch):
    tiny = presets.resolve(EnergySettings, "ebm", "tiny", "clevr", {}).settings
    small = replace(tiny, sampling=subjects.paper_settings().sampling)
    monkeypatch.setattr(subjects, "paper_settings", lambda: small)
    monkeypatch.setattr("relmodel.benchmarks.generate._BATCH", 2)
    monkeypatch.setattr(timing, "_CPU_MATRIX_SIDE", 64)


def test_work_takes_turns_after_a_warm_up_and_is_scaled(monkeypatch):
    order, times = [], itertools.chain([100, 100, 1, 4, 2, 6, 9, 18], itertools.repeat(1))
    monkeypatch.setattr(timing, "seconds", lambda run, device: (run(), next(times))[1])
    ours, baseline = timing.Workload(lambda: order.append("a")), timing.Workload(lambda: order.append("b"), share=0.1)
    row = timing.Timer(3, CPU, lambda *_: None).compare("x", "s", ours, baseline)
    assert "".join(order) == "ab" * 5
    assert [row[key] for key in ("ours", "baseline", "speedup", "speedup_low", "speedup_high")] == [2, 60, 30, 20, 40]


def test_operations_and_memory_are_counted():
    left, right = torch.ones(100, 20), torch.ones(20, 300)
    assert timing.profile(lambda: [(left @ right).shape for _ in range(3)], CPU) == (
        3 * 2 * 100 * 20 * 300,
        4 * 100 * 300,
    )


def test_generate_has_the_headline_first():
    rows = relc_json("bench", "generate", "--n", 1, "--device", "cpu")["results"]
    assert [(row["relations"], row["batch_size"]) for row in rows] == [(3, 1), (1, 1), (8, 1), (3, 2)]
    for row in rows:
        assert (row["baseline_steps"], row["baseline_steps_timed"]) == (280, 1)
        assert row["cost"] == pytest.approx(row["ours"] / rows[1]["ours"])


@pytest.mark.parametrize("name", ["langevin", "train", "retrieve"])
def test_a_benchmark_reports_time_memory_and_arithmetic(name):
    for row in relc_json("bench", name, "--n", 1, "--device", "cpu")["results"]:
        assert row["name"].startswith(name)
        assert row["speedup"] == pytest.approx(row["baseline"] / row["ours"])
        assert min(row["memory"], row["baseline_memory"], row["flops"], row["peak_flops"]) > 0


def test_the_table_has_them_too():
    assert "GFLOP/s, of peak" in relc("bench", "langevin", "--n", 1, "--device", "cpu").stdout


def test_the_function_gives_the_commands_rows():
    (row,) = relmodel.bench("langevin", 1, "cpu")
    assert row.keys() == relc_json("bench", "langevin", "--n", 1, "--device", "cpu")["results"][0].keys()
    with pytest.raises(RelcError, match="Did you mean 'langevin'"):
        relmodel.bench("langevn")
