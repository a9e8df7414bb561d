from dataclasses import replace

import pytest

from relmodel.training import presets
from support.commands import relc_json


def test_the_baseline_is_scaled_to_all_of_its_steps(monkeypatch):
    resolve = presets.resolve

    def in_miniature(kind, model, preset, *more):
        paper = resolve(kind, model, preset, *more)
        return replace(
            paper, settings=replace(resolve(kind, model, "tiny", *more).settings, sampling=paper.settings.sampling)
        )

    monkeypatch.setattr(presets, "resolve", in_miniature)
    rows = relc_json("bench", "generate", "--n", 1, "--device", "cpu")["results"]
    assert [row["relations"] for row in rows] == [3, 1, 8]
    for row in rows:
        assert (row["baseline_steps"], row["baseline_steps_timed"]) == (280, 3)
        assert row["speedup"] == pytest.approx(row["baseline"] / row["ours"])
        assert row["cost"] == pytest.approx(row["ours"] / rows[1]["ours"])
