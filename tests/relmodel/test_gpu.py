"""A GPU against the CPU. These need no renderer and no text model: pytest -m gpu"""

import copy
from pathlib import Path

import numpy as np
import pytest
import torch

import relmodel
from datagen.core.geometry import RelationRules
from datagen.core.vocabulary import CLEVR_WORDS
from datagen.language.parser import parse
from relmodel.api.load import load_any
from relmodel.api.registry import BUILT_IN, abilities
from relmodel.benchmarks import plain, subjects
from relmodel.core.run_folder import RunConfig
from relmodel.core.text import models
from relmodel.models.ebm.frozen import FrozenNetwork
from relmodel.models.photos.hypotheses import relation_logits
from support.squares import squares

TEXT = "a red square left of a blue square"
PRESENT = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
GPUS = [
    pytest.param(name, marks=[pytest.mark.gpu, pytest.mark.skipif(not is_here, reason=f"There is no {name} device.")])
    for name, is_here in PRESENT.items()
]
# Against itself the CPU proves little, but it keeps these tests in working order where there is no GPU.
on_each_device = pytest.mark.parametrize("device", [*GPUS, pytest.param("cpu", marks=pytest.mark.soak)])


class Letters(models.TextModel):
    def _encode(self, texts):
        return torch.tensor([[1.0 + text.count(letter) for letter in "rbgl"] for text in texts])


@on_each_device
@pytest.mark.parametrize("model", BUILT_IN)
def test_a_model_trains_resumes_and_agrees_with_the_cpu(monkeypatch, device, model):
    monkeypatch.setattr("relmodel.core.text.bank.text_model", lambda *_: Letters())
    data = squares(Path("boxed"), {"train": 40, "test": 4}, boxes=True)
    for steps in (2, 4):
        run = relmodel.train(data, "run", model=model, preset="tiny", steps=steps, device=device)
    pictures = [scene.image for scene in data["test"][:4]]
    on_gpu, on_cpu = (outputs(load_any(run, each), model, pictures) for each in (device, "cpu"))
    assert on_gpu.shape == on_cpu.shape
    assert np.abs(on_gpu - on_cpu).mean() <= 0.02 * np.abs(on_cpu).mean() + 0.005


@on_each_device
def test_the_denoising_ebm_trains_resumes_and_agrees_with_the_cpu(device):
    data, config = squares(Path("squares"), {"train": 40, "test": 4}), {"image_size": 16, "diffusion": {"steps": 3}}
    for steps in (2, 4):
        run = relmodel.train(data, "run", model="ebm", preset="cpu", steps=steps, config=config, device=device)
    pictures = [scene.image for scene in data["test"][:4]]
    on_gpu, on_cpu = (outputs(load_any(run, each), "ebm", pictures) for each in (device, "cpu"))
    assert np.abs(on_gpu - on_cpu).mean() <= 0.02 * np.abs(on_cpu).mean() + 0.005


def outputs(model, kind, pictures):
    can = abilities(RunConfig.read(Path("run")))
    if "generate" in can:
        energies = model.energy(pictures, TEXT) if "retrieve" in can else []
        assert model.edit(pictures[0], TEXT).shape == pictures[0].shape
        return np.concatenate([model.generate(TEXT, 2).flatten() / 255, energies])
    if kind == "photos":  # Its detector is a download, and no part of the run.
        return relation_logits(model.network, torch.tensor([[0.1, 0.2, 0.3, 0.5], [0.4, 0.1, 0.9, 0.6]])).numpy()
    # After four steps a model finds no objects, so this takes what its layers give.
    seen = []
    for layer in model.network.modules():
        if isinstance(layer, torch.nn.Conv2d):
            layer.register_forward_hook(lambda *call: seen.append(call[2].detach().float().flatten().cpu()))
    if "parse" in can:
        model.parse(pictures[0])
    elif kind == "judge":
        model.read(pictures, RelationRules())
    else:
        model.passes(pictures, [parse(TEXT, model.vocabulary)] * len(pictures))
    return torch.cat(seen).numpy()


@on_each_device
def test_the_shipped_weights_agree_with_the_cpu(device):
    text, question = subjects.description(3), "What color is the cylinder?"
    on_gpu, on_cpu = (relmodel.load("pretrained:clevr", each).generate(text, 8).astype(int) for each in (device, "cpu"))
    assert np.median(np.abs(on_gpu - on_cpu).mean((1, 2, 3))) < 1
    picture, parsers = (
        on_cpu[0].astype(np.uint8),
        [relmodel.load("pretrained:parser", each) for each in (device, "cpu")],
    )
    assert parsers[0].parse(picture)[2] == parsers[1].parse(picture)[2]
    assert parsers[0].ask(picture, question) == parsers[1].ask(picture, question) == "green"


@on_each_device
def test_the_compiled_chain_of_the_papers_network_has_the_cpus_gradient(device):
    reference, clauses = subjects.paper_settings().new_network(CLEVR_WORDS).eval(), subjects.clauses(3)
    frozen = FrozenNetwork(copy.deepcopy(reference).to(device))
    frozen.compile_at_once()
    for _ in range(4):  # A CUDA graph is replayed from the third call on.
        images = torch.rand(1, 3, 32, 32, requires_grad=True)
        (ours,) = torch.autograd.grad(frozen.given(clauses)(images.to(device)).sum(), images)
        (true,) = torch.autograd.grad(plain.summed(reference, clauses)(images).sum(), images)
        assert (ours - true).norm() < 0.06 * true.norm()
