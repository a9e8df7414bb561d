"""Pictures from the shipped weights, beside pictures from the paper's model."""

from functools import partial

from datagen.core.vocabulary import CLEVR_WORDS
from relmodel.api.load import load
from relmodel.benchmarks import subjects
from relmodel.benchmarks.energy import plain_picture
from relmodel.benchmarks.timing import Row, Stopwatch, Work

_RELATIONS = (3, 1, 8)  # The headline first.
_BATCH, _GPU_BATCH = 16, 512


def bench_generate(watch: Stopwatch) -> list[Row]:
    """Each picture on its own, and then a batch. One step of the baseline is timed in each turn, and scaled up."""
    model, paper = load(subjects.SHIPPED_RUN, watch.device.type), subjects.paper_settings()
    network = paper.new_network(CLEVR_WORDS).to(watch.device).eval()
    baselines = {count: plain_picture(paper, network, count) for count in _RELATIONS}
    cases = [
        *((count, 1) for count in _RELATIONS),
        (_RELATIONS[0], _GPU_BATCH if watch.device.type == "cuda" else _BATCH),
    ]
    works = {
        f"generate {count} relation{'s' * (count > 1)}" + f", {size} at once" * (size > 1): (
            Work(partial(model.generate, subjects.description(count), size), size),
            baselines[count],
        )
        for count, size in cases
    }
    rows = watch.races("s/picture", works, in_float32=True)
    scaling = {"baseline_steps": paper.sampling.steps, "baseline_steps_timed": watch.turns}
    return [
        row | {"cost": row["ours"] / rows[1]["ours"], "relations": count, "batch_size": size} | scaling
        for row, (count, size) in zip(rows, cases, strict=True)
    ]
