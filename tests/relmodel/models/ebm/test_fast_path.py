"""Against the plain float32 path of the benchmarks. Errors are relative to the length of the true vector."""

from dataclasses import replace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from datagen.core.vocabulary import CLEVR_WORDS
from relmodel.benchmarks import plain, subjects
from relmodel.core.randomness import RandomGenerator
from relmodel.models.ebm import frozen
from relmodel.models.ebm.augmentation import DRAWS_PER_IMAGE, Augmentation
from relmodel.models.ebm.learner import EnergyLearner
from relmodel.models.ebm.network import EnergyNetwork, NetworkSettings
from relmodel.models.ebm.settings import EnergySettings
from relmodel.training.presets import resolve

CPU = torch.device("cpu")
CLAUSES = subjects.clauses(3)
NARROW = NetworkSettings(towers=("D64 A64 B8", "B8"), attribute_width=4, condition_width=8)


def network(settings, side):
    torch.manual_seed(0)
    made = EnergyNetwork(settings, CLEVR_WORDS, side).eval()
    for name, weight in made.named_parameters():
        if name.endswith(("gate", ".1.weight", ".1.bias")):  # These start at 0 or 1, which would hide them.
            weight.data += 0.3 * torch.randn_like(weight)
    return made


def energies_and_gradient(energy, images):
    images = images.clone().requires_grad_()
    energies = energy(images).view(len(images), -1).sum(1)
    return energies.detach(), torch.autograd.grad(energies.sum(), images)[0]


def errors(energy, reference, images):
    ours, true = (energies_and_gradient(each, images) for each in (energy, plain.summed(reference, CLAUSES)))
    return [float((a - b).norm() / b.norm()) for a, b in zip(ours, true, strict=True)]


@pytest.mark.parametrize(
    ("settings", "side", "bfloat16", "tolerances"),
    [(NetworkSettings(), 32, False, (1e-4, 1e-3)), (NARROW, 35, False, (1e-4, 1e-3)), (NARROW, 32, True, (0.02, 0.06))],
)
def test_a_chain_sees_the_energies_and_gradients_of_the_plain_path(monkeypatch, settings, side, bfloat16, tolerances):
    monkeypatch.setattr(frozen, "has_bfloat16", lambda device: bfloat16)
    reference = network(settings, side)
    found = errors(frozen.FrozenNetwork(reference).given(CLAUSES * 2), reference, torch.rand(2, 3, side, side))
    assert found[0] < tolerances[0]
    assert found[1] < tolerances[1]


def test_the_weights_get_the_gradients_of_the_plain_path_through_a_step_too():
    reference, images = network(NARROW, 32).double(), torch.rand(1, 3, 32, 32, dtype=torch.float64, requires_grad=True)

    def gradients(energy):
        total = energy(images).sum()
        (slope,) = torch.autograd.grad(total, images, create_graph=True)
        return torch.autograd.grad(total + slope.square().sum(), list(reference.parameters()))

    torch.testing.assert_close(gradients(reference.given(CLAUSES)), gradients(plain.summed(reference, CLAUSES)))


def test_a_chain_follows_the_weights_and_compiles_into_one_graph(monkeypatch):
    graphs, compile = [], torch.compile

    def traced(function, mode, dynamic):
        return compile(
            function, backend=lambda graph, _: graphs.append(graph) or graph, dynamic=dynamic, fullgraph=True
        )

    monkeypatch.setattr(torch, "compile", traced)
    monkeypatch.setattr(frozen, "can_compile", lambda device: True)
    monkeypatch.setattr(frozen, "has_bfloat16", lambda device: False)
    monkeypatch.setattr(frozen, "_STEPS_BEFORE_COMPILING", 1)
    reference = network(NARROW, 32)
    copy = frozen.FrozenNetwork(reference)
    for compiled in (0, 1, 1):
        reference.towers[0].stem[0].weight.data.normal_()
        assert max(errors(copy.given(CLAUSES), reference, torch.rand(1, 3, 32, 32))) < 1e-3
        assert len(graphs) == compiled


class FailsBackward(torch.autograd.Function):
    forward = staticmethod(lambda context, energies: energies.clone())

    @staticmethod
    def backward(context, gradient):
        raise OSError("No C compiler.\nAnd many more lines.")


@pytest.mark.parametrize(
    "compile",
    [lambda function, **_: 1 / 0, lambda function, **_: lambda *given: FailsBackward.apply(function(*given))],
    ids=["forward", "backward"],
)
def test_a_failing_compiler_gives_one_warning_and_the_same_chain(monkeypatch, caplog, compile):
    monkeypatch.setattr(torch, "compile", compile)
    monkeypatch.setattr(frozen, "can_compile", lambda device: True)
    monkeypatch.setattr(frozen, "has_bfloat16", lambda device: False)
    reference = network(NARROW, 32)
    copy = frozen.FrozenNetwork(reference)
    copy.compile_at_once()
    for count in (1, 1, 2):
        assert max(errors(copy.given(CLAUSES * count), reference, torch.rand(count, 3, 32, 32))) < 1e-3
    (warning,) = caplog.messages
    assert warning.startswith("torch.compile failed")
    assert "\n" not in warning


def test_the_batched_augmentation_is_torchvisions():
    images, settings = torch.rand(40, 3, 20, 20), Augmentation()
    numbers = RandomGenerator(0, CPU).uniform((40, DRAWS_PER_IMAGE)).tolist()
    wanted = torch.stack([plain.augmented(image, settings, own) for image, own in zip(images, numbers, strict=True)])
    torch.testing.assert_close(settings(images, RandomGenerator(0, CPU)), wanted, atol=2e-4, rtol=0)


@pytest.mark.parametrize("aids", [{}, {"shift": 2, "data_noise": 0.02, "loss": {"ranking": 5.0, "restoring": 5.0}}])
def test_a_training_step_never_reads_a_value_back(monkeypatch, aids):
    """Each of these operations would make the host wait for a GPU."""
    called = set()

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            called.add(func.overloadpacket.__name__)
            return func(*args, **kwargs or {})

    settings = resolve(EnergySettings, "ebm", "tiny", "clevr", aids).settings
    settings = replace(settings, chains=replace(settings.chains, share=1.0, steps=2))
    learner = EnergyLearner(settings, CLEVR_WORDS, CPU)
    batch = subjects.noise_batch(settings.batch_size, settings.image_size)
    monkeypatch.setattr(torch.Tensor, "tolist", None)
    with Recorder():
        learner.step(batch, 0)
    assert "convolution_backward" in called
    assert not called & {"_local_scalar_dense", "nonzero", "masked_select", "equal"}
