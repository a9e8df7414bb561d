"""A Langevin step and a training step of the `paper` preset, beside the way that the authors' release runs them."""

from dataclasses import replace

import torch

from datagen.core.vocabulary import CLEVR_WORDS
from relmodel.benchmarks import plain, subjects
from relmodel.benchmarks.timing import Row, Timer, Workload
from relmodel.core.randomness import RandomGenerator
from relmodel.models.ebm.frozen import FrozenNetwork
from relmodel.models.ebm.langevin import Langevin
from relmodel.models.ebm.learner import EnergyLearner
from relmodel.models.ebm.network import EnergyNetwork
from relmodel.models.ebm.settings import EnergySettings

_RELATIONS = 3
_GPU_CHAINS, _GPU_STEPS = 10, 10
_CPU_SIDE, _CPU_BATCH = 32, 2  # Of a training step. At full size one takes minutes.


def bench_langevin(timer: Timer) -> list[Row]:
    """Times a step with three relations: of ten chains on a GPU, and of one on the CPU."""
    settings, device, clauses = subjects.paper_settings(), timer.device, subjects.clauses(_RELATIONS)
    count, steps = (1, 1) if device.type == "cpu" else (_GPU_CHAINS, _GPU_STEPS)
    network, rng = settings.new_network(CLEVR_WORDS).to(device).eval(), RandomGenerator(0, device)
    frozen, starts = FrozenNetwork(network), settings.chains.fresh(count, network.mean_image, rng)
    frozen.compile_at_once()
    energy, langevin = frozen.given(clauses * count), _langevin(settings, _RELATIONS)
    ours = Workload(lambda: langevin.run(energy, starts, steps, rng), steps)
    baseline = Workload(lambda: langevin.run(plain.summed(network, clauses), starts, steps, rng), steps)
    facts = {"relations": _RELATIONS, "batch_size": count, "image_size": settings.image_size}
    return [timer.compare("langevin", "s/step", ours, baseline) | facts]


def bench_train(timer: Timer) -> list[Row]:
    settings = subjects.paper_settings()
    if timer.device.type == "cpu":
        chains = replace(settings.chains, count=_CPU_BATCH)
        settings = replace(settings, image_size=_CPU_SIDE, batch_size=_CPU_BATCH, chains=chains)
    batch = subjects.noise_batch(settings.batch_size, settings.image_size)
    ours, baseline = (kind(settings, CLEVR_WORDS, timer.device) for kind in (EnergyLearner, plain.PlainLearner))
    assert isinstance(ours, EnergyLearner)
    ours.frozen.compile_at_once()
    row = timer.compare(
        "train", "s/step", Workload(lambda: ours.learn(batch, 0)), Workload(lambda: baseline.learn(batch, 0))
    )
    return [row | {"batch_size": settings.batch_size, "image_size": settings.image_size}]


def plain_picture(settings: EnergySettings, network: EnergyNetwork, relations: int) -> Workload:
    """Returns one Langevin step of the baseline, with its share of the steps that a picture takes."""
    rng, energy = RandomGenerator(0, network.mean_image.device), plain.summed(network, subjects.clauses(relations))
    start, langevin = torch.rand_like(network.mean_image)[None], _langevin(settings, relations)
    return Workload(lambda: langevin.step(energy, start, rng), 1 / settings.sampling.steps)


def _langevin(settings: EnergySettings, relations: int) -> Langevin:
    return Langevin(settings.chains.step_size / relations, settings.sampling.noise)
