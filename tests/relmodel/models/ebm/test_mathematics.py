"""The sampler and the losses, on cases with a known answer."""

import math

import pytest
import torch

from relmodel.core.randomness import RandomGenerator
from relmodel.models.ebm import losses
from relmodel.models.ebm.langevin import Langevin

STEP = 1e-4
UNIT_TEMPERATURE = Langevin(STEP, math.sqrt(2 * STEP))


def rng(seed=0):
    return RandomGenerator(seed, torch.device("cpu"))


def gaussian(mean, deviation):
    return lambda points: ((points - mean) / deviation).square().sum(1) / 2


def sample(energy):
    return UNIT_TEMPERATURE.run(energy, rng(1).uniform((4000, 1)), 400, rng())


def test_chains_on_a_quadratic_energy_have_its_mean_and_variance():
    points = sample(gaussian(0.4, 0.07))
    assert points.mean() == pytest.approx(0.4, abs=0.005)
    assert points.std() == pytest.approx(0.07, rel=0.04)


def test_a_sum_of_energies_gives_the_product_distribution():
    first, second = gaussian(0.3, 0.06), gaussian(0.8, 0.08)
    points = sample(lambda x: first(x) + second(x))
    # Precisions add: 1 / 0.06^2 + 1 / 0.08^2 = 1 / 0.048^2, and they weigh the means 0.64 to 0.36.
    assert points.mean() == pytest.approx(0.48, abs=0.005)
    assert points.std() == pytest.approx(0.048, rel=0.04)


def test_a_step_is_limited_and_stays_in_range():
    moved = Langevin(1.0, 0.0, step_limit=0.05).step(gaussian(-1, 0.1), torch.tensor([[0.5], [0.01]]), rng())
    assert moved.flatten().tolist() == pytest.approx([0.45, 0.0])


def test_contrastive_divergence_recovers_a_density():
    mean, log_deviation = torch.tensor(0.35, requires_grad=True), torch.tensor(-2.0, requires_grad=True)
    optimizer = torch.optim.Adam(
        [{"params": mean, "lr": 0.003}, {"params": log_deviation, "lr": 0.02}], betas=(0.0, 0.9)
    )
    random = rng()
    chains = random.uniform((1000, 1))
    for _ in range(250):
        energy = gaussian(mean, log_deviation.exp())
        chains = UNIT_TEMPERATURE.run(energy, chains, 20, random)
        optimizer.zero_grad()
        losses.contrastive_divergence(energy(0.6 + 0.05 * random.normal((1000, 1))), energy(chains), 0).backward()
        optimizer.step()
    assert mean.item() == pytest.approx(0.6, abs=0.01)
    assert log_deviation.exp().item() == pytest.approx(0.05, rel=0.1)


def test_the_kl_term_reaches_the_weights_through_the_last_step_alone():
    mean = torch.tensor(0.5, requires_grad=True)
    energy = gaussian(mean, 1.0)
    samples = Langevin(0.25, 0.0).step(energy, torch.tensor([[0.9]]), rng(), differentiable=True)
    detached = samples.detach().requires_grad_()
    term = losses.kl_term(energy(detached), detached, samples)
    term.backward()
    # The step leads to 0.8, where the slope is 0.3, and it moves by 0.25 for each unit of the mean.
    assert term.item() == pytest.approx(0.3**2 / 2)
    assert mean.grad.item() == pytest.approx(0.3 * 0.25)


def test_the_entropy_term_is_minus_the_log_distance_to_the_nearest():
    term = losses.negative_entropy(torch.tensor([[0.0, 0.0]]), torch.tensor([[0.3, 0.4], [1.0, 1.0]]))
    assert term.item() == pytest.approx(-math.log(0.5), abs=1e-4)


def test_ranking_ignores_rivals_that_are_true():
    term = losses.ranking(torch.tensor([[0.0, math.log(3), -9.0]]), torch.tensor([[False, False, True]]))
    assert term.item() == pytest.approx(-math.log(0.75))


@pytest.mark.parametrize(("deviation", "expected"), [(0.5, 0.0), (1.0, 0.75**2)])
def test_the_restoring_term_compares_the_gradient_with_a_bowl_around_the_real_image(deviation, expected):
    # The gradient is (x - 0.5) / deviation**2, and the bowl's is 4 (x - 0.5).
    real, faded = torch.tensor([[0.5], [0.5]]), torch.tensor([[0.9], [0.2]])
    assert losses.restoring(gaussian(0.5, deviation), real, faded, slope=4).item() == pytest.approx(expected, abs=1e-6)
