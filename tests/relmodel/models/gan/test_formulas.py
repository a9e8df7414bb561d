import math

import pytest
import torch
from torch.nn import functional

from datagen.core.vocabulary import CLEVR_WORDS
from datagen.language.parser import parse
from relmodel.core.randomness import RandomGenerator
from relmodel.models.gan.augmentation import augmented
from relmodel.models.gan.discriminator import minibatch_deviation
from relmodel.models.gan.graph_convolution import GraphConvolution, GraphEncoder
from relmodel.models.gan.layers import ModulatedConv2d
from relmodel.models.gan.penalties import path_lengths, r1


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("demodulates", [False, True])
def test_modulation_gives_each_picture_weights_of_its_own(demodulates):
    layer, maps, latents = ModulatedConv2d(4, 5, 3, 6, demodulates), torch.randn(3, 4, 7, 7), torch.randn(3, 6)
    for own, style, said in zip(maps, layer.style(latents), layer(maps, latents), strict=True):
        weight = layer.weight / math.sqrt(4 * 9) * style[None, :, None, None]
        if demodulates:
            weight = weight / weight.square().sum((1, 2, 3), keepdim=True).sqrt()
        torch.testing.assert_close(said, functional.conv2d(own, weight, padding=1))


def test_r1_of_a_quadratic_discriminator():
    images, weights = torch.randn(5, 3, 4, 4, requires_grad=True), torch.randn(3, 4, 4, requires_grad=True)
    penalty = r1((weights * images**2).sum((1, 2, 3)), images)
    direct = (2 * weights * images).square().sum() / 5 / 2
    torch.testing.assert_close(penalty, direct)
    torch.testing.assert_close(*(torch.autograd.grad(each, weights) for each in (penalty, direct)))


def test_path_lengths_of_a_linear_generator():
    styles, noise = torch.randn(5, 2, 6, requires_grad=True), torch.randn(5, 3, 4, 4)
    jacobian = torch.randn(2, 6, 3, 4, 4, requires_grad=True)
    lengths = path_lengths(torch.einsum("nbw,bwcyx->ncyx", styles, jacobian), styles, noise)
    direct = (torch.einsum("bwcyx,ncyx->nbw", jacobian, noise / 4).square().sum((1, 2)) / 2).sqrt()
    torch.testing.assert_close(lengths, direct)
    torch.testing.assert_close(*(torch.autograd.grad(each.sum(), jacobian) for each in (lengths, direct)))


def test_the_graph_convolution_averages_what_each_triple_proposes():
    layer, objects, predicates, ends = (
        GraphConvolution(4),
        torch.randn(4, 4),
        torch.randn(3, 4),
        [(0, 1), (1, 2), (3, 1)],
    )
    new_objects, new_predicates = layer(objects, predicates, torch.tensor(ends).T)
    proposals = [[] for _ in objects]
    for (a, b), predicate, said in zip(ends, predicates, new_predicates, strict=True):
        for_subject, for_predicate, for_object = layer.propose(torch.cat([objects[a], predicate, objects[b]])).chunk(3)
        torch.testing.assert_close(said, for_predicate)
        proposals[a].append(for_subject)
        proposals[b].append(for_object)
    torch.testing.assert_close(new_objects, torch.stack([layer.update(torch.stack(own).mean(0)) for own in proposals]))


def test_a_graph_depends_on_its_direction_and_not_on_its_order_or_its_batch():
    one, other = "a cube left of a sphere", "a sphere behind a cylinder"
    texts = [f"{one} and {other}", "a red thing", f"{other} and {one}", f"a sphere left of a cube and {other}"]
    first, _, reordered, turned = GraphEncoder(CLEVR_WORDS, 16, 2)([parse(text, CLEVR_WORDS) for text in texts])
    torch.testing.assert_close(first, reordered)
    assert (first - turned).abs().max() > 0.01


def test_the_minibatch_deviation_tells_of_collapse():
    assert minibatch_deviation(torch.randn(1, 8, 4, 4).expand(8, -1, -1, -1)).max() < 1e-3
    assert minibatch_deviation(torch.tensor([-1.0, 1, -1, 1]).view(4, 1, 1, 1)).tolist() == pytest.approx([1] * 4)


def test_augmentation_never_swaps_left_and_right():
    images = torch.zeros(200, 3, 16, 16)
    images[:, 0, 6:10, 3:6] = 1
    changed = augmented(images, 1.0, RandomGenerator(0, torch.device("cpu")))
    columns = changed.sum((1, 2)).argmax(1)
    assert columns.max() < 8
    assert len(columns.unique()) > 2
