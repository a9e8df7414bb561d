"""Pictures from the shipped weights, beside pictures from the paper's model."""

from functools import partial

from datagen.core.vocabulary import CLEVR_WORDS
from relmodel.benchmarks import subjects
from relmodel.benchmarks.energy import plain_picture
from relmodel.benchmarks.timing import Row, Timer, Workload
from relmodel.core.model import Model

_RELATIONS = (3, 1, 8)  # The headline first.
_BATCH, _GPU_BATCH = 16, 512


def bench_generate(timer: Timer, model: Model) -> list[Row]:
    """Each picture on its own, and then a batch. One step of the baseline is timed in each turn, and scaled up."""
    paper = subjects.paper_settings()
    network = paper.new_network(CLEVR_WORDS).to(timer.device).eval()
    baselines = {count: plain_picture(paper, network, count) for count in _RELATIONS}
    cases = [
        *((count, 1) for count in _RELATIONS),
        (_RELATIONS[0], _GPU_BATCH if timer.device.type == "cuda" else _BATCH),
    ]
    workloads = {
        _name(count, size): (
            Workload(partial(model.generate, subjects.description(count), size), size),
            baselines[count],
        )
        for count, size in cases
    }
    rows = timer.compare_all("s/picture", workloads, in_float32=True)
    scaling = {"baseline_steps": paper.sampling.steps, "baseline_steps_timed": timer.turns}
    return [
        row | {"cost": row["ours"] / rows[1]["ours"], "relations": count, "batch_size": size} | scaling
        for row, (count, size) in zip(rows, cases, strict=True)
    ]


def _name(relations: int, batch_size: int) -> str:
    name = "generate 1 relation" if relations == 1 else f"generate {relations} relations"
    return name if batch_size == 1 else f"{name}, {batch_size} at once"
