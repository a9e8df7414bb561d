"""Ranking the retrieval task's candidates, beside a pass of the paper's network for each relation of each."""

import itertools
from functools import partial

import torch

from datagen.core.vocabulary import CLEVR_WORDS
from datagen.language.description import Description, DescriptionText
from datagen.language.parser import parse
from relmodel.benchmarks import plain, subjects
from relmodel.benchmarks.timing import Row, Timer, Workload
from relmodel.core.model import Model
from relmodel.models.ebm.model import EnergyModel

_RELATIONS = 3


def bench_retrieve(timer: Timer, grounded: Model) -> list[Row]:
    """One candidate of the baseline is timed in each turn, and scaled up."""
    paper, true = subjects.paper_settings(), parse(subjects.description(_RELATIONS), CLEVR_WORDS)
    candidates = [
        DescriptionText.of(
            Description(
                true.phrases,
                tuple(own._replace(predicate=name) for own, name in zip(true.statements, names, strict=True)),
            )
        )
        for names in itertools.product(CLEVR_WORDS.predicates, repeat=_RELATIONS)
    ]
    batch, ebm = subjects.noise_batch(1, paper.image_size), EnergyModel(paper, CLEVR_WORDS, (1, 1), timer.device)
    one_candidate = torch.no_grad()(partial(plain.summed(ebm.network, true.clauses), batch.images(timer.device)))
    baseline = Workload(one_candidate, 1 / len(candidates))
    models = {"grounded": grounded, "ebm": ebm}
    workloads = {
        f"retrieve {name}": (Workload(partial(model.retrieve, batch.pictures[0], candidates)), baseline)
        for name, model in models.items()
    }
    return [row | {"candidates": len(candidates)} for row in timer.compare_all("s/picture", workloads, in_float32=True)]
