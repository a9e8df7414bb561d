from dataclasses import replace

import pytest
import torch

from datagen.core.vocabulary import CLEVR_WORDS
from datagen.language.parser import parse
from relmodel.core.randomness import RandomGenerator
from relmodel.models.ebm.augmentation import Augmentation
from relmodel.models.ebm.learner import EnergyLearner
from relmodel.models.ebm.network import EnergyNetwork, NetworkSettings
from relmodel.models.ebm.replay import ReplayBuffer
from relmodel.models.ebm.settings import EnergySettings, LossWeights
from relmodel.training.batches import Batches
from relmodel.training.presets import resolve

CPU = torch.device("cpu")
CLAUSES = parse("a red cube left of a sphere, the sphere above a metal object, a cylinder", CLEVR_WORDS).clauses


def preset(name, world="clevr"):
    return resolve(EnergySettings, "ebm", name, world, {}).settings


def test_the_papers_network_runs_at_three_sizes():
    network = EnergyNetwork(NetworkSettings(), CLEVR_WORDS, 32)
    sides = []
    for tower in network.towers:
        tower.register_forward_pre_hook(lambda _, inputs: sides.append(inputs[0].shape[-1]))
    assert network.given(CLAUSES)(torch.rand(3, 3, 32, 32)).shape == (3,)
    assert sides == [32, 16, 8]
    assert [tower.head.in_features for tower in network.towers] == [512, 256, 128]


def test_the_paper_preset_has_every_aid_off():
    paper = preset("paper")
    assert (paper.loss.ranking, paper.network.input_gain, paper.network.coordinates, paper.shift) == (0, 0, False, 0)
    assert (paper.loss.restoring, paper.chains.share, paper.data_noise) == (0, 1, 0)
    assert (paper.chains.start, paper.chains.step_limit, paper.chains.step_size) == ("noise", 1, 300)
    assert preset("paper", "igibson").chains.step_size == 750


def test_a_description_is_one_pass_and_the_sum_of_its_clauses():
    network = EnergyNetwork(preset("tiny").network, CLEVR_WORDS, 16).eval()
    images, passes = torch.rand(2, 3, 16, 16), []
    apart = [network.given([clause] * 2)(images) for clause in CLAUSES]
    network.towers[0].register_forward_pre_hook(lambda _, inputs: passes.append(len(inputs[0])))
    torch.testing.assert_close(network.given(CLAUSES * 2)(images).view(2, -1), torch.stack(apart, 1))
    assert passes == [2]
    assert not torch.allclose(apart[0], apart[1])


@pytest.mark.parametrize("term", ["kl", "entropy"])
def test_a_term_changes_the_gradient_of_every_tower(toy, term):
    def gradients(weight):
        torch.manual_seed(0)
        loss = replace(LossWeights(kl=1e-9, entropy=1e-9), **{term: weight})
        learner = EnergyLearner(replace(preset("tiny"), loss=loss, gradient_limit=1e9), toy.vocabulary, CPU)
        learner.replay.add(torch.rand(8, 3, 16, 16))
        learner.learn(Batches(toy["train"], 16, 0).take(0, 4), 0)
        return [tower.stem[0].weight.grad for tower in learner.network.towers]

    assert not any(map(torch.allclose, gradients(1e-9), gradients(1.0)))


def test_the_buffer_keeps_the_latest_images_as_they_were():
    buffer = ReplayBuffer(2, 4)
    for level in (0.2, 0.4, 0.8):
        buffer.add(torch.full((1, 3, 4, 4), level))
    assert buffer.draw(50, RandomGenerator(0, CPU)).unique().tolist() == pytest.approx([0.4, 0.8])


def test_augmentation_changes_images_and_never_mirrors_them():
    ramps = torch.linspace(0.2, 0.7, 16).expand(100, 3, 16, 16)
    changed = Augmentation()(ramps, RandomGenerator(0, CPU))
    assert (changed[..., -1] > changed[..., 0]).all()
    assert (changed - ramps).abs().mean() > 0.05
