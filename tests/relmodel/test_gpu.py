import pytest
import torch

import relmodel

TEXT = "a red square left of a blue square"


@pytest.mark.parametrize("model", ["grounded", "ebm"])
@pytest.mark.parametrize("device", ["cuda", "mps"])
def test_a_gpu_trains_resumes_and_agrees_with_the_cpu(toy, device, model):
    if not {"cuda": torch.cuda, "mps": torch.backends.mps}[device].is_available():
        pytest.skip(f"This machine has no {device} device.")
    for steps in (2, 4):
        run = relmodel.train(toy, model=model, preset="tiny", steps=steps, device=device)
    on_gpu, on_cpu = relmodel.load(run, device), relmodel.load(run, "cpu")
    images = on_gpu.generate(TEXT, 2)
    assert on_gpu.energy(images, TEXT) == pytest.approx(on_cpu.energy(images, TEXT), abs=0.01)
    assert on_gpu.edit(images[0], TEXT).shape == images[0].shape
