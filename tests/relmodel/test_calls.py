"""The API gives the same results in any torch mode, and with numpy's numbers."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np
import torch

import relmodel
from relmodel.core.tensor_files import read_tensors

LEFT, RIGHT = "a red cube left of a blue sphere", "a red cube right of a blue sphere"


def outcomes(toy, folder, whole):
    run = relmodel.train(toy, folder, model="ebm", preset="tiny", steps=whole(1), seed=whole(2), device="cpu")
    grounded = relmodel.load("pretrained:clevr", "cpu", config={"planner": {"levels": whole(6)}})
    picture = grounded.generate(LEFT, whole(1), whole(3), best_of=whole(2))[0]
    return {
        "weights": read_tensors(run / "weights.safetensors", "")[0],
        "ebm": relmodel.load(run, "cpu").generate("a red square", n=whole(2), seed=whole(1)),
        "picture": picture,
        "edited": grounded.edit(picture, RIGHT, whole(1)),
        "energy": grounded.energy(picture, LEFT),
    }


def test_inference_mode_autocast_and_numpy_integers_change_nothing(toy):
    plain = outcomes(toy, Path("plain"), int)
    with ExitStack() as stack:
        stack.enter_context(torch.inference_mode())
        stack.enter_context(torch.autocast("cpu", torch.bfloat16))
        odd = outcomes(toy, Path("odd"), np.int64)
        assert torch.is_inference_mode_enabled() and torch.is_autocast_enabled("cpu")
    torch.testing.assert_close(odd, plain, rtol=0, atol=0)
